"""Phonetic similarity of two words, in any scripts."""

from functools import lru_cache

from verseweave.text.romanise import romanise

_PHONETIC_EQUIVALENTS = str.maketrans("cqzjywv", "kksiibb", "h")


def compute_bigram_dice(first_word: str, second_word: str) -> float:
    """Return the Dice coefficient of the letter bigrams of the romanised words."""
    first_bigrams, second_bigrams = (
        _extract_phonetic_bigrams(first_word),
        _extract_phonetic_bigrams(second_word),
    )
    return (
        2 * len(first_bigrams & second_bigrams) / max(len(first_bigrams) + len(second_bigrams), 1)
    )


@lru_cache(maxsize=1 << 16)
def _extract_phonetic_bigrams(word: str) -> frozenset[str]:
    phonetic_form = romanise(word).replace("ph", "f").translate(_PHONETIC_EQUIVALENTS)
    padded_form = f" {phonetic_form} " if phonetic_form else ""
    return frozenset(padded_form[index : index + 2] for index in range(len(padded_form) - 1))
