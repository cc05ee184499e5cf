"""Spelling variants: a rare form that is one edit from a commoner one, and not an inflection."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from itertools import permutations
from os.path import commonprefix
from typing import NamedTuple

import numpy as np

from verseweave.check.evidence import Candidates
from verseweave.check.model import VerseModel
from verseweave.check.statistics import get_elements

_MIN_LENGTH, _MAX_LENGTH = 3, 40
_MAX_VARIANT_COUNT = 5
# About the range of the training editions, outside which the weights do not hold.
_LOG_PAIR_COUNT_RANGE = (7, 9)
# Forms that share a deletion are compared pairwise, so only the commonest are kept.
_MAX_BUCKET_SIZE = 30
_MIN_USUAL_COUNT, _MAX_CONTEXT_COUNT = 3, 8


class _Edit(NamedTuple):
    """The usual form has `removed` between `prefix` and `suffix`, and the variant `inserted`."""

    prefix: str
    removed: str
    inserted: str
    suffix: str

    @property
    def pattern(self) -> tuple[object, ...]:
        """The edit, in either direction, and whether it is near each end of the word."""
        return *sorted([self.removed, self.inserted]), len(self.prefix) < 2, len(self.suffix) < 2

    @property
    def context_pattern(self) -> tuple[object, ...]:
        """The edit with the characters up to the nearer end of the word, as an affix has them."""
        is_initial = len(self.prefix) <= len(self.suffix)
        affix = self.prefix[-2:] if is_initial else self.suffix[:2]
        return *sorted([self.removed, self.inserted]), is_initial, affix


def find_spelling_variants(model: VerseModel, surprisals: np.ndarray) -> Candidates:
    """`surprisals` has the character model's score of each form."""
    words, counts = model.words, model.words.form_counts
    edits = _find_edits([unicodedata.normalize("NFD", form) for form in words.forms], counts)
    # An edit that relates many pairs of forms is morphology.
    pattern_counts = Counter(edit.pattern for edit in edits.values())
    context_counts = Counter(edit.context_pattern for edit in edits.values())
    usual_ids_by_variant = defaultdict(list)
    for usual_id, variant_id in edits:
        if counts[usual_id] > counts[variant_id] <= _MAX_VARIANT_COUNT:
            usual_ids_by_variant[variant_id].append(usual_id)
    pairs = [
        (token, usual_id)
        for token in np.flatnonzero(np.isin(words.form_ids, list(usual_ids_by_variant))).tolist()
        for usual_id in usual_ids_by_variant[words.form_ids[token]]
    ]
    tokens, usual_ids = np.array(pairs, int).reshape(-1, 2).T
    rows, variant_ids = words.rows[tokens], words.form_ids[tokens]
    pair_edits = [edits[pair] for pair in zip(usual_ids, variant_ids, strict=True)]
    usual_stems = model.stems.form_stems[usual_ids]
    edge_distances = np.array([min(len(edit.prefix), len(edit.suffix)) for edit in pair_edits])
    lengths = np.array(list(map(len, words.forms)))

    def describe_variant(index: int) -> str:
        variant_count, usual_id = counts[variant_ids[index]], usual_ids[index]
        usual_form = words.quote_tokens(int(np.argmax(words.form_ids == usual_id)))
        return (
            f"{words.quote_tokens(tokens[index])} occurs "
            f"{'once' if variant_count == 1 else f'{variant_count} times'}, and {usual_form} "
            f"{counts[usual_id]:,} times."
        )

    return Candidates(
        rows=rows,
        features={
            "log_usual_count": np.log(counts[usual_ids]),
            "log_variant_count": np.log(counts[variant_ids]),
            "log_pattern_count": np.log([pattern_counts[edit.pattern] for edit in pair_edits]),
            "log_context_count": np.log(
                [context_counts[edit.context_pattern] for edit in pair_edits]
            ),
            "log_pair_count": np.full(len(rows), np.log1p(len(edits)).clip(*_LOG_PAIR_COUNT_RANGE)),
            "excess_surprisal": (surprisals[variant_ids] - surprisals[usual_ids]).clip(-5, 15),
            "character_surprisal": (surprisals / (lengths + 1))[variant_ids].clip(max=5),
            "log_length": np.log(lengths[usual_ids]),
            "is_at_edge": edge_distances == 0,
            "edge_distance": edge_distances.clip(max=3),
            "usual_lift": model.compute_log_lifts(rows, usual_stems).clip(-2, 4),
            "usual_probability": get_elements(model.probabilities, rows, usual_stems),
            "variant_lift": model.token_log_lifts[tokens].clip(-2, 4)
            * (model.token_stems[tokens] != usual_stems),
            "usual_fit": model.bigrams.score_replacements(tokens, usual_ids),
            "variant_fit": (model.bigrams.left_scores + model.bigrams.right_scores)[tokens],
            "usual_correlation": model.stem_correlations[usual_stems],
            "is_substitution": np.array([bool(e.removed and e.inserted) for e in pair_edits]),
            "has_same_stem": model.token_stems[tokens] == usual_stems,
            "differs_in_case": words.is_name[usual_ids] != words.is_name[variant_ids],
        },
        is_possible=np.ones(len(rows), bool),
        describe=describe_variant,
    )


def find_unique_variants(form_counts: Mapping[str, int]) -> dict[str, str]:
    """Map each form that occurs once to the commonest form that it may misspell.

    Unlike `find_spelling_variants`, this uses no source, so it suits a back-translation.
    """
    forms, counts = list(form_counts), np.array(list(form_counts.values()), int)
    edits = _find_edits([unicodedata.normalize("NFD", form) for form in forms], counts)
    context_counts = Counter(edit.context_pattern for edit in edits.values())
    return {
        forms[variant_id]: forms[usual_id]
        for usual_id, variant_id in sorted(edits, key=lambda pair: counts[pair[0]])
        if counts[variant_id] == 1
        and counts[usual_id] >= _MIN_USUAL_COUNT
        and context_counts[edits[usual_id, variant_id].context_pattern] <= _MAX_CONTEXT_COUNT
    }


def _find_edits(forms: Sequence[str], counts: np.ndarray) -> dict[tuple[int, int], _Edit]:
    """Map each ordered pair of form ids at Damerau-Levenshtein distance 1 to its edit."""
    buckets: dict[str, list[int]] = defaultdict(list)
    for form_id in np.argsort(-counts, kind="stable").tolist():
        form = forms[form_id]
        if _MIN_LENGTH <= len(form) <= _MAX_LENGTH and not form.isdecimal():
            deletions = (form[:index] + form[index + 1 :] for index in range(len(form) + 1))
            for deletion in dict.fromkeys(deletions):
                buckets[deletion].append(form_id)
    edits = {}
    for bucket in buckets.values():
        for first_id, second_id in permutations(bucket[:_MAX_BUCKET_SIZE], 2):
            first, second = forms[first_id], forms[second_id]
            prefix = commonprefix([first, second])  # noqa: RUF071
            first, second = first[len(prefix) :], second[len(prefix) :]
            suffix = commonprefix([first[::-1], second[::-1]])[::-1]  # noqa: RUF071
            removed, inserted = first.removesuffix(suffix), second.removesuffix(suffix)
            length = max(len(removed), len(inserted))
            if length == 1 or (length == 2 and removed == inserted[::-1]):
                edits[first_id, second_id] = _Edit(prefix, removed, inserted, suffix)
    return edits
