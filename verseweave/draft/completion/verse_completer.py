"""Continuing one verse's text: the likeliest next tokens, and then the rest of its draft."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from verseweave.draft.completion.candidates import END_TOKEN, CandidateScorer
from verseweave.draft.model.chunking import MAX_TOKENS
from verseweave.draft.model.orthography import Orthography
from verseweave.text.tokenise import Tokeniser, fold_case

LOOKAHEAD_TOKENS = 6
"""The number of tokens that are decoded after the prefix. The draft supplies the others."""
_SURFACE_CONTEXT_TOKENS = 4
_MISMATCH_FACTOR = 0.05
"""The factor of a token whose predicted capitals or spacing differ from what was typed."""


class _Continuation(NamedTuple):
    tokens: list[str]
    """The normalised tokens of the text so far, including `text`."""
    text: str
    """The characters that the last token adds. None are added at the end of the verse."""


class VerseCompleter:
    """Completes prefixes of one verse."""

    def __init__(
        self,
        scorer: CandidateScorer,
        orthography: Orthography,
        tokeniser: Tokeniser,
        *,
        draft: str,
        capital_level: int | None,
    ) -> None:
        self._scorer, self._orthography, self._tokeniser = scorer, orthography, tokeniser
        self._draft, self._capital_level = draft, capital_level
        self._draft_tokens = orthography.tokenise_text(draft)[:MAX_TOKENS]
        self._draft_alignments = scorer.prefix_model.align_tokens(self._draft_tokens)

    def complete_text(self, prefix: str, count: int) -> list[str]:
        """Return up to `count` texts that start with `prefix`, and differ in their next token."""
        continuations = self._rank_continuations(prefix, count)
        return list(
            dict.fromkeys(prefix + "".join(self._generate_parts(start)) for start in continuations)
        )

    def generate_best_parts(self, prefix: str) -> Iterator[str]:
        """Yield what the best completion adds to `prefix`, and decode only as far as is read."""
        for continuation in self._rank_continuations(prefix, 1):
            yield from self._generate_parts(continuation)

    def _rank_continuations(self, prefix: str, count: int) -> list[_Continuation]:
        prefix = unicodedata.normalize("NFC", prefix)
        tokens = self._orthography.tokenise_text(prefix)
        if len(tokens) > MAX_TOKENS:
            return []
        if not tokens or prefix[-1].isspace():
            return self._rank_next_tokens(tokens, " " * bool(tokens), count)
        # The last token may be incomplete.
        letters = self._tokeniser.split_tokens(prefix)[-1]
        has_space = len(tokens) > 1 and prefix[-len(letters) - 1].isspace()
        return self._rank_next_tokens(tokens[:-1], " " * has_space + letters, count)

    def _rank_next_tokens(
        self, tokens: Sequence[str], typed_text: str, count: int
    ) -> list[_Continuation]:
        """`typed_text` is what was typed of the next token, with the space before it."""
        letters = typed_text.lstrip()
        scored_continuations: list[tuple[float, _Continuation]] = []
        for token, score in self._scorer.score_tokens(tokens, fold_case(letters)).items():
            if sum(other_score >= score for other_score, _ in scored_continuations) >= count:
                break
            if token == END_TOKEN and (typed_text or not tokens):
                continue
            text = token and self._format_token(tokens, token)
            if not text.startswith(typed_text):
                score *= _MISMATCH_FACTOR
            added_text = text.lstrip()[len(letters) :] if typed_text else text
            scored_continuations.append((score, _Continuation([*tokens, token], added_text)))
        scored_continuations.sort(key=lambda item: -item[0])
        return [continuation for _, continuation in scored_continuations[:count]]

    def _format_token(self, tokens: Sequence[str], token: str) -> str:
        """Return `token` as it is written after `tokens`, with any space before it."""
        context = tokens[-_SURFACE_CONTEXT_TOKENS:]
        text, forms, starts = self._orthography.detokenise_verse(
            [*context, self._scorer.surface_forms.get(token, token)], self._capital_level
        )
        return text[starts[-2] + len(forms[-2]) :] if context else text

    def _generate_parts(self, continuation: _Continuation) -> Iterator[str]:
        for step in range(LOOKAHEAD_TOKENS):
            if step:
                continuation = self._rank_next_tokens(continuation.tokens, "", 1)[0]
            if continuation.tokens[-1] == END_TOKEN:
                return
            yield continuation.text
        yield self._select_draft_suffix(continuation.tokens)

    def _select_draft_suffix(self, tokens: Sequence[str]) -> str:
        """Return the suffix of the draft that best covers what `tokens` leave untranslated."""
        gains = self._draft_alignments @ (0.5 - self._scorer.prefix_model.compute_coverage(tokens))
        scores = np.append(gains[::-1].cumsum()[::-1], 0)
        # A suffix reads best where the draft has the same token before it.
        scores[1:] += [token == tokens[-1] for token in self._draft_tokens]
        if (index := int(scores.argmax())) == len(self._draft_tokens):
            return ""
        offsets = list(accumulate(map(len, self._tokeniser.split_with_spaces(self._draft))))
        first_token = self._format_token(tokens, self._draft_tokens[index])
        end = len(self._draft[: offsets[index]].rstrip())
        return first_token + self._draft[end:]
