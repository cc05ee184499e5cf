"""Combine ten single-source drafts of Mark by each method, and time a whole Bible's worth."""

import argparse
import tempfile
from itertools import cycle, islice, permutations
from pathlib import Path

import numpy as np
from drafter import SEED, build_draft_parser, open_benchmark_corpus
from harness import print_table, time_call
from sacrebleu.metrics import BLEU

from verseweave import Corpus
from verseweave.catalog.change import Change
from verseweave.catalog.runs import HypothesisBatch, RunRecord, put_run, read_hypotheses
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.verses import NO_SPANS, Verses

METHODS = ("central", "consensus")
BIBLE_VERSE_COUNT = 31_000
BASELINE_SAMPLE_SIZE = 100
# After the FAMO+ sources of Zhou and Waibel (2021). Each of these takes the others as its sources.
EUROPEAN_EDITIONS = (
    *("eng-web", "deu-elb1905", "dan-1871", "nld-svv", "nob-1930", "swe-1917"),
    *("spa-rv1909", "fra-darby", "ita-diodati", "por-blivre", "ron-cornilescu"),
)


def ensure_per_source_run(corpus: Corpus, target: str, book: str, sources: list[str] | None) -> str:
    """Return the name of the run of single-source drafts, making it if the catalog lacks it."""
    run = f"{target}-each"
    if run not in {record.run for record in corpus.runs()}:
        if not sources and target in EUROPEAN_EDITIONS:
            sources = [edition for edition in EUROPEAN_EDITIONS if edition != target]
        corpus.draft(target, seed=SEED, passages=book, sources=sources, run=run, per_source=True)
    return run


def measure_quality(corpus: Corpus, target: str, run: str) -> list[str]:
    """Score all on the same verses with lower-cased BLEU, as `corpus score` does."""
    for method in METHODS:
        corpus.combine(run, method=method, run=f"{target}-{method}")
    snapshot = Snapshot.open(corpus.root)
    hypotheses_by_source = read_hypotheses(snapshot, run)
    del hypotheses_by_source["combined"]
    combined_hypotheses = [
        read_hypotheses(snapshot, f"{target}-{method}")["combined"] for method in METHODS
    ]
    text = snapshot.read_verses(target)
    spans = Verses.union([text, *hypotheses_by_source.values()])
    spans = spans.filter_rows(
        spans.mask_overlapping(combined_hypotheses[0]) & spans.mask_overlapping(text)
    )

    def join_span_texts(verses: Verses) -> list[str]:
        return [
            " ".join(verses.texts[start:end])
            for start, end in zip(*verses.find_overlap_bounds(spans), strict=True)
        ]

    bleu = BLEU(lowercase=True, force=True, references=[join_span_texts(text)])
    scores = [
        bleu.corpus_score(join_span_texts(system), None).score
        for system in [*hypotheses_by_source.values(), *combined_hypotheses]
    ]
    bleu_scores = [np.mean(scores[:-2]), max(scores[:-2]), *scores[-2:]]
    return [f"`{target}`", *(f"{score:.1f}" for score in bleu_scores)]


def read_clusters(corpus: Corpus, run: str) -> list[list[str]]:
    query = "select list(text order by source) as texts from hypotheses"
    query += " where run = ? and source <> 'combined' group by key order by key"
    clusters = corpus.sql(query, [run])["texts"].to_pylist()
    max_size = max(map(len, clusters))
    return [texts for texts in clusters if len(texts) == max_size]


def select_central_naively(clusters: list[list[str]]) -> list[str]:
    bleu, selected_texts = BLEU(effective_order=True, lowercase=True), []
    for texts in clusters:
        sums = np.zeros(len(texts))
        for hypothesis_index, reference_index in permutations(range(len(texts)), 2):
            sums[hypothesis_index] += bleu.sentence_score(
                texts[hypothesis_index], [texts[reference_index]]
            ).score
        selected_texts.append(texts[sums.argmax()])
    return selected_texts


def build_bible_sized_corpus(directory: Path, data: Path, clusters: list[list[str]]) -> Corpus:
    """Store `clusters`, repeated, as one run with the references of a whole Bible."""
    corpus = Corpus(directory)
    corpus.ingest(data / "bibles" / "eng-web.tsv.gz")
    snapshot = Snapshot.open(corpus.root)
    text = snapshot.read_verses("eng-web")
    drafted_verses = text.filter_rows(np.arange(len(text)) < BIBLE_VERSE_COUNT)
    columns = zip(*islice(cycle(clusters), BIBLE_VERSE_COUNT), strict=True)
    by_source = {
        f"s{index}": HypothesisBatch(
            drafted_verses,
            [
                Hypothesis(ref, hypothesis_text, 0.5, [])
                for ref, hypothesis_text in zip(drafted_verses.refs, texts, strict=True)
            ],
        )
        for index, texts in enumerate(columns)
    }
    seed, no_verses = (
        text.filter_rows(mask)
        for mask in (~text.mask_overlapping(drafted_verses), text.mask_overlapping(NO_SPANS))
    )
    with Change(snapshot) as change:
        put_run(
            snapshot,
            change,
            RunRecord(
                name="whole",
                kind="import",
                engine="external",
                target="eng-web",
                sources=[],
                settings={"passages": "all"},
                libraries=[],
                seed=seed,
                drafted_spans=drafted_verses,
                hypotheses=by_source["s0"].hypotheses,
                skipped_verses=no_verses,
                batches_by_source=by_source,
            ),
        )
        change.commit("Repeat the hypotheses")
    return corpus


def measure_speed(options: argparse.Namespace, clusters: list[list[str]]) -> list[list[str]]:
    sample = clusters[:: max(1, len(clusters) // BASELINE_SAMPLE_SIZE)]
    baseline_seconds = (
        time_call(lambda: select_central_naively(sample)).cpu * BIBLE_VERSE_COUNT / len(sample)
    )
    rows = [[f"Plain loop, scaled up from {len(sample)} verses", f"{baseline_seconds:.0f}", "1"]]
    with tempfile.TemporaryDirectory() as directory:
        corpus = build_bible_sized_corpus(Path(directory, "catalog"), options.data, clusters)
        for method in METHODS:
            cost = time_call(lambda method=method: corpus.combine("whole", method=method))
            rows.append([f"`{method}`", f"{cost.cpu:.1f}", f"{baseline_seconds / cost.cpu:.0f}"])
    return rows


def main() -> None:
    parser = build_draft_parser(__doc__, "eng-web,usp-cc,swe-1917", "MRK")
    parser.add_argument("--no-speed", action="store_true", help="skip the timing")
    options = parser.parse_args()
    targets = options.targets.split(",")
    with open_benchmark_corpus(options) as corpus:
        runs, rows = [], []
        for target in targets:
            runs.append(ensure_per_source_run(corpus, target, options.books, options.sources))
            rows.append(measure_quality(corpus, target, runs[-1]))
            print(*rows[-1], flush=True)
        print_table(["Target", "Mean source", "Best source", *METHODS], rows)
        clusters = read_clusters(corpus, runs[0])
    if not options.no_speed:
        print_table(["Method", "CPU seconds", "Times as fast"], measure_speed(options, clusters))


if __name__ == "__main__":
    main()
