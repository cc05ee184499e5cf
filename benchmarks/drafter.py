"""Draft books from Luke alone, and report their quality, the confidence in them and CPU time."""

import argparse
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from harness import create_parser, print_table, read_books, time_call
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from verseweave import Corpus
from verseweave.draft.drafter import DEFAULT_CONFIG, FAST_CONFIG
from verseweave.draft.postprocess.confidence import compute_sentence_chrf, match_reference_words
from verseweave.schemas.records import Draft
from verseweave.score.metrics import build_metrics
from verseweave.text.tokenise import Tokeniser

SEED = "LUK"
DEFAULT_TARGETS = "eng-web,usp-cc,swe-1917,tgl-1905,swh-cc,fin-1938,hin-irv"
METRICS = {"bleu-lc": "BLEU", "bleu": "Cased BLEU", "chrf++-lc": "chrF++"}
_TOKENISER = Tokenizer13a()


def build_draft_parser(
    description: str | None, targets: str, books: str
) -> argparse.ArgumentParser:
    parser = create_parser(description)
    parser.add_argument("--targets", default=targets, help="editions to draft, or random:N")
    parser.add_argument("--books", default=books, help="books to draft")
    parser.add_argument("--sources", type=lambda names: names.split(","), help="default: the best")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--catalog", type=Path, help="one that holds DATA already, to add runs to")
    return parser


@contextmanager
def open_benchmark_corpus(options: argparse.Namespace) -> Iterator[Corpus]:
    with tempfile.TemporaryDirectory() as directory:
        corpus = Corpus(options.catalog or Path(directory, "catalog"))
        if not options.catalog:
            corpus.ingest(options.data / "bibles")
            corpus.import_languages(options.data / "editions.tsv")
        # Compile the Numba kernels before anything is timed.
        corpus.draft("swe-1917", seed="LUK 3-4", passages="ACT 1", sources="dan-1871,nob-1930")
        yield corpus


def select_sources(
    corpus: Corpus, target: str, passages: str, fast: bool, seed: str = SEED
) -> list:
    """Store the ranking. Return the sources for English, without Middle English, or else none."""
    ranking = corpus.rank(target, seed=seed, passages=passages, top=200).sources
    if not target.startswith("eng-"):
        return []
    best_source_by_language = {entry.language: entry.source for entry in reversed(ranking)}
    sources = [
        entry.source
        for entry in ranking
        if best_source_by_language[entry.language] == entry.source
        and entry.language not in ("eng", "enm")
    ]
    return sources[: (FAST_CONFIG if fast else DEFAULT_CONFIG).candidate_count]


def time_draft(corpus: Corpus, target: str, options: argparse.Namespace) -> tuple[Draft, float]:
    """Return the draft and its CPU seconds, which exclude ranking because that is stored."""
    sources = options.sources or select_sources(corpus, target, options.books, options.fast)
    draft_options, drafts = {"seed": SEED, "passages": options.books, "fast": options.fast}, []
    cost = time_call(lambda: drafts.append(corpus.draft(target, **draft_options, sources=sources)))
    return drafts[0], cost.cpu


def sample_targets(options: argparse.Namespace, count: int) -> list[str]:
    """Sample minority-language editions that have the books, and were not used for tuning."""
    sys.path.append(str(Path(__file__).parents[1] / "scripts"))
    from pretraining_data import EXCLUDED_LANGUAGES, TASKS

    excluded_prefixes = (*EXCLUDED_LANGUAGES, *(task.target[:3] for task in TASKS))
    names = sorted(path.name.split(".")[0] for path in (options.data / "bibles").iterdir())
    names = [
        name
        for name in names
        if name.endswith(("-ab", "-cc")) and not name.startswith(excluded_prefixes)
    ]
    books = [SEED, *options.books.split(",")]
    complete_editions = [
        name
        for name in names
        if {ref[:3] for ref in read_books(options.data, name, books)} == set(books)
    ]
    return random.Random(2027).sample(complete_editions, count)


def compute_repetition_rate(texts: list[str]) -> float:
    """Return the fraction of 4-grams that occur earlier in the same verse."""
    repeat_count = ngram_count = 0
    for words in (_TOKENISER(text.lower()).split() for text in texts):
        counts = Counter(zip(*(words[index:] for index in range(4)), strict=False))
        repeat_count, ngram_count = (
            repeat_count + counts.total() - len(counts),
            ngram_count + counts.total(),
        )
    return repeat_count / ngram_count


def pair_with_references(corpus: Corpus, draft: Draft) -> list[tuple]:
    """Pair each hypothesis with its reference, where the two cover the same verses."""
    query = """
        select h.ref, v.text from hypotheses h join verses v using (key, last_key)
        where run = ? and edition = ?
    """
    references = dict(
        zip(*corpus.sql(query, [draft.run, draft.target]).to_pydict().values(), strict=True)
    )
    return [
        (hypothesis, references[hypothesis.ref])
        for hypothesis in draft.hypotheses
        if hypothesis.ref in references
    ]


