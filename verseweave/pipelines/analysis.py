"""Analyses of texts and models: vocabulary overlap, translation directions and embeddings."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain

from verseweave.catalog.output import OutputPath
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.runs.context import Context
from verseweave.schemas.records import Direction, Overlap
from verseweave.schemas.verses import Verses
from verseweave.text.tokenise import Tokeniser, is_word


def measure_edition_overlap(
    snapshot: Snapshot, edition: str, *, seed_passages: str, passages: str, random_seed: int
) -> Overlap:
    """Return the vocabulary overlap of `seed_passages` and `passages` in `edition`."""
    train_verses = read_seed(snapshot, edition, seed_passages, random_seed=random_seed)
    verses = snapshot.read_verses(edition)
    test_mask = verses.mask_passages(
        snapshot.parse_passages(edition, passages), seed=train_verses, random_seed=random_seed
    )
    return compute_vocabulary_overlap(edition, train_verses, verses.filter_rows(test_mask))


def compute_vocabulary_overlap(edition: str, train_verses: Verses, test_verses: Verses) -> Overlap:
    """Count the word types of both splits, and the test tokens whose type occurs in training."""
    tokeniser = Tokeniser.from_texts(train_verses.texts)
    train_counts, test_counts = (
        _count_words(tokeniser, verses.texts) for verses in (train_verses, test_verses)
    )
    if not test_counts:
        raise InputError(f"{edition} has no word in those passages.")
    shared_words = train_counts.keys() & test_counts.keys()
    coverage = 100 * sum(test_counts[word] for word in shared_words) / test_counts.total()
    return Overlap(edition, len(train_counts), len(test_counts), len(shared_words), coverage)


def _count_words(tokeniser: Tokeniser, texts: Sequence[str]) -> Counter[str]:
    return Counter(filter(is_word, chain.from_iterable(map(tokeniser.split_lowercase, texts))))


def score_directions(
    context: Context, snapshot: Snapshot, run_name: str, *, passages: str | None, pivot: str | None
) -> list[Direction]:
    """Translate and score each ordered pair of a model's editions, directly and through `pivot`."""
    from verseweave.score.pipeline import score_runs
    from verseweave.train.inference import TrainedModel

    run = TrainedModel(context, snapshot, run_name).run
    editions, passages = [run.target, *run.sources], passages or run.shared_settings.passages
    rows = []
    for target in editions:
        for pivot_edition in dict.fromkeys([None, None if pivot == target else pivot]):
            if not (sources := [name for name in editions if name not in (target, pivot_edition)]):
                continue
            model = TrainedModel(
                context, snapshot, run_name, target_override=target, pivot=pivot_edition
            )
            result_run = model.translate_passages(passages, sources).run
            scores = score_runs(Snapshot.open(snapshot.root), [result_run], None, context.progress)
            # Reversed, so that the overall score, which comes first, overwrites the books' scores.
            metrics = {(score.source, score.metric): score.score for score in reversed(scores)}
            for source in sources:
                direct_mode = "trained" if model.is_trained_direction(source) else "zero-shot"
                rows.append(
                    Direction(
                        source=source,
                        target=target,
                        way="pivot" if pivot_edition else direct_mode,
                        bleu=metrics.get((source, "bleu-lc"), 0.0),
                        chrf=metrics.get((source, "chrf++-lc"), 0.0),
                    )
                )
    return sorted(rows, key=lambda row: (editions.index(row.source), editions.index(row.target)))


def plot_embeddings(
    context: Context, snapshot: Snapshot, run_name: str, *, output_path: OutputPath, word_count: int
) -> int:
    """Plot each language's `word_count` most frequent words by t-SNE, and return the total."""
    from verseweave.train.inference import TrainedModel
    from verseweave.writers.plots import check_plot_path, plot_embedding_scatter

    output_path.check_writable()
    check_plot_path(output_path.path)
    if word_count < 5:
        raise InputError(f"Plot 5 or more words of each language, not --words {word_count}.")
    model = TrainedModel(context, snapshot, run_name)
    run, labelled_words = model.run, []
    for edition in [run.target, *run.sources]:
        texts = snapshot.read_verses(edition, filter_spans=run.seed).texts
        top_words = _count_words(Tokeniser.from_texts(texts), texts).most_common(word_count)
        labelled_words += [(snapshot.get_edition(edition).language, word) for word, _ in top_words]
    with context.progress.working("Placing the words"):
        vectors = model.embed_words([word for _, word in labelled_words])
        plot_embedding_scatter(vectors, labelled_words, f"Embeddings of {run_name}", output_path)
    return len(labelled_words)
