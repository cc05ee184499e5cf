"""Measure the alternatives of a run's marked words against a published edition.

    python benchmarks/alternatives.py CATALOG RUN=EDITION.tsv.gz ... [--fit]

`--fit` instead prints the `FEATURE_WEIGHTS` that best fit those runs. Report on other runs.
"""

import argparse
import gzip
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp, softmax

from verseweave.review.alternatives import FEATURE_WEIGHTS
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.chapters import RunReview
from verseweave.review.vocabulary import fold_phrase
from verseweave.review.word_lookup import WordLookup, read_source_texts
from verseweave.text.tokenise import fold_case, is_word

MAX_FIT_WORDS = 250


def read_edition(path):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        return dict(line.rstrip("\n").split("\t", 1) for line in lines if "\t" in line)


class MarkedWord(NamedTuple):
    verse_id: str
    verse_text: str
    start: int
    text: str
    proposals: list[str]
    expected_words: set[str]
    """Empty unless the reference verse lacks the word, and has other words at its position."""


def list_expected_words(tokens, start, reference_words):
    """Return the reference's words, absent from the draft, within one word of offset `start`."""
    words = fold_phrase(tokens)
    index = sum(token.start <= start for token in tokens) - 1
    matcher = SequenceMatcher(a=words, b=reference_words, autojunk=False)
    for _, old_start, old_stop, new_start, new_stop in matcher.get_opcodes():
        if old_start <= index < old_stop and words[index] not in reference_words:
            block = reference_words[new_start:new_stop]
            offset = int((index - old_start + 0.5) / (old_stop - old_start) * len(block))
            return set(filter(is_word, block[max(offset - 1, 0) : offset + 2])) - set(words)
    return set()


def iterate_marked_words(review, references, split_tokens):
    for section in review.sections:
        for verse in review.read_chapter(section, []):
            text = "".join(verse["words"])
            reference_words = fold_phrase(split_tokens(references.get(verse["ref"], "")))
            for index, mark in verse["marks"].items():
                start, word = len("".join(verse["words"][:index])), verse["words"][index].strip()
                expected_words = list_expected_words(split_tokens(text), start, reference_words)
                yield MarkedWord(verse["id"], text, start, word, mark["others"], expected_words)


def measure_run(review, lookup, words, edition_words):
    """Print the counts for the drafter's alternatives, the page's first 3, and all the page's."""
    counters = {name: Counter() for name in ("drafter", "page, top 3", "page")}
    for word in words:
        ranked = lookup.list_alternatives(review, word.verse_id, word.text, word.proposals)
        for name, forms in zip(counters, (word.proposals, ranked[:3], ranked), strict=True):
            alternatives = set(map(fold_case, forms))
            counters[name].update(
                marked=1,
                without_alternative=int(not alternatives),
                alternatives=len(alternatives),
                not_in_edition=len(alternatives - edition_words),
                replaced_in_reference=int(bool(word.expected_words)),
                hits=int(bool(alternatives & word.expected_words)),
            )
    for name, counter in counters.items():
        print(review.run, name, dict(counter))


def build_examples(review, lookup, words):
    """Yield [candidate, feature] and the mask of the expected candidates, for a sample of words."""
    ranker = lookup.get_ranker(review)
    candidates = np.array(ranker.words)
    words = [word for word in words if not word.expected_words.isdisjoint(ranker.words)]
    for word in words[:: len(words) // MAX_FIT_WORDS + 1]:
        sources = read_source_texts(review, word.verse_id)
        features = ranker.extract_features(
            word.verse_text, word.start, word.text, word.proposals, sources
        )
        is_other = candidates != fold_case(word.text)
        yield features[is_other], np.isin(candidates[is_other], list(word.expected_words))


def fit_weights(examples):
    """Maximise the total probability of the right candidates, with an L2 penalty."""

    def compute_loss(weights):
        loss, gradient = 0.25 * weights @ weights, 0.5 * weights
        for features, is_right in examples:
            scores = features @ weights
            loss += logsumexp(scores) - logsumexp(scores[is_right])
            gradient += softmax(scores) @ features - softmax(scores[is_right]) @ features[is_right]
        return loss, gradient

    weights = minimize(compute_loss, np.zeros(len(FEATURE_WEIGHTS)), jac=True, method="L-BFGS-B").x
    return dict(zip(FEATURE_WEIGHTS, weights.round(1).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("runs", nargs="+", metavar="RUN=EDITION")
    parser.add_argument("--fit", action="store_true")
    arguments = parser.parse_args()
    cache, examples = CatalogCache(arguments.catalog), []
    for run, path in (argument.split("=", 1) for argument in arguments.runs):
        review, references = RunReview(cache, cache.get_snapshot(), run), read_edition(path)
        lookup = WordLookup()
        split_tokens = lookup.get_vocabulary(review).split_tokens
        words = list(iterate_marked_words(review, references, split_tokens))
        if arguments.fit:
            examples += build_examples(review, lookup, words)
        else:
            edition_words = set(fold_phrase(split_tokens(" ".join(references.values()))))
            measure_run(review, lookup, words, edition_words)
    if arguments.fit:
        print(fit_weights(examples))


if __name__ == "__main__":
    main()
