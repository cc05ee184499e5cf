"""Approximate romanisation, for comparing words across scripts."""

from unidecode import unidecode


def romanise(word: str) -> str:
    """Return an approximate romanisation of `word` in lower-case ASCII letters and digits."""
    return "".join(letter for letter in unidecode(word).lower() if letter.isalnum())
