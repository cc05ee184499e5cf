"""Moses punctuation normalisation, which NLLB was pretrained with, and its learned inverse.

Normalisation changes only separators: the runs of punctuation and whitespace around words. The
inverse maps each normalised separator to the original that is most probable in its context.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, Self

import regex

from verseweave.fileio.temporary import write_atomically

_RESTORERS_FILE = "punctuation.json"
# These control characters delimit a line, so that its first and last separators are distinct.
_LINE_START, _LINE_END = "\x02", "\x03"
_WORD = regex.compile(r"([\p{L}\p{M}\p{N}_]+)")
_MARK = regex.compile(r"""["„“”«»'`´‘‚’…]|\.\.\.| ?[-–—] ?""")
_QUOTATION_MARK = regex.compile(r"""["„“”«»'‘‚’]""")
_PRIOR_WEIGHT = 2.0
"""The pseudo-count with which a context's distribution is smoothed towards the separator's."""

CountTable = dict[str, dict[str, int]]
"""For each key, the frequency of each original text."""


@cache
def _load_normaliser() -> Any:
    from sacremoses import MosesPunctNormalizer

    return MosesPunctNormalizer()


def normalise_punctuation(text: str) -> str:
    """Apply the Moses normaliser with its default options, as silnlp does for every language."""
    return " ".join(_load_normaliser().normalize(text).split())


class PunctuationRestorer:
    """Restores one language's marks, with a naive Bayes classifier for each separator.

    `context_counts` has only the separators with several originals. `mark_counts` is the backoff
    for a separator that did not occur in training.
    """

    def __init__(
        self, *, separator_counts: CountTable, context_counts: CountTable, mark_counts: CountTable
    ) -> None:
        self._separator_counts, self._context_counts = separator_counts, context_counts
        self._mark_counts = mark_counts

    @classmethod
    def from_lines(cls, lines: Iterable[str]) -> Self:
        """Learn from `lines`, which have the language's original punctuation."""
        separators, contexts, marks = (defaultdict[str, Counter[str]](Counter) for _ in range(3))
        for line in lines:
            originals, parts = _split_line(line), _split_line(normalise_punctuation(line))
            if originals[1::2] != parts[1::2]:
                continue
            last_quote = ""
            for index in range(0, len(parts), 2):
                separator, original = parts[index], originals[index]
                separators[separator][original] += 1
                for key in _list_context_keys(parts, index, last_quote):
                    contexts[key][original] += 1
                last_quote = _update_last_quote(last_quote, original)
                for key, mark in _pair_marks(separator, original):
                    marks[key][mark] += 1
        return cls(
            separator_counts=dict(separators),
            context_counts={
                key: counts
                for key, counts in contexts.items()
                if len(separators[key.partition("\t")[0]]) > 1
            },
            mark_counts=dict(marks),
        )

    def to_dict(self) -> dict[str, CountTable]:
        """Return the constructor's arguments."""
        return {
            "separator_counts": self._separator_counts,
            "context_counts": self._context_counts,
            "mark_counts": self._mark_counts,
        }

    def restore_marks(self, text: str) -> str:
        """Return the normalised `text` with the language's punctuation. No word is changed."""
        parts, last_quote = _split_line(text), ""
        for index in range(0, len(parts), 2):
            if parts[index] in self._separator_counts:
                context_keys = _list_context_keys(parts, index, last_quote)
                parts[index] = self._select_original(parts[index], context_keys)
            else:
                parts[index] = _MARK.sub(self._restore_mark, parts[index])
            last_quote = _update_last_quote(last_quote, parts[index])
        return "".join(parts).removeprefix(_LINE_START).removesuffix(_LINE_END).strip()

    def _select_original(self, separator: str, context_keys: Sequence[str]) -> str:
        counts = self._separator_counts[separator]
        total_count = sum(counts.values())

        def compute_score(original: str) -> float:
            score = prior = counts[original] / total_count
            for key in context_keys:
                score *= self._context_counts.get(key, {}).get(original, 0) / prior + _PRIOR_WEIGHT
            return score

        return max(counts, key=compute_score)

    def _restore_mark(self, match: regex.Match) -> str:
        counts = self._mark_counts.get(_build_mark_key(match))
        return max(counts, key=counts.__getitem__) if counts else match[0]


def _split_line(line: str) -> list[str]:
    """Return the separators at the even indices, and the words at the odd indices."""
    return _WORD.split(f"{_LINE_START}{line}{_LINE_END}")


def _list_context_keys(parts: Sequence[str], index: int, last_quote: str) -> list[str]:
    """Return the keys of the separator at `index`: the last quotation mark, and adjacent words."""
    previous_word = parts[index - 1].lower() if index else ""
    next_word = parts[index + 1].lower() if index + 1 < len(parts) else ""
    features = (f"quote {last_quote}", f"previous {previous_word}", f"next {next_word}")
    return [f"{parts[index]}\t{feature}" for feature in features]


def _update_last_quote(last_quote: str, separator: str) -> str:
    """A single quotation mark with no whitespace beside it is an apostrophe, and is ignored."""
    if separator in (" ", "'", "‘", "’"):
        return last_quote
    return [last_quote, *_QUOTATION_MARK.findall(separator)][-1]


def _build_mark_key(match: regex.Match) -> str:
    """Return the mark and whether it opens: it follows whitespace, or directly precedes a word."""
    is_opening = match.string[: match.start()].rstrip("\"'([")[-1:] in (" ", _LINE_START)
    is_opening |= not match.string[match.end() :].strip("\"'([¿¡")
    return f"{match[0]}\t{'opening' if is_opening else 'closing'}"


def _pair_marks(separator: str, original: str) -> Iterator[tuple[str, str]]:
    """Yield the key and the original of each mark of `separator`, if they correspond one to one."""
    matches, original_marks = list(_MARK.finditer(separator)), _MARK.findall(original)
    if len(matches) == len(original_marks):
        for match, mark in zip(matches, original_marks, strict=True):
            if normalise_punctuation(mark) == match[0].strip():
                yield _build_mark_key(match), mark


def save_restorers(restorers: Mapping[str, PunctuationRestorer], stage_directory: Path) -> None:
    values = {language: restorer.to_dict() for language, restorer in restorers.items()}
    with write_atomically(stage_directory / _RESTORERS_FILE) as temporary_path:
        temporary_path.write_text(json.dumps(values, ensure_ascii=False), "utf-8")


def load_restorers(stage_directory: Path | None) -> dict[str, PunctuationRestorer]:
    """Return a stage's restorers by language. A stage without normalisation has none."""
    if not stage_directory or not (path := stage_directory / _RESTORERS_FILE).exists():
        return {}
    values = json.loads(path.read_text("utf-8"))
    return {language: PunctuationRestorer(**tables) for language, tables in values.items()}
