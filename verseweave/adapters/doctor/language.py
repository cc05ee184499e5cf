"""A generated language pair that a small model learns in a few hundred steps."""

import random
from itertools import product

TAGS = ("__opt_src_aaa", "__opt_tgt_bbb")
_WORD_COUNT, _MIN_LENGTH, _MAX_LENGTH = 16, 4, 6


def generate_pairs(pair_count: int) -> list[tuple[str, str]]:
    """Return distinct (source, target) lines, which are the same at every call.

    Each source word has one translation, and the target exchanges the first two words.
    """
    rng = random.Random(0)
    syllables = ["".join(letters) for letters in product("bdgklmnprst", "aeiou")]
    words = rng.sample(["".join(pair) for pair in product(syllables, repeat=2)], 2 * _WORD_COUNT)
    lexicon = dict(zip(words[:_WORD_COUNT], words[_WORD_COUNT:], strict=True))
    pairs: dict[str, str] = {}
    while len(pairs) < pair_count:
        source_words = rng.sample(list(lexicon), rng.randint(_MIN_LENGTH, _MAX_LENGTH))
        reordered_words = [source_words[1], source_words[0], *source_words[2:]]
        pairs[" ".join([*TAGS, *source_words])] = " ".join(
            map(lexicon.__getitem__, reordered_words)
        )
    return list(pairs.items())