def compute_confidence_correlation(pairs: list[tuple]) -> float:
    scores = [
        (hypothesis.confidence, compute_sentence_chrf(hypothesis.text, reference))
        for hypothesis, reference in pairs
    ]
    return np.corrcoef(np.array(scores).T)[0, 1]


def label_word_confidences(pairs: list[tuple]) -> np.ndarray:
    """Return rows of each word's confidence and whether the reference has it."""
    tokeniser = Tokeniser.from_texts(reference for _, reference in pairs)
    return np.array(
        [
            (word.confidence, is_correct)
            for hypothesis, reference in pairs
            for word, is_correct in zip(
                hypothesis.words,
                match_reference_words(
                    [word.text for word in hypothesis.words], tokeniser.split_tokens(reference)
                ),
                strict=True,
            )
        ]
    )


def compute_book_metrics(
    corpus: Corpus, draft: Draft, pairs: list[tuple], book: str
) -> list[float]:
    scores = {result.metric: result.score for result in corpus.score(draft.run, passages=book)}
    pairs = [pair for pair in pairs if pair[0].ref.startswith(book)]
    sides = [hypothesis.text for hypothesis, _ in pairs], [reference for _, reference in pairs]
    hypothesis_length, reference_length = (
        sum(len(_TOKENISER(text).split()) for text in side) for side in sides
    )
    statistics = (
        hypothesis_length / reference_length,
        compute_repetition_rate(sides[0]) / compute_repetition_rate(sides[1]),
        compute_confidence_correlation(pairs),
    )
    return [*(scores[name] for name in METRICS), draft.expected[book], *statistics]


def compute_thot_metrics(data: Path, source: str, target: str, book: str) -> list[float]:
    """Score on the verses that `source` has, since Thot cannot translate the others."""
    from thot_peer import translate_verses

    seed, target_texts = (read_books(data, target, [name]) for name in (SEED, book))
    source_texts = read_books(data, source, [SEED, book])
    test_refs = [ref for ref in target_texts if ref in source_texts]
    start_time = time.process_time()
    drafts = translate_verses(
        [source_texts.get(ref, "") for ref in seed],
        [*seed.values()],
        [source_texts[ref] for ref in test_refs],
    )
    seconds, references = time.process_time() - start_time, [target_texts[ref] for ref in test_refs]
    metrics = build_metrics(references)
    return [*(metrics[name].corpus_score(drafts, [references]).score for name in METRICS), seconds]


def format_cells(values: list[float]) -> list[str]:
    return [f"{value:.{1 if index < 4 else 2}f}" for index, value in enumerate(values)]


def main() -> None:
    parser = build_draft_parser(__doc__, DEFAULT_TARGETS, "MRK,ROM")
    parser.add_argument("--thot", metavar="SOURCE", help="run sil-machine[thot] on the last book")
    options = parser.parse_args()
    kind, _, count = options.targets.partition(":")
    targets = (
        sample_targets(options, int(count)) if kind == "random" else options.targets.split(",")
    )
    books, rows, word_rows = options.books.split(","), {}, []
    with open_benchmark_corpus(options) as corpus:
        for target in targets:
            draft, seconds = time_draft(corpus, target, options)
            pairs = pair_with_references(corpus, draft)
            rows |= {
                (book, target): compute_book_metrics(corpus, draft, pairs, book) for book in books
            }
            word_rows.append(label_word_confidences(pairs))
            print(
                f"{target}: {seconds:.0f} CPU seconds; "
                f"r = {compute_confidence_correlation(pairs):.2f} over all books",
                flush=True,
            )
    header = ["Target", "Book", *METRICS.values(), "Expected chrF++", "Length", "Repeats", "r"]
    table = []
    for book in books:
        table += [[f"`{target}`", book, *format_cells(rows[book, target])] for target in targets]
        table.append(
            ["Mean", book, *format_cells(np.mean([rows[book, target] for target in targets], 0))]
        )
    print_table(header, table)
    print(
        f"Expected chrF++ is off by {np.mean([abs(row[2] - row[3]) for row in rows.values()]):.1f}."
    )
    confidence, is_correct = np.vstack(word_rows).T
    for bin_start in np.arange(0, 1, 0.2):
        bin_mask = (confidence >= bin_start) & (confidence < bin_start + 0.2)
        print(
            f"Words of confidence {confidence[bin_mask].mean():.2f}: "
            f"{is_correct[bin_mask].mean():.2f} correct"
        )
    if options.thot:
        thot_metrics = compute_thot_metrics(options.data, options.thot, targets[0], books[-1])
        print_table(
            ["Engine", *METRICS.values(), "CPU seconds"], [["Thot", *format_cells(thot_metrics)]]
        )


if __name__ == "__main__":
    main()
