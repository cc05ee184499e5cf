"""Selection of the editions whose spellings of names are most similar to a target's."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from verseweave.transliteration.character_similarity import (
    encode_romanised,
    get_default_log_odds,
    score_spellings,
)

_SAMPLE_NAME_COUNT = 100
# An edition's mean is smoothed towards zero, so that a few shared names cannot rank it first.
_PRIOR_NAME_COUNT = 5
_MAX_COMPARED_LETTERS = 13
_SOURCES_PER_NAME = 7
_MAX_SOURCES = 14
# A relative is skipped unless it is one of the closest sources of this fraction of the names.
_MIN_COVERAGE = 0.05


def _rank_relatives(
    source_letters: np.ndarray, source_indices: np.ndarray, target_forms: Sequence[str]
) -> list[int]:
    """Sort `source_indices` by descending mean spelling log-odds on a sample of the target's names.

    `source_letters[source]` is `encode_romanised` of that source's form of each name, and
    `target_forms` has the target's form of each name, or "".
    """
    known_indices = [name_index for name_index, form in enumerate(target_forms) if form]
    sample_indices = known_indices[:: len(known_indices) // _SAMPLE_NAME_COUNT + 1]
    source_count, row_width = len(source_indices), source_letters.shape[2]
    if not sample_indices or not source_count:
        return source_indices.tolist()
    target_letters = encode_romanised([target_forms[name_index] for name_index in sample_indices])
    sample_letters = source_letters[source_indices[:, None], sample_indices].reshape(-1, row_width)
    log_odds = score_spellings(
        sample_letters,
        np.arange(len(sample_letters)),
        np.tile(target_letters, (source_count, 1)),
        get_default_log_odds(),
    ).reshape(source_count, -1)
    similarities = np.nansum(log_odds.clip(0), axis=1) / (
        np.isfinite(log_odds).sum(axis=1) + _PRIOR_NAME_COUNT
    )
    return source_indices[np.argsort(-similarities, kind="stable")].tolist()


class SpellingIndex:
    """Many editions' forms of the same names. `spellings[edition][name]` is a form, or ""."""

    def __init__(self, spellings: Mapping[str, pa.Array]) -> None:
        self._editions, self._forms = list(spellings), list(spellings.values())
        self._letters = np.zeros(
            (len(spellings), len(self._forms[0]), _MAX_COMPARED_LETTERS + 1), np.uint8
        )
        for letters, forms in zip(self._letters, self._forms, strict=True):
            letters[:, :-1] = encode_romanised(forms.to_numpy(zero_copy_only=False).tolist())[
                :, :_MAX_COMPARED_LETTERS
            ]
        self._has_form = np.ascontiguousarray(self._letters[:, :, 0].T > 0)

    def select_sources(
        self, target: str, target_forms: Sequence[str], requested_indices: Sequence[int]
    ) -> dict[str, list[str]]:
        """Return the spellings of the closest relatives that have the requested names."""
        has_form = self._has_form[list(requested_indices)].T
        min_coverage = _MIN_COVERAGE * len(requested_indices)
        source_indices = np.flatnonzero(has_form.sum(axis=1, dtype=np.int32) > min_coverage)
        source_counts = np.zeros(len(requested_indices), int)
        spellings: dict[str, list[str]] = {}
        for index in _rank_relatives(self._letters, source_indices, target_forms):
            coverage = np.count_nonzero(has_form[index] & (source_counts < _SOURCES_PER_NAME))
            if self._editions[index] != target and coverage > min_coverage:
                spellings[self._editions[index]] = (
                    self._forms[index].to_numpy(zero_copy_only=False).tolist()
                )
                source_counts += has_form[index]
                if len(spellings) == _MAX_SOURCES:
                    break
        return spellings
