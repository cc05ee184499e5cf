"""Matching of names between two name tables, which may have different pivots."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from verseweave.names.records import NameTable
from verseweave.transliteration.character_similarity import get_default_log_odds, score_spellings

_MIN_VERSE_OVERLAP = 0.5
# A candidate that has most of a name's verses may have this many times as many: some pivots write a
# name where others have a pronoun.
_MAX_MENTION_RATIO = 6
# Mentions compared on each side of a name's position, so that a long verse is not quadratic.
_MAX_NEIGHBOURS = 50


def match_names(
    query_names: NameTable, query_indices: Iterable[int], candidate_names: NameTable
) -> dict[int, int]:
    """Map `query_indices` one-to-one to indices in `candidate_names`, by verses and spelling."""
    mentions_by_key: dict[int, list[tuple[float, int]]] = defaultdict(list)
    mentions = zip(
        candidate_names.relative_positions.tolist(),
        candidate_names.name_indices.tolist(),
        candidate_names.verse_keys.tolist(),
        strict=True,
    )
    for position, name_index, verse_key in sorted(mentions):
        mentions_by_key[verse_key].append((position, name_index))
    mention_counts, scored_pairs = np.bincount(candidate_names.name_indices), []
    for name_index in query_indices:
        start, end = np.searchsorted(query_names.name_indices, [name_index, name_index + 1])
        cooccurrence_counts: Counter[int] = Counter()
        for verse_key, position in zip(
            query_names.verse_keys[start:end].tolist(),
            query_names.relative_positions[start:end].tolist(),
            strict=True,
        ):
            index = bisect_left(mentions_by_key[verse_key], (position, 0))
            window = slice(max(index - _MAX_NEIGHBOURS, 0), index + _MAX_NEIGHBOURS)
            cooccurrence_counts.update(
                candidate_index for _, candidate_index in mentions_by_key[verse_key][window]
            )
        # The candidates may be from part of the text only.
        verse_count = sum(
            bool(mentions_by_key[key]) for key in query_names.verse_keys[start:end].tolist()
        )
        candidate_indices = [
            candidate_index
            for candidate_index, count in cooccurrence_counts.items()
            if count >= _MIN_VERSE_OVERLAP * mention_counts[candidate_index]
            or (
                count > max(1, _MIN_VERSE_OVERLAP * verse_count)
                and count * _MAX_MENTION_RATIO >= mention_counts[candidate_index]
            )
        ]
        if candidate_indices:
            repeated_indices, candidate_letters = (
                np.full(len(candidate_indices), name_index),
                candidate_names.letters[candidate_names.pivot][candidate_indices],
            )
            log_odds = [
                score_spellings(
                    query_letters, repeated_indices, candidate_letters, get_default_log_odds()
                )
                for query_letters in query_names.letters.values()
            ]
            best_log_odds = np.nan_to_num(np.fmax.reduce(log_odds))
            # Weighted by shared verses, or a rare variant with a closer spelling would be matched.
            scored_pairs += [
                (-score * cooccurrence_counts[candidate_index], name_index, candidate_index)
                for score, candidate_index in zip(best_log_odds, candidate_indices, strict=True)
                if score > 1
            ]
    matches: dict[int, int] = {}
    matched_candidates = set()
    for _, name_index, candidate_index in sorted(scored_pairs):
        if name_index not in matches and candidate_index not in matched_candidates:
            matches[name_index] = candidate_index
            matched_candidates.add(candidate_index)
    return matches
