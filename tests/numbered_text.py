"""Invented verses with the numbers of a scheme and the lengths of a translation."""

from itertools import groupby
from pathlib import Path

import numpy as np

from verseweave.numbering.profile import compute_expected_lengths
from verseweave.numbering.schemes import load_standard_scheme
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import format_ref, get_book_code


def generate_lengths(scheme_name, *books):
    """Return a scheme's keys in `books`, their English keys, and a plausible length for each."""
    scheme, book_numbers = load_standard_scheme(scheme_name), [BOOK_NUMBERS[book] for book in books]
    chapter_ends = sorted(
        item for item in scheme.last_verses.items() if item[0] // 1000 in book_numbers
    )
    keys = np.array(
        [
            1000 * chapter + verse
            for chapter, last_verse in chapter_ends
            for verse in range(1, last_verse + 1)
        ]
    )
    english_keys, last_keys = scheme.map_keys(keys)
    _, groups, group_sizes = np.unique(english_keys, return_inverse=True, return_counts=True)
    typical_lengths = (
        np.nan_to_num(compute_expected_lengths(english_keys, last_keys), nan=1)
        / group_sizes[groups]
    )
    lengths = 130 * typical_lengths * np.random.default_rng(0).lognormal(0, 0.15, len(keys))
    return keys, english_keys, lengths.astype(int)


def generate_texts(scheme_name, *books, has_typical_lengths=True):
    """Return a text for each of the scheme's keys in `books`."""
    keys, _, lengths = generate_lengths(scheme_name, *books)
    return {
        key: "a" * (length if has_typical_lengths else 20)
        for key, length in zip(keys.tolist(), lengths.tolist(), strict=True)
    }


def key_by_ref(texts):
    return {format_ref(key): text for key, text in texts.items()}


def write_project(name, texts, versification=None, parent=None, custom_vrs=None):
    """Write a Paratext project. `versification` is 1 for Original and 4 for English."""
    directory = Path(name)
    directory.mkdir(parents=True, exist_ok=True)
    settings = "<LanguageIsoCode>qaa:::</LanguageIsoCode>"
    settings += f"<Versification>{versification}</Versification>" if versification else ""
    settings += f"<TranslationInfo>{parent}:0123abcd</TranslationInfo>" if parent else ""
    (directory / "Settings.xml").write_text(f"<ScriptureText>{settings}</ScriptureText>")
    if custom_vrs:
        (directory / "custom.vrs").write_text(custom_vrs)
    for book, book_keys in groupby(sorted(texts), get_book_code):
        lines = [f"\\id {book}"]
        for chapter, keys in groupby(book_keys, lambda key: key // 1000 % 1000):
            lines += [f"\\c {chapter}\n\\p", *(f"\\v {key % 1000} {texts[key]}" for key in keys)]
        (directory / f"{book}.SFM").write_text("\n".join(lines) + "\n")
    return directory
