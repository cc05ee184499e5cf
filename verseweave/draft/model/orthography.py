"""Tokenisation and normalisation of target text, and their inverse: truecasing and spacing."""

import unicodedata
from collections.abc import Hashable, Sequence
from functools import cache, cached_property
from itertools import accumulate

from verseweave.text.casing import Truecaser
from verseweave.text.spacing import SpacingModel
from verseweave.text.tokenise import Tokeniser, fold_case, is_word

_STRAIGHT_QUOTES = "\"'"
_OPENING_MARKER = " "
"""The suffix of a normalised token for an opening quotation mark or bracket. No other has a
space."""


class Orthography:
    """Converts between raw text and normalised tokens: lower-cased words and punctuation marks."""

    def __init__(
        self, seed: Sequence[str], capital_levels: Sequence[Hashable], tokeniser: Tokeniser
    ) -> None:
        """`capital_levels` has `compute_initial_capital_level` for each verse of `seed`."""
        self._capital_levels, self._tokeniser = capital_levels, tokeniser
        tokenised_verses = [_tokenise_with_spacing(tokeniser, text) for text in seed]
        self.seed_tokens = [tokens for tokens, _ in tokenised_verses]
        self.normalised_seed_tokens = [
            _normalise_tokens(tokens, space_flags) for tokens, space_flags in tokenised_verses
        ]
        self._space_flags = [space_flags for _, space_flags in tokenised_verses]

    @cached_property
    def _surface_models(self) -> tuple[Truecaser, SpacingModel]:
        spaced_verses = zip(self.normalised_seed_tokens, self._space_flags, strict=True)
        return Truecaser(self.seed_tokens, self._capital_levels), SpacingModel(spaced_verses)

    def tokenise_text(self, text: str) -> list[str]:
        return _normalise_tokens(*_tokenise_with_spacing(self._tokeniser, text))

    def detokenise_verse(
        self, normalised_tokens: Sequence[str], capital_level: Hashable
    ) -> tuple[str, list[str], list[int]]:
        """Return the cased and spaced text, each token's surface form, and its offset in the
        text."""
        casing, spacing = self._surface_models
        surface_forms = casing.restore_case(
            [token.removesuffix(_OPENING_MARKER) for token in normalised_tokens], capital_level
        )
        parts = [
            " " * has_space + token
            for has_space, token in zip(
                spacing.predict_spaces(normalised_tokens), surface_forms, strict=True
            )
        ]
        ends = accumulate(map(len, parts))
        return (
            "".join(parts),
            surface_forms,
            [end - len(form) for end, form in zip(ends, surface_forms, strict=True)],
        )


def compute_initial_capital_level(tokens_by_source: Sequence[Sequence[str]]) -> int | None:
    """Return the fraction of sources that capitalise the verse's first word, in quarters (0 to 4).

    Return None if no source's script has case.
    """
    first_words = (next(filter(is_word, tokens), "") for tokens in tokens_by_source)
    capital_flags = [not word.islower() for word in first_words if word.lower() != word.upper()]
    return round(4 * sum(capital_flags) / len(capital_flags)) if capital_flags else None


@cache
def get_nesting_delta(token: str) -> int:
    """Return 1 for a token that opens a quotation or bracket, -1 for one that closes, else 0."""
    if token.endswith(_OPENING_MARKER):
        return 1
    is_paired = len(token) == 1 and unicodedata.category(token) in ("Pi", "Pf", "Ps", "Pe")
    return -1 if is_paired or token in tuple(_STRAIGHT_QUOTES) else 0


def _tokenise_with_spacing(tokeniser: Tokeniser, text: str) -> tuple[list[str], list[bool]]:
    """Return the tokens, and whether each has a space or the start of the verse before it."""
    tokens, space_flags, end = tokeniser.split_tokens(text), [], 0
    for token in tokens:
        start = text.index(token, end)
        space_flags.append(start > end or start == 0)
        end = start + len(token)
    return tokens, space_flags


def _normalise_tokens(tokens: Sequence[str], space_flags: Sequence[bool]) -> list[str]:
    normalised_tokens = [fold_case(token) for token in tokens]
    for index in filter(
        lambda index: get_nesting_delta(normalised_tokens[index]), range(len(normalised_tokens))
    ):
        # Languages differ in which mark opens, and some use one for both, so spacing decides.
        has_space_before, has_space_after = (
            space_flags[index],
            index + 1 == len(normalised_tokens) or space_flags[index + 1],
        )
        is_opener = unicodedata.category(normalised_tokens[index]) in ("Pi", "Ps")
        if has_space_before and not has_space_after and is_word(normalised_tokens[index + 1]):
            is_opener = True
        elif has_space_before != has_space_after:
            is_opener = has_space_before and (
                is_opener or get_nesting_delta(normalised_tokens[index + 1]) != 0
            )
        normalised_tokens[index] += _OPENING_MARKER * is_opener
    return normalised_tokens
