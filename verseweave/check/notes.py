"""Leftover notes: editorial marks, and runs of words that are not in the text's language."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np
import regex

from verseweave.check.evidence import Candidates, Suspect
from verseweave.check.model import VerseModel
from verseweave.check.negation import NEGATORS
from verseweave.check.statistics import find_runs, standardise_values
from verseweave.check.words import quote_text

NOTE = "note"
_KEYWORD = regex.compile(r"(?<![\p{Lu}\p{Ll}])(?:TODO|FIXME|TBD|TBC|(?i:x{3,}))(?![\p{Lu}\p{Ll}])")
_SYMBOL = regex.compile(r"\?\?|\\[a-z]+|\*\*|__|<<|>>|//|[{}#@|]")
# A symbol in more verses than this is the edition's punctuation or orthography.
_MAX_SYMBOL_RATIO, _MAX_SYMBOL_VERSES = 0.01, 3
_MARK_SCORE = 0.99
_CONTEXT_CHARACTERS = 25
_MAX_FOREIGN_RATIO, _MAX_FOREIGN_COUNT = 0.003, 5


def find_marks(texts: Sequence[str], source_texts: Sequence[Sequence[str]]) -> Iterator[Suspect]:
    """Yield the verses with a keyword such as TODO, or a rare symbol, that most sources lack."""
    symbol_counts = Counter(symbol for text in texts for symbol in set(_SYMBOL.findall(text)))
    max_count = max(_MAX_SYMBOL_VERSES, _MAX_SYMBOL_RATIO * len(texts))
    for row, text in enumerate(texts):
        # Some editions print inscriptions in capitals, and "todo" is a Spanish word.
        keywords = [] if text.isupper() and " " in text else list(_KEYWORD.finditer(text))
        symbols = [
            match for match in _SYMBOL.finditer(text) if symbol_counts[match[0]] <= max_count
        ]
        for match in (*keywords, *symbols):
            verses = [verses[row] for verses in source_texts if verses[row]]
            if 2 * sum(match[0] in verse for verse in verses) < max(len(verses), 1):
                start = max(match.start() - _CONTEXT_CHARACTERS, 0)
                context = quote_text(text[start : match.end() + _CONTEXT_CHARACTERS].strip())
                detail = f"{quote_text(match[0])} looks like a note or markup, in {context}."
                yield Suspect(row=row, kind=NOTE, detail=detail, score=_MARK_SCORE)
                break


def find_foreign_words(model: VerseModel, surprisals: np.ndarray) -> Candidates:
    """`surprisals` has the character model's score of each form."""
    words, rows = model.words, np.arange(model.verse_count)
    lengths = np.array(list(map(len, words.forms)))
    novelties = standardise_values(surprisals / (lengths + 1), 0.2).clip(-1, 5)
    vocabulary = {
        form
        for source in model.sources
        if source.language in NEGATORS
        for form in source.words.forms
    }
    is_rare = words.form_counts <= max(_MAX_FOREIGN_COUNT, _MAX_FOREIGN_RATIO * len(rows))
    is_eligible = (
        is_rare & ~words.is_name & np.array([not form.isdecimal() for form in words.forms])
    )
    is_foreign = is_eligible & np.array([form in vocabulary for form in words.forms])
    form_scores = np.where(is_eligible, novelties - 1.5 + 2 * is_foreign, -2)
    scores = np.where(model.token_log_lifts > 2, -2, form_scores[words.form_ids])
    runs = find_runs(words.rows, scores, len(rows))
    word_counts = (runs.last_tokens - runs.first_tokens + 1) * (runs.sums > 0)
    foreign_totals = np.r_[0, np.cumsum(is_foreign[words.form_ids])]
    is_bracketed = [
        token >= 0 and text[: words.starts[token]].endswith(("(", "[", "<", "*"))
        for text, token in zip(words.texts, runs.first_tokens.tolist(), strict=True)
    ]

    def describe_run(row: int) -> str:
        phrase = words.quote_tokens(runs.first_tokens[row], runs.last_tokens[row])
        return (
            f"{phrase} is spelled unlike the rest of the text, and matches nothing in the sources."
        )

    return Candidates(
        rows=rows,
        features={
            "foreign_run": np.sqrt(runs.sums),
            "run_length": word_counts.clip(max=4),
            "source_language_words": (
                (foreign_totals[runs.last_tokens + 1] - foreign_totals[runs.first_tokens])
                * (runs.sums > 0)
            ).clip(max=3),
            "is_bracketed": np.array(is_bracketed),
            "length_score": model.length_scores.clip(-2, 2),
        },
        is_possible=runs.sums > 0,
        describe=describe_run,
    )
