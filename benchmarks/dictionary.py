"""Measure what a draft gains from answers to the words that `corpus suggest` asks about.

The answers are outside help. They are simulated by aligning the target's books other than the
drafted passages with the edition that the questions are in. The script adds two runs and a
dictionary for each target to the catalog, and removes them again.
"""

import argparse
import csv
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from harness import print_table
from sacrebleu import corpus_bleu, corpus_chrf

from verseweave import Corpus
from verseweave.align.aligner import align_words
from verseweave.align.stems import STEM_LENGTH
from verseweave.text.tokenise import Tokeniser, is_word

MAX_ANSWER_WORDS = 3
MIN_FORM_VERSES = 4
"""A question in fewer verses than this is answered from all the words with its stem."""
MIN_NGRAM_FRACTION = 0.2
"""An n-gram counts against a phrase if a smaller fraction of the question's verses has it."""
FUNCTION_WORD_FRACTION = 0.05
"""A word in this fraction of the verses cannot start or end a phrase."""


def list_ngrams(words: Sequence[str]) -> set[str]:
    text = "".join(words)
    return {text[start : start + n] for n in (4, 6) for start in range(len(text) - n + 1)} | {
        *words
    }


def simulate_answers(
    questions: Sequence[str], source_texts: Sequence[str], target_texts: Sequence[str], workers: int
) -> dict[str, str]:
    """Answer each question with the most typical of the target phrases that it is aligned to.

    That is the phrase whose character n-grams recur most, above chance, in the question's verses.
    """
    source_verses, target_verses = (
        list(map(Tokeniser.from_texts(texts[::10]).split_lowercase, texts))
        for texts in (source_texts, target_texts)
    )
    links = align_words(source_verses, target_verses, workers)
    columns = (links.pair_index, links.source_index, links.target_index)
    stems = {question.lower()[:STEM_LENGTH] for question in questions}
    linked_indices = defaultdict(list)
    for verse, source_index, target_index in zip(
        *(column[links.is_selected].tolist() for column in columns), strict=True
    ):
        linked_indices[verse, source_index].append(target_index)
    occurrences_by_stem = defaultdict(list)
    for verse, words in enumerate(source_verses):
        for index, word in enumerate(words):
            if word[:STEM_LENGTH] in stems:
                occurrences_by_stem[word[:STEM_LENGTH]].append((word, verse, index))
    verse_ngrams = list(map(list_ngrams, target_verses))
    total_counts = Counter(chain.from_iterable(verse_ngrams))
    function_words = {
        ngram
        for ngram, count in total_counts.items()
        if count > FUNCTION_WORD_FRACTION * len(verse_ngrams)
    }
    answers = {}
    for question in questions:
        occurrences = occurrences_by_stem[question.lower()[:STEM_LENGTH]]
        form_occurrences = [row for row in occurrences if row[0] == question.lower()]
        if len(form_occurrences) >= MIN_FORM_VERSES:
            occurrences = form_occurrences
        verses = {verse for _, verse, _ in occurrences}
        counts = Counter(chain.from_iterable(verse_ngrams[verse] for verse in verses))
        phrases = {
            phrase
            for _, verse, index in occurrences
            for linked_index in linked_indices[verse, index]
            for length in range(1, MAX_ANSWER_WORDS + 1)
            for start in range(max(linked_index - length + 1, 0), linked_index + 1)
            if all(map(is_word, phrase := tuple(target_verses[verse][start : start + length])))
            if length == 1 or function_words.isdisjoint([phrase[0], phrase[-1]])
        }
        scores = {
            phrase: sum(
                (counts[ngram] - 1) / len(verses)
                - total_counts[ngram] / len(verse_ngrams)
                - MIN_NGRAM_FRACTION
                for ngram in sorted(list_ngrams(phrase))
            )
            for phrase in sorted(phrases)
        }
        if scores and scores[best_phrase := max(scores, key=scores.__getitem__)] > 0:
            answers[question] = " ".join(best_phrase)
    return answers


def read_texts(corpus: Corpus, edition: str) -> dict[str, str]:
    query = "select ref, text from verses where edition = ? and origin != 'machine' order by key"
    return dict(zip(*corpus.sql(query, [edition]).to_pydict().values(), strict=True))


def import_answers(corpus: Corpus, target: str, references: dict[str, str], options) -> tuple:
    """Import the answers as a dictionary. Return its name, and how many were answered."""
    suggestions = corpus.suggest(
        target, seed=options.seed, passages=options.book, top=options.questions
    )
    questions = [suggestion for suggestion in suggestions if suggestion.kind == "word"]
    source_texts = read_texts(corpus, questions[0].source)
    refs = [ref for ref in references if ref in source_texts and ref.split()[0] != options.book]
    answers = simulate_answers(
        [question.item for question in questions],
        [source_texts[ref] for ref in refs],
        [references[ref] for ref in refs],
        options.workers,
    )
    languages = {edition.edition: edition.language for edition in corpus.editions()}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, f"{target}-answers.csv")
        with path.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("gloss", "word"), *answers.items()])
        dictionary = corpus.import_dictionary(
            path, language=languages[target], gloss_language=languages[questions[0].source]
        )
    return dictionary.name, f"{len(answers)} of {len(questions)}"


def measure_target(corpus: Corpus, target: str, options) -> list[str]:
    references = read_texts(corpus, target)
    dictionary, answered_count = import_answers(corpus, target, references, options)
    row, chrf_scores = [f"`{target}`", answered_count], []
    for name in ("none", dictionary):
        draft = corpus.draft(
            target, seed=options.seed, passages=options.book, dictionary=name, fast=options.fast
        )
        corpus.remove(draft.run)
        scored_verses = [verse for verse in draft.hypotheses if verse.ref in references]
        hypotheses = [verse.text for verse in scored_verses]
        reference_texts = [references[verse.ref] for verse in scored_verses]
        bleu = corpus_bleu(hypotheses, [reference_texts], lowercase=True, force=True).score
        chrf_scores.append(corpus_chrf(hypotheses, [reference_texts], beta=3).score)
        length_ratio = len("".join(hypotheses)) / len("".join(reference_texts))
        row.append(f"{bleu:.1f} / {chrf_scores[-1]:.1f} / {length_ratio:.2f}")
    corpus.remove(dictionary)
    return [*row, f"{chrf_scores[1] - chrf_scores[0]:+.1f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catalog", type=Path, required=True)
    parser.add_argument("--targets", required=True, help="editions, separated by commas")
    parser.add_argument("--seed", default="MRK")
    parser.add_argument("--book", default="ROM", help="the code of the book to draft")
    parser.add_argument("--questions", type=int, default=200)
    parser.add_argument("--workers", type=int, default=1)
    parser.add_argument("--fast", action="store_true")
    options = parser.parse_args()
    corpus = Corpus(options.catalog, workers=options.workers)
    print_table(
        ["Target", "Answered", "Without: BLEU / chrF3 / length", "With answers", "chrF3 gain"],
        (measure_target(corpus, target, options) for target in options.targets.split(",")),
    )


if __name__ == "__main__":
    main()
