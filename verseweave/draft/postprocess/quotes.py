"""Balances quotation marks and brackets over consecutive verses, at minimum edit cost."""

import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from verseweave.draft.model.orthography import get_nesting_delta
from verseweave.draft.postprocess.name_constraints import OutputUnit

MAX_DEPTH = 3
_MIN_NESTED_FRACTION = 0.85
"""A pair that opens inside another this often is its next nesting level; otherwise it is separate.
"""
_REPLACE_COST, _DELETE_COST, _INSERT_COST, _OPEN_DEPTH_COST = 0.3, 0.2, 0.9, 0.01
"""Edit costs. Deleting a mark also costs its confidence."""

MarkPair = tuple[str, str]


class _EditPath(NamedTuple):
    cost: float
    edits: tuple | None
    """A linked list: the last edit (verse index, slice, new mark), then the earlier edits."""


def learn_mark_groups(seed: Sequence[Sequence[str]]) -> list[list[MarkPair]]:
    """Return the seed's pairs of marks, in groups that nest together, outermost pair first."""
    marks = [unit for verse in seed for unit in verse if get_nesting_delta(unit)]
    pair_counts = Counter(
        (opening_mark, closing_mark)
        for opening_mark, closing_mark in pairwise(marks)
        if get_nesting_delta(opening_mark) > get_nesting_delta(closing_mark)
    )
    counts, mark_pairs = Counter(marks), list[MarkPair]()
    for pair, _ in pair_counts.most_common():
        min_count, max_count = sorted(counts[mark] for mark in pair)
        if max_count <= 3 * min_count and not any(
            set(pair) & set(other_pair) for other_pair in mark_pairs
        ):
            mark_pairs.append(pair)
    groups: list[list[MarkPair]] = []
    for pair in sorted(mark_pairs, key=lambda pair: -counts[pair[0]]):
        quotation_groups = (group for group in reversed(groups) if not _is_bracket(group[0]))
        outer_group = next(
            (group for group in quotation_groups if _is_nested_in(pair, group[-1], marks)), None
        )
        if outer_group and not _is_bracket(pair):
            outer_group.append(pair)
        else:
            groups.append([pair])
    return groups


def _is_bracket(pair: MarkPair) -> bool:
    # East Asian corner brackets are quotation marks.
    return unicodedata.category(pair[1]) == "Pe" and pair[1] not in "」』"


def _is_nested_in(inner_pair: MarkPair, outer_pair: MarkPair, marks: Sequence[str]) -> bool:
    is_open, nested_flags = False, []
    for mark in marks:
        if mark in outer_pair:
            is_open = mark == outer_pair[0]
        elif mark == inner_pair[0]:
            nested_flags.append(is_open)
    return sum(nested_flags) >= _MIN_NESTED_FRACTION * len(nested_flags)


def balance_marks(verses: Sequence[list[OutputUnit]], levels: Sequence[MarkPair]) -> None:
    """Edit consecutive `verses` in place so that the marks of one group, `levels`, balance.

    This is a Viterbi search whose state is the nesting depth.
    """
    marks, paths = {mark for pair in levels for mark in pair}, {0: _EditPath(0.0, None)}
    for verse_index, units in enumerate(verses):
        paths = _select_cheapest_paths(_expand_verse_start(paths, verse_index, levels))
        for index, unit in enumerate(units):
            if unit.text in marks:
                paths = _select_cheapest_paths(
                    _expand_mark(paths, (verse_index, slice(index, index + 1)), unit, levels)
                )
        for _ in range(MAX_DEPTH):
            paths = _select_cheapest_paths(
                _expand_verse_end(paths, (verse_index, slice(len(units), len(units))), levels)
            )
        paths = {
            depth: _EditPath(path.cost + depth * _OPEN_DEPTH_COST, path.edits)
            for depth, path in paths.items()
        }
    edits = paths[0].edits
    while edits:
        (verse_index, location, mark), edits = edits
        verses[verse_index][location] = [OutputUnit(mark, "seed", 0.0)] if mark else []


def _select_cheapest_paths(candidates: Iterator[tuple[int, _EditPath]]) -> dict[int, _EditPath]:
    """Keep the lowest-cost path for each depth."""
    return dict(sorted(candidates, key=lambda candidate: -candidate[1].cost))


def _append_edit(path: _EditPath, cost: float, location: tuple[int, slice], mark: str) -> _EditPath:
    return _EditPath(path.cost + cost, ((*location, mark), path.edits))


def _expand_verse_start(
    paths: dict[int, _EditPath], verse_index: int, levels: Sequence[MarkPair]
) -> Iterator[tuple[int, _EditPath]]:
    yield from paths.items()
    yield 1, _append_edit(paths[0], _INSERT_COST, (verse_index, slice(0, 0)), levels[0][0])


def _expand_verse_end(
    paths: dict[int, _EditPath], location: tuple[int, slice], levels: Sequence[MarkPair]
) -> Iterator[tuple[int, _EditPath]]:
    for depth, path in paths.items():
        yield depth, path
        if depth:
            yield (
                depth - 1,
                _append_edit(path, _INSERT_COST, location, levels[(depth - 1) % len(levels)][1]),
            )


def _expand_mark(
    paths: dict[int, _EditPath],
    location: tuple[int, slice],
    unit: OutputUnit,
    levels: Sequence[MarkPair],
) -> Iterator[tuple[int, _EditPath]]:
    depth_change, max_depth = get_nesting_delta(unit.text), MAX_DEPTH if len(levels) > 1 else 1
    for depth, path in paths.items():
        yield depth, _append_edit(path, _DELETE_COST + unit.confidence, location, "")
        if 0 <= depth + depth_change <= max_depth:
            expected_mark = levels[min(depth, depth + depth_change) % len(levels)][depth_change < 0]
            yield (
                depth + depth_change,
                path
                if expected_mark == unit.text
                else _append_edit(path, _REPLACE_COST, location, expected_mark),
            )
