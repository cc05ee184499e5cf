"""The typical relative length of each verse, independent of the language."""

from functools import cache
from importlib.resources import files

import numpy as np
from numpy.typing import NDArray

from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.refs import CHAPTER, encode_verse_key
from verseweave.schemas.verses import Keys

Lengths = NDArray[np.float64]


def compute_expected_lengths(keys: Keys, last_keys: Keys | None = None) -> Lengths:
    """Return the length of each verse or span, an average verse being 1, or NaN if unknown.

    Keys are English, in the 66 books. A Psalm's title is its verse 0 and is no part of verse 1,
    although many editions put it there.
    """
    profile_keys, cumulative_lengths = _load_profile()
    starts = np.searchsorted(profile_keys, keys)
    stops = np.searchsorted(profile_keys, keys if last_keys is None else last_keys, side="right")
    return np.where(stops > starts, cumulative_lengths[stops] - cumulative_lengths[starts], np.nan)


def list_titled_psalms() -> list[int]:
    """Return the `key // CHAPTER` of each Psalm that has a title."""
    keys = _load_profile()[0]
    return (keys[keys % CHAPTER == 0] // CHAPTER).tolist()


@cache
def _load_profile() -> tuple[Keys, Lengths]:
    """Return the sorted keys of the profile, and the cumulative sum of their lengths."""
    lines = files(__package__).joinpath("profile.txt").read_text("ascii").splitlines()
    rows = [line.split(" ", 2) for line in lines if not line.startswith("#")]
    starts = np.array(
        [encode_verse_key(BOOK_NUMBERS[book], int(chapter), 0) for book, chapter, _ in rows]
    )
    counts = np.array([row[2].count(" ") + 1 for row in rows])
    lengths = np.fromstring(" ".join(row[2] for row in rows), np.int64, sep=" ")
    keys = np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(len(lengths))
    return keys[lengths > 0], np.concatenate([[0], np.cumsum(lengths[lengths > 0])]) / 100
