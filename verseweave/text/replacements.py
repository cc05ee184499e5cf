"""Tell the edits that a few find-and-replace operations make from those made verse by verse."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import chain, islice
from os.path import commonprefix
from typing import NamedTuple

from verseweave.text.tokenise import Tokeniser

_MIN_FREQUENT_VERSES = 10
"""A replacement that is made in this many verses is always global."""
_MAX_RARE_REPLACEMENTS, _MIN_RARE_VERSES = 10, 2
"""The number of less frequent replacements that count as global, and the verses that each needs."""
_MIN_SPELLING_SIMILARITY = 0.5
"""Two phrases that share less of their characters are not compared character by character."""
_split_tokens = Tokeniser().split_lowercase

_Replacement = tuple[str, str]
"""The text to find and its replacement. Every token is enclosed in spaces."""


class _Edit(NamedTuple):
    """One changed phrase, with the replacements that could have changed it."""

    phrase_replacements: list[_Replacement]
    """Each of these makes the whole edit."""
    character_replacements: list[list[_Replacement]]
    """Otherwise the edit needs one replacement from each of these lists, if there are any."""

    def list_replacements(self) -> list[_Replacement]:
        return list(dict.fromkeys(chain(self.phrase_replacements, *self.character_replacements)))

    def remove_explained(self, replacements: set[_Replacement]) -> "_Edit | None":
        """Return the part of the edit that `replacements` do not make, or None if there is none."""
        remaining_options = list(filter(replacements.isdisjoint, self.character_replacements))
        if not replacements.isdisjoint(self.phrase_replacements) or (
            self.character_replacements and not remaining_options
        ):
            return None
        return _Edit(self.phrase_replacements, remaining_options)


def detect_individual_edits(pairs: Sequence[tuple[str, str]]) -> list[bool]:
    """Return whether each (draft, edited text) pair has an edit that is no global replacement.

    A global replacement changes a word, a phrase, punctuation or letters inside words in the same
    way in several of `pairs`. Changes of case and of spaces around punctuation are ignored.
    """
    edits_by_verse = [_list_edits(*pair) for pair in pairs]
    replacements = {
        replacement
        for replacement, verse_count in _count_verses(edits_by_verse).items()
        if verse_count >= _MIN_FREQUENT_VERSES
    }
    edits_by_verse = _remove_explained(edits_by_verse, replacements)
    joined_drafts = [_join_tokens(_split_tokens(draft)) for draft, _ in pairs]
    for _ in range(_MAX_RARE_REPLACEMENTS):
        # A rare replacement must be made in 3/4 of the drafts that have its text. Ties go to the
        # first one that was listed, which is that of a whole phrase.
        candidates = (
            replacement
            for replacement, verse_count in _count_verses(edits_by_verse).most_common()
            if verse_count >= _MIN_RARE_VERSES
            and not _occurs_in_drafts(replacement[0], joined_drafts, verse_count * 4 // 3 + 1)
        )
        if not (replacements := set(islice(candidates, 1))):
            break
        edits_by_verse = _remove_explained(edits_by_verse, replacements)
    return list(map(bool, edits_by_verse))


def _occurs_in_drafts(text: str, drafts: Sequence[str], min_count: int) -> bool:
    """Return whether at least `min_count` of `drafts` contain `text`."""
    return len(list(islice((draft for draft in drafts if text in draft), min_count))) == min_count


def _count_verses(edits_by_verse: Sequence[Sequence[_Edit]]) -> Counter[_Replacement]:
    return Counter(
        replacement
        for edits in edits_by_verse
        for replacement in dict.fromkeys(chain(*map(_Edit.list_replacements, edits)))
    )


def _remove_explained(
    edits_by_verse: Sequence[Sequence[_Edit]], replacements: set[_Replacement]
) -> list[list[_Edit]]:
    return [
        [remainder for edit in edits if (remainder := edit.remove_explained(replacements))]
        for edits in edits_by_verse
    ]


def _list_edits(draft: str, edited_text: str) -> list[_Edit]:
    """List the edits of one verse, with the replacements that are consistent within it."""
    old_tokens, new_tokens = _split_tokens(draft), _split_tokens(edited_text)
    edits = []
    for start, stop, new_phrase in _list_changed_phrases(old_tokens, new_tokens):
        old_text, new_text = _join_tokens(old_tokens[start:stop]), _join_tokens(new_phrase)
        replacements = [
            (_join_tokens(old), _join_tokens(new))
            for old, new in _add_contexts(old_tokens, start, stop, new_phrase)
        ]
        if stop > start and new_phrase:
            replacements.append(_strip_shared_affixes(old_text, new_text))
        edits.append(_Edit(replacements, _list_character_replacements(old_text, new_text)))
    edit_counts = Counter(
        replacement
        for edit in edits
        for replacement in chain(edit.phrase_replacements, *edit.character_replacements)
    )
    # Without this, a frequent change such as "a" to "e" would explain unrelated corrections.
    joined_draft = _join_tokens(old_tokens)
    is_consistent = {
        replacement
        for replacement, count in edit_counts.items()
        if replacement[0] and 2 * count >= joined_draft.count(replacement[0])
    }.__contains__
    return [
        _Edit(
            list(filter(is_consistent, edit.phrase_replacements)),
            [list(filter(is_consistent, options)) for options in edit.character_replacements],
        )
        for edit in edits
    ]


def _list_changed_phrases(
    old_tokens: list[str], new_tokens: list[str]
) -> Iterator[tuple[int, int, list[str]]]:
    """Yield the start and stop index of each changed range of `old_tokens`, and its new tokens."""
    matcher = SequenceMatcher(a=old_tokens, b=new_tokens, autojunk=False)
    for operation, start, stop, new_start, new_stop in matcher.get_opcodes():
        if operation == "equal":
            continue
        if stop - start != new_stop - new_start:
            yield start, stop, new_tokens[new_start:new_stop]
            continue
        for index, token in enumerate(new_tokens[new_start:new_stop], start):
            if token != old_tokens[index]:
                yield index, index + 1, [token]


@lru_cache(maxsize=1 << 14)
def _list_character_replacements(old_text: str, new_text: str) -> list[list[_Replacement]]:
    matcher = SequenceMatcher(a=old_text, b=new_text, autojunk=False)
    if matcher.quick_ratio() < _MIN_SPELLING_SIMILARITY:
        return []
    return [
        [
            ("".join(old), "".join(new))
            for old, new in _add_contexts(old_text, start, stop, new_text[new_start:new_stop])
        ]
        for operation, start, stop, new_start, new_stop in matcher.get_opcodes()
        if operation != "equal"
    ]


def _add_contexts(
    old_items: Sequence[str], start: int, stop: int, new_items: Sequence[str]
) -> Iterator[tuple[Sequence[str], Sequence[str]]]:
    """Yield `old_items[start:stop]` and `new_items`: alone, and with the item on either side."""
    for first, last in dict.fromkeys(
        [(start, stop), (max(start - 1, 0), stop), (start, min(stop + 1, len(old_items)))]
    ):
        if last > first:
            yield (
                old_items[first:last],
                [*old_items[first:start], *new_items, *old_items[stop:last]],
            )


def _strip_shared_affixes(old_text: str, new_text: str) -> _Replacement:
    prefix_length = len(commonprefix([old_text, new_text]))  # noqa: RUF071
    old_text, new_text = old_text[prefix_length:], new_text[prefix_length:]
    suffix = commonprefix([old_text[::-1], new_text[::-1]])[::-1]  # noqa: RUF071
    return old_text.removesuffix(suffix), new_text.removesuffix(suffix)


def _join_tokens(tokens: Sequence[str]) -> str:
    return " ".join(["", *tokens, ""])
