"""Matching the lexicon's names to those of a run, which may have another pivot."""

import numpy as np
import pytest

from verseweave.names.matching import match_names
from verseweave.names.records import NameTable


def build_name_table(verse_keys_by_name):
    names, key_ranges = list(verse_keys_by_name), list(verse_keys_by_name.values())
    name_indices = np.repeat(np.arange(len(names), dtype=np.int32), list(map(len, key_ranges)))
    positions = np.full(len(name_indices), 0.5, np.float32)
    return NameTable(names, {"pivot": names}, name_indices, np.concatenate(key_ranges), positions)


@pytest.mark.parametrize(
    "candidates",
    [
        pytest.param({"Josefo": range(11), "Joseph": [11]}, id="rare variant"),
        pytest.param({"Josefo": range(40), "Josias": [3]}, id="names for pronouns"),
    ],
)
def test_name_matches_the_candidate_that_has_most_of_its_verses(candidates):
    query_names = build_name_table({"Joseph": range(12)})
    assert match_names(query_names, [0], build_name_table(candidates)) == {0: 0}
