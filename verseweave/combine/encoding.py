"""Converts hypotheses to case-insensitive token ids, and a consensus of ids back to text."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from verseweave.consensus.ngram_table import BOUNDARY_ID
from verseweave.text.tokenise import Tokeniser, fold_case, is_word


class TokenPool(NamedTuple):
    """One verse's texts, concatenated. Each starts and ends with `BOUNDARY_ID`."""

    ids: np.ndarray
    offsets: np.ndarray
    surface_forms: list[str]
    """Each token as spelled in its text, including any preceding space."""

    def get_surface_forms(self, ids: np.ndarray) -> list[str]:
        """Return the forms of the sequence `ids`, without its boundaries.

        Case and spacing are copied from an occurrence after the same token, or failing that, after
        a token of the same kind: a word or a punctuation mark.
        """
        pool_ids, forms, position = self.ids.tolist(), [""], -1
        for previous_id, token_id in pairwise(ids[:-1].tolist()):
            position += 1
            if pool_ids[position] != token_id or pool_ids[position - 1] != previous_id:
                position = max(
                    np.flatnonzero(self.ids == token_id).tolist(),
                    key=lambda index: (
                        pool_ids[index - 1] == previous_id,
                        is_word(self.surface_forms[index - 1]) == is_word(forms[-1]),
                    ),
                )
            forms.append(self.surface_forms[position])
        return forms[1:]


class TokenEncoder:
    """Assigns token ids, and tokenises each distinct space-separated substring once."""

    def __init__(self, tokeniser: Tokeniser) -> None:
        self._tokeniser = tokeniser
        self._cache: dict[str, tuple[list[int], list[str]]] = {}
        self._ids: dict[str, int] = {}
        self.tokens = [""]
        """[token id]: the lower-cased token. That of `BOUNDARY_ID` is empty."""

    def encode_tokens(self, tokens: Iterable[str]) -> list[int]:
        """Return the id of each lower-cased token. An empty token does not get `BOUNDARY_ID`."""
        ids = []
        for token in tokens:
            if token not in self._ids:
                self._ids[token] = len(self.tokens)
                self.tokens.append(token)
            ids.append(self._ids[token])
        return ids

    def encode_texts(self, texts: Sequence[str]) -> TokenPool:
        ids, surface_forms, offsets = [], [], [0]
        for text in texts:
            ids.append(BOUNDARY_ID)
            surface_forms.append("")
            for substring in text.split(" "):
                substring_ids, forms = self._cache.get(substring) or self._add_substring(substring)
                ids += substring_ids
                surface_forms += forms
            ids.append(BOUNDARY_ID)
            surface_forms.append("")
            offsets.append(len(ids))
        return TokenPool(np.array(ids, np.int64), np.array(offsets), surface_forms)

    def _add_substring(self, substring: str) -> tuple[list[int], list[str]]:
        # A token keeps the whitespace before it, such as the no-break space of French punctuation.
        parts = self._tokeniser.split_with_spaces(substring)
        tokens = [part.rstrip() for part in parts]
        spaces = [" ", *(part[len(token) :] for part, token in zip(parts, tokens, strict=True))]
        forms = [space + token for space, token in zip(spaces, tokens, strict=False)]
        self._cache[substring] = self.encode_tokens(map(fold_case, tokens)), forms
        return self._cache[substring]
