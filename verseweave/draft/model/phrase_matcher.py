"""Matching the forms of named entities in a token sequence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import compress, count, islice

import regex

from verseweave.text.tokenise import APOSTROPHES, fold_case

_APOSTROPHE = regex.compile(f"[{APOSTROPHES}]")


class PhraseMatcher:
    """Matches forms of one or more tokens, also next to an apostrophe (d'Abraham, David's).

    A capitalised form matches only a capitalised token.
    """

    def __init__(self, forms: Iterable[tuple[int, Sequence[str], float]]) -> None:
        """Each of `forms` has an entity id, its tokens and a weight."""
        self._forms: dict[str, list[tuple[int, tuple[str, ...], bool, float]]] = defaultdict(list)
        self._is_form_start = cache(
            lambda token: any(part in self._forms for part in split_at_apostrophes(token))
        )
        for entity_id, tokens, weight in forms:
            if parts := tuple(part for token in tokens for part in split_at_apostrophes(token)):
                self._forms[parts[0]].append(
                    (entity_id, parts, tokens[0] != fold_case(tokens[0]), weight)
                )

    def find_matches(self, tokens: Sequence[str]) -> Iterator[tuple[int, range, float]]:
        """Yield the entity id, token range and weight of each form that occurs in `tokens`."""
        for start in compress(count(), map(self._is_form_start, tokens)):
            is_capital = tokens[start] != fold_case(tokens[start])
            for part_offset, part in enumerate(split_at_apostrophes(tokens[start])):
                for entity_id, form, has_capital, weight in self._forms.get(part, ()):
                    remaining_parts = (
                        (index, token_part)
                        for index in range(start, len(tokens))
                        for token_part in split_at_apostrophes(tokens[index])
                    )
                    token_indices, parts = zip(
                        *islice(remaining_parts, part_offset, part_offset + len(form)), strict=True
                    )
                    if parts == form and has_capital <= is_capital:
                        yield entity_id, range(start, token_indices[-1] + 1), weight


@lru_cache(maxsize=1 << 17)
def split_at_apostrophes(token: str) -> tuple[str, ...]:
    """Return the lower-cased, non-empty substrings between the apostrophes of `token`."""
    return tuple(filter(None, _APOSTROPHE.split(fold_case(token))))
