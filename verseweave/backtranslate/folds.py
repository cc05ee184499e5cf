"""Decide which verse pairs may be learned from when each requested verse is glossed."""

import numpy as np

from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT
from verseweave.schemas.verses import Mask, Spans

MAX_FOLDS = 8
_MIN_OUTSIDE_RATIO = 0.1


def split_folds(requested_spans: Spans, paired_spans: Spans) -> list[Mask]:
    """Partition `requested_spans` into folds. Each fold is hidden from the model that glosses it.

    There is one fold, unless under `_MIN_OUTSIDE_RATIO` of `paired_spans` would remain to learn
    from. Then chapters are assigned to folds in rotation, or verses if there is only one chapter.
    The result depends on no text.
    """
    outside_count = np.count_nonzero(~paired_spans.mask_overlapping(requested_spans))
    if outside_count >= _MIN_OUTSIDE_RATIO * len(paired_spans):
        return [np.ones(len(requested_spans), bool)]
    keys = requested_spans.keys
    _, unit_indices = np.unique(keys // CHAPTER, return_inverse=True)
    if keys[0] >= FIRST_SEGMENT or not unit_indices.any():
        unit_indices = np.arange(len(keys))
    fold_indices = unit_indices % MAX_FOLDS
    return [fold_indices == fold_index for fold_index in np.unique(fold_indices)]
