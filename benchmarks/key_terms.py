"""Measure how often a draft of Acts and Romans has the approved renderings of 50 key terms.

The terms are the major Biblical terms, except names, with the most verses in those books. A team is
simulated by approving the word, prefix or suffix of the published New Testament that best matches
each term's verses. For a last draft, the team changes the renderings to words that the seed lacks.
Neither the simulation nor the measurement uses the product's code for finding a term's words.

The script adds decisions and runs to the catalog, so give it a copy.
"""

import argparse
import tempfile
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from fnmatch import filter as filter_words
from pathlib import Path

import numpy as np
import regex
from harness import print_table
from sacrebleu import corpus_chrf

from verseweave import Corpus
from verseweave.catalog.snapshot import Snapshot
from verseweave.lexicon.renderings import TermRendering, write_renderings
from verseweave.names.term_lists import MAJOR_LIST, load_standard_terms
from verseweave.schemas.records import Draft
from verseweave.schemas.refs import BOOK, parse_book, parse_ref

BOOKS = ("ACT", "ROM")
TERM_COUNT = 50
MIN_AFFIX_LENGTH = 4
MIN_DICE = 0.5


@dataclass(frozen=True)
class SimulatedTerm:
    id: str
    occurrence_counts: Counter[int]
    """The number of times that each verse has the term in Greek."""
    published_rendering: str
    approved_rendering: str


def split_words(text: str) -> list[str]:
    return regex.findall(r"\p{L}[\p{L}\p{M}'’]*", text.lower())


def count_matches(rendering: str, text: str) -> int:
    # A reversed rendering may start with an apostrophe, which `split_words` drops.
    return len(filter_words(split_words(text), rendering.lstrip("'’")))


def list_patterns(text: str) -> set[str]:
    """Return each word of `text`, and each of its prefixes and suffixes with a wildcard."""
    words = set(split_words(text))
    return words | {
        pattern
        for word in words
        for length in range(MIN_AFFIX_LENGTH, len(word) + 1)
        for pattern in (f"{word[:length]}*", f"*{word[-length:]}")
    }


def simulate_terms(references: dict[int, str]) -> list[SimulatedTerm]:
    """Give each term the pattern whose verses have the highest Dice coefficient with its verses."""
    books = list(map(parse_book, BOOKS))
    patterns = {key: list_patterns(text) for key, text in references.items()}
    total_counts = Counter(pattern for key in patterns for pattern in patterns[key])
    candidates = sorted(
        (term for term in load_standard_terms(MAJOR_LIST).values() if not term.is_name),
        key=lambda term: -len({key for key in term.references if key // BOOK in books}),
    )
    terms = []
    for term in candidates:
        occurrence_counts = Counter(key for key in term.references if key in references)
        counts = Counter(pattern for key in occurrence_counts for pattern in patterns[key])
        dice, _, _, rendering = max(
            (
                2 * count / (len(occurrence_counts) + total_counts[pattern]),
                len(pattern.strip("*")),
                "*" not in pattern,
                pattern,
            )
            for pattern, count in counts.items()
        )
        if dice >= MIN_DICE:
            terms.append(SimulatedTerm(term.id, occurrence_counts, rendering, rendering))
        if len(terms) == TERM_COUNT:
            break
    return terms


def change_renderings(terms: list[SimulatedTerm]) -> list[SimulatedTerm]:
    """Give each term a new whole word: its published rendering reversed, with two more letters."""
    stems = [term.published_rendering.strip("*") for term in terms]
    return [
        replace(term, approved_rendering=stem[::-1] + stem[:2])
        for term, stem in zip(terms, stems, strict=True)
    ]


def measure_draft(
    terms: list[SimulatedTerm],
    references: dict[int, str],
    drafts: dict[int, str],
    baseline: dict[int, str],
) -> list:
    """Return a table row, over each term's verses whose reference has its published rendering.

    A term is doubled if the draft has its approved and published renderings, together, more often
    than the reference, the Greek and `baseline`, the draft without terms, each have the term.
    """
    outcomes = defaultdict(list)
    for term in terms:
        for key in term.occurrence_counts.keys() & drafts.keys():
            if reference_count := count_matches(term.published_rendering, references[key]):
                counts = {
                    rendering: count_matches(rendering, drafts[key])
                    for rendering in (term.approved_rendering, term.published_rendering)
                }
                draft_count = sum(counts.values())
                outcomes["used"].append(counts[term.approved_rendering] > 0)
                baseline_count = count_matches(term.published_rendering, baseline[key])
                outcomes["doubled"].append(
                    draft_count > max(reference_count, term.occurrence_counts[key], baseline_count)
                )
                outcomes["above reference"].append(draft_count > reference_count)
    chrf = corpus_chrf(list(drafts.values()), [[references[key] for key in drafts]], beta=3)
    percentages = [f"{np.mean(values):.1%}" for values in outcomes.values()]
    return [len(outcomes["used"]), *percentages, f"{chrf.score:.1f}"]


def approve_renderings(corpus: Corpus, target: str, terms: list[SimulatedTerm]) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "TermRenderings.xml")
        write_renderings(
            path,
            (TermRendering(term.id, term.id, [term.approved_rendering], False) for term in terms),
        )
        corpus.import_lexicon(path, edition=target, overwrite=True)


def read_new_testament(corpus: Corpus, target: str) -> dict[int, str]:
    verses = Snapshot.open(corpus.root).read_verses(target)
    return {
        key: text
        for key, text in zip(verses.keys.tolist(), verses.texts, strict=True)
        if parse_book("MAT") <= key // BOOK <= parse_book("REV")
    }


def index_texts(draft: Draft, references: dict[int, str]) -> dict[int, str]:
    texts = {parse_ref(verse.ref)[0]: verse.text for verse in draft.hypotheses}
    return {key: text for key, text in texts.items() if key in references}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path)
    parser.add_argument("target")
    parser.add_argument("--seed", default="LUK")
    parser.add_argument("--sources")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    corpus, target = Corpus(arguments.catalog, workers=arguments.workers), arguments.target
    references = read_new_testament(corpus, target)
    terms, rows = simulate_terms(references), []
    run = f"{target}-terms"
    baseline = index_texts(
        corpus.draft(
            target,
            seed=arguments.seed,
            passages=",".join(BOOKS),
            sources=arguments.sources,
            fast=arguments.fast,
            run=run,
        ),
        references,
    )
    rows.append(["none", *measure_draft(terms, references, baseline, baseline)])
    for condition, approved_terms in ("published", terms), ("changed", change_renderings(terms)):
        approve_renderings(corpus, target, approved_terms)
        drafts = index_texts(corpus.redraft(run, run=f"{run}-{condition}"), references)
        rows.append([condition, *measure_draft(approved_terms, references, drafts, baseline)])
    print(f"{target}: {len(terms)} terms")
    print_table(["Renderings", "Term verses", "Used", "Doubled", "Above reference", "chrF3"], rows)


if __name__ == "__main__":
    main()
