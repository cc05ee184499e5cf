"""Counts for selecting a name's primary form in a language that inflects names."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby, permutations

from verseweave.text.tokenise import fold_case

# An affix is productive if it occurs with this fraction of the names that have several forms, and
# with at least `_MIN_AFFIX_NAME_COUNT` names.
_MIN_AFFIX_NAME_RATIO = 0.02
_MIN_AFFIX_NAME_COUNT = 4
# A base form that is much rarer than its inflection is more likely to be a typing error.
_MIN_BASE_FORM_RATIO = 0.08
_MAX_FORMS_PER_NAME = 30


def pool_inflection_counts(
    name_indices: Sequence[int], forms: Sequence[str], verse_counts: Sequence[int]
) -> list[int]:
    """Add to each base form's verse count the counts of its forms with a productive affix.

    This ranks Finnish Aaron above its more frequent genitive Aaronin. `name_indices` must be
    sorted.
    """
    folded_forms, inflections, inflected_name_count = list(map(fold_case, forms)), [], 0
    for _, group in groupby(range(len(name_indices)), name_indices.__getitem__):
        form_indices = list(group)[:_MAX_FORMS_PER_NAME]
        inflected_name_count += len(form_indices) > 1
        for base_index, inflected_index in permutations(form_indices, 2):
            prefix, stem, suffix = folded_forms[inflected_index].partition(folded_forms[base_index])
            if (
                stem
                and verse_counts[base_index] >= _MIN_BASE_FORM_RATIO * verse_counts[inflected_index]
            ):
                inflections.append((base_index, inflected_index, (prefix, suffix)))
    affix_counts = Counter(affix for _, _, affix in inflections)
    pooled_counts = list(verse_counts)
    for base_index, inflected_index, affix in inflections:
        if affix_counts[affix] >= max(
            _MIN_AFFIX_NAME_COUNT, _MIN_AFFIX_NAME_RATIO * inflected_name_count
        ):
            pooled_counts[base_index] += verse_counts[inflected_index]
    return pooled_counts
