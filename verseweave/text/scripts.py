"""Writing systems: which one a text uses, and which ones put no spaces between words."""

from collections.abc import Sequence

import regex

UNSPACED_SCRIPTS = ("Hani", "Hira", "Kana", "Thai", "Laoo", "Khmr", "Mymr", "Yiii", "Lana", "Java")
UNSPACED_LETTERS = "".join(rf"\p{{sc={script}}}" for script in UNSPACED_SCRIPTS)

# ISO 15924 codes, most frequent first.
_SCRIPTS = (
    *("Latn", "Cyrl", "Deva", "Arab", "Beng", "Ethi", "Grek", "Hebr", "Hang", "Taml", "Telu"),
    *("Mlym", "Knda", "Gujr", "Guru", "Orya", "Sinh", "Armn", "Geor", "Syrc", "Copt", "Goth"),
    *("Cher", "Cans", "Tibt", "Tfng", "Thaa", "Mong", "Nkoo", "Adlm", "Vaii", "Lisu", "Plrd"),
    *("Olck", "Mtei", "Limb", "Kali", "Talu", "Tale", "Tavt", "Cakm", "Rohg", "Bali", "Bugi"),
    *UNSPACED_SCRIPTS,
)
_SAMPLE_VERSE_COUNT = 50


def _sample_letters(texts: Sequence[str]) -> str:
    sample_stride = max(1, len(texts) // _SAMPLE_VERSE_COUNT)
    return regex.sub(r"\P{L}+", "", "".join(text[:200] for text in texts[::sample_stride]))


def _compute_letter_ratio(letters: str, character_class: str) -> float:
    return len(regex.sub(f"[^{character_class}]+", "", letters)) / max(len(letters), 1)


def detect_script(texts: Sequence[str]) -> str:
    """Return the ISO 15924 code of the script that most letters belong to, or `Zyyy`."""
    letters = _sample_letters(texts)
    best_script, best_ratio = "Zyyy", 0.0
    for script in _SCRIPTS:
        ratio = _compute_letter_ratio(letters, rf"\p{{sc={script}}}")
        if ratio > best_ratio:
            best_script, best_ratio = script, ratio
        if ratio > 0.5:
            break
    if (
        best_script in ("Hani", "Hira", "Kana")
        and _compute_letter_ratio(letters, r"\p{sc=Hira}\p{sc=Kana}") > 0.1
    ):
        return "Jpan"
    return best_script


def is_written_in(texts: Sequence[str], script: str) -> bool | None:
    """Return whether most letters belong to `script`, or None if Unicode has no such script."""
    try:
        return _compute_letter_ratio(_sample_letters(texts), rf"\p{{sc={script}}}") > 0.5
    except regex.error:
        return None


def is_unspaced(texts: Sequence[str]) -> bool:
    """Return whether most letters belong to scripts that put no spaces between words."""
    return _compute_letter_ratio(_sample_letters(texts), UNSPACED_LETTERS) > 0.5
