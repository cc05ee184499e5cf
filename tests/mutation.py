"""Deterministic random mutations of a file's bytes."""

import random
from collections.abc import Iterator

_INSERTIONS = [
    b"\0",
    b"\xff",
    b'"',
    b"\\",
    b"<",
    b">",
    b"\n",
    b"\t",
    b",",
    b"-",
    b"9" * 30,
    b"{",
    b"&",
]


def generate_mutations(content: bytes, count: int) -> Iterator[bytes]:
    rng = random.Random(0)
    for _ in range(count):
        mutant = content
        for _ in range(rng.randint(1, 3)):
            start = rng.randint(0, len(mutant))
            end = start + rng.choice([0, 1, 1, 3, 20, len(mutant)])
            replacement = rng.choice(
                [b"", rng.choice(_INSERTIONS), rng.randbytes(1), mutant[start:end] * 2]
            )
            mutant = mutant[:start] + replacement + mutant[end:]
        yield mutant
