"""The last pass over a shard's lines: length filters, and shuffling additional pairs in."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice

from verseweave.shards.lines import Row


def oversample_rows(rows: Sequence[Row], count: int, rng: random.Random) -> list[Row]:
    """Return `count` rows, by cycling through one random permutation of `rows`."""
    return list(islice(cycle(rng.sample(rows, len(rows))), count))


def is_within_length_limits(
    source_line: str, target_line: str, max_words: int | None, max_ratio: float | None
) -> bool:
    """Tell whether a pair, without its direction tags, passes the length filters."""
    min_length, max_length = sorted(len(line.split()) for line in (source_line, target_line))
    return max_length <= min(
        max_words or max_length, (max_ratio or max_length) * max(min_length, 1)
    )


def interleave_rows(
    rows: Iterator[Row], row_count: int, extra_rows: list[Row], rng: random.Random
) -> Iterator[Row]:
    """Yield a uniformly random interleaving, with only `extra_rows` in memory, and consume them."""
    rng.shuffle(extra_rows)
    while row_count and extra_rows:
        if rng.random() < len(extra_rows) / (len(extra_rows) + row_count):
            yield extra_rows.pop()
        else:
            row_count -= 1
            yield next(rows)
    yield from chain(rows, extra_rows)
