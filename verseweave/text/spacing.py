"""Detokenisation: predicting the spaces between tokens, learned from a sample text."""

from collections.abc import Hashable, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise

import regex

from verseweave.text.backoff_counts import BackoffCounts
from verseweave.text.scripts import UNSPACED_LETTERS
from verseweave.text.tokenise import is_word

_UNSPACED_LETTER = regex.compile(f"[{UNSPACED_LETTERS}]")
_WORD_CLASS, _CLUSTER_CLASS = "word", "cluster"


class SpacingModel:
    """Learns between which tokens a text puts a space."""

    def __init__(self, verses: Iterable[tuple[Sequence[str], Sequence[bool]]]) -> None:
        """Each of `verses` is its tokens and, for each token, whether a space precedes it."""
        self._space_counts: BackoffCounts[bool] = BackoffCounts()
        for tokens, has_space_before in verses:
            for (left_token, right_token), has_space in zip(
                pairwise(tokens), has_space_before[1:], strict=True
            ):
                self._space_counts.add_observation(
                    _get_spacing_contexts(left_token, right_token), has_space
                )

    def predict_spaces(self, tokens: Sequence[str]) -> list[bool]:
        """Return, for each token, whether a space precedes it."""
        return [
            index > 0
            and self._space_counts.predict_outcome(
                _get_spacing_contexts(tokens[index - 1], token), True
            )
            for index, token in enumerate(tokens)
        ]


def _get_spacing_contexts(left_token: str, right_token: str) -> list[Hashable]:
    token_classes = _classify_token(left_token), _classify_token(right_token)
    if token_classes == (_WORD_CLASS, _WORD_CLASS):
        # Two adjacent words always have a space; otherwise they would be one token.
        return []
    if _CLUSTER_CLASS in token_classes:
        return [
            token_classes[1],
            token_classes,
            (token_classes[0], right_token),
            (left_token, token_classes[1]),
            (left_token, right_token),
        ]
    return [token_classes[1], token_classes]


@lru_cache(maxsize=1 << 16)
def _classify_token(token: str) -> str:
    if not is_word(token):
        return token
    return _CLUSTER_CLASS if _UNSPACED_LETTER.match(token) else _WORD_CLASS
