"""Wrong numbers: number words by co-occurrence, and digits by value."""

from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from verseweave.check.evidence import (
    Candidates,
    Suspect,
    describe_missing_stem,
    describe_unexpected_token,
)
from verseweave.check.model import VerseModel
from verseweave.check.replacements import compute_replacement_features
from verseweave.check.sources import Source
from verseweave.check.words import quote_text
from verseweave.literals.conventions import learn_conventions
from verseweave.literals.detection import LiteralKind
from verseweave.literals.number_words import load_parser

NUMBER = "number"
_MIN_SURPRISAL = 0.5
_DIGIT_SCORE = 0.9


def find_wrong_number_words(model: VerseModel) -> Candidates:
    missing = model.find_missing_stems(model.is_number_stem)
    unexpected = model.find_unexpected_tokens(model.is_number_stem[model.token_stems])
    has_number = [
        np.bincount(source.words.rows, source.is_number[source.words.form_ids], model.verse_count)
        > 0
        for source in model.sources
        if source.is_number is not None
    ]
    number_ratios = np.mean(has_number or [np.zeros(model.verse_count, bool)], axis=0)

    def describe_number(row: int) -> str:
        sentences = []
        if missing.values[row] >= _MIN_SURPRISAL:
            sentences.append(describe_missing_stem(model, row, missing.indices[row]))
        if unexpected.values[row] >= _MIN_SURPRISAL:
            sentences.append(describe_unexpected_token(model, unexpected.indices[row]))
        return " ".join(sentences)

    return Candidates(
        rows=np.arange(model.verse_count),
        features={
            **compute_replacement_features(
                model, NUMBER, model.is_number_stem, model.is_number_stem[model.token_stems]
            ),
            "has_number": number_ratios,
            "missing_number": missing.values,
            "unexpected_number": unexpected.values,
            "intruding_number": unexpected.values * number_ratios,
            "replaced_number": np.sqrt(missing.values * unexpected.values),
        },
        is_possible=np.maximum(missing.values, unexpected.values) >= _MIN_SURPRISAL,
        describe=describe_number,
    )


def find_wrong_digits(
    texts: Sequence[str], language: str, sources: Sequence[Source]
) -> Iterator[Suspect]:
    """Yield the verses with digits that no source has, in place of a value that most have."""
    conventions = learn_conventions(texts, language)
    numbers_by_row = {
        row: numbers
        for row, text in enumerate(texts)
        if (
            numbers := {
                literal.key: text[literal.start : literal.end]
                for literal in conventions.find_literals(text)
                if literal.kind is not LiteralKind.VERBATIM
            }
        )
    }
    if not numbers_by_row:
        return
    source_values = [_read_values(source, list(numbers_by_row)) for source in sources]
    for row, numbers in numbers_by_row.items():
        value_sets = [values[row] for values in source_values if values[row]]
        counts = Counter(value for values in value_sets for value in sorted(values))
        wrong_numbers = [number for value, number in numbers.items() if value not in counts]
        missing_values = [
            value
            for value, count in counts.most_common()
            if 2 * count > len(value_sets) >= min(2, len(sources)) and value not in numbers
        ]
        if wrong_numbers and missing_values:
            detail = (
                f"{quote_text(wrong_numbers[0])} is in no source. {counts[missing_values[0]]} of "
                f"the {len(value_sets)} with a readable number have {missing_values[0]}."
            )
            yield Suspect(row=row, kind=NUMBER, detail=detail, score=_DIGIT_SCORE)


def _read_values(source: Source, rows: Sequence[int]) -> dict[int, set[str]]:
    """Return the values, in digits or in words, of each of the verses `rows`."""
    conventions = learn_conventions((source.texts[row] for row in rows), source.language)
    parser = load_parser(source.language)
    return {
        row: {
            literal.key
            for literal in conventions.find_literals(source.texts[row])
            if literal.kind is not LiteralKind.VERBATIM
        }
        | {number.key for number in (parser.find_numbers(source.texts[row]) if parser else ())}
        for row in rows
    }
