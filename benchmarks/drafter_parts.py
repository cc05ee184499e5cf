"""Ablate each component of the drafter in turn, on the passages that it was tuned on."""

from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
from drafter import SEED, build_draft_parser, open_benchmark_corpus, select_sources
from harness import print_table
from pytest import MonkeyPatch

from verseweave import Corpus
from verseweave.draft import source_weights, training
from verseweave.draft.decoding import cognates, inflection
from verseweave.draft.decoding.search import SearchConfig
from verseweave.draft.drafter import DEFAULT_CONFIG, Drafter
from verseweave.draft.inputs import VersePartition, load_draft_inputs, read_parallel_texts
from verseweave.draft.model.state import SeedModelState
from verseweave.draft.nn import pretrained
from verseweave.draft.nn.scorer import Scorer
from verseweave.progress import SILENT
from verseweave.runs.source_selection import SourceSelector
from verseweave.score.metrics import build_metrics

VERSE_STRIDE = 10


def ablate_pretraining(monkeypatch: MonkeyPatch) -> None:
    weights, rng = pretrained.load_pretrained_weights(), np.random.default_rng(0)
    arrays = {
        key: rng.normal(size=array.shape) / 10 if key.endswith("_weights") else array
        for key, array in weights.scorer.to_arrays().items()
    }
    random_weights = weights._replace(scorer=Scorer.from_arrays(arrays))
    monkeypatch.setattr(pretrained, "load_pretrained_weights", lambda: random_weights)
    monkeypatch.setattr(training, "LEARNING_RATE", 0.006)


def assign_equal_weights(
    state: SeedModelState, source_count: int, workers: int | None
) -> SeedModelState:
    return replace(
        state,
        source_indices=state.source_indices[:source_count],
        alignments=state.alignments[:source_count],
        source_weights=state.source_weights[:source_count]
        / state.source_weights[:source_count].sum(),
    )


TRAINING_ABLATIONS = {
    "Source selection and weighting": lambda monkeypatch: monkeypatch.setattr(
        source_weights, "fit_source_weights", assign_equal_weights
    ),
    "Pretrained weights": ablate_pretraining,
    "Transduced words": lambda monkeypatch: monkeypatch.setattr(cognates, "_MIN_LETTERS", np.inf),
    "Morphological variants": lambda monkeypatch: monkeypatch.setattr(
        inflection, "MIN_EXPECTED_COUNT", np.inf
    ),
}
SEARCH_ABLATIONS = {
    "Lexical counts": replace(DEFAULT_CONFIG.search_config, lexical_weight=0),
    "Splicing": replace(DEFAULT_CONFIG.search_config, max_passes=0),
}


def score_ablations(root, options, target: str, sources: list[str]) -> dict[str, list[float]]:
    """Return BLEU and chrF++ for each ablation, and for the full model as "Baseline"."""
    corpus = Corpus(root, workers=1)
    snapshot = corpus._open_snapshot()
    selector = SourceSelector(
        context=corpus._context,
        snapshot=snapshot,
        target=target,
        seed_passages=SEED,
        random_seed=0,
        named_sources=sources,
        top=DEFAULT_CONFIG.candidate_count,
    )
    verses = snapshot.read_verses(
        target,
        filter_spans=selector.resolve_passages(snapshot.parse_passages(target, options.books)),
    )
    sources = selector.select_sources(verses)
    verses = verses.filter_rows(np.arange(len(verses)) % VERSE_STRIDE == 0)
    inputs = load_draft_inputs(
        snapshot,
        target=target,
        seed=selector.seed,
        partition=VersePartition(verses, sources),
        misaligned={},
        workers=1,
        progress=SILENT,
    )
    references = verses.get_texts(inputs.spans)

    def train_drafter() -> Drafter:
        return Drafter.from_seed(
            selector.seed.texts,
            [source.seed_texts for source in inputs.sources],
            entities=inputs.entity_list.entities,
            entity_ids_by_verse=inputs.entity_list.seed_entity_ids,
            read_full_texts=lambda indices: read_parallel_texts(
                snapshot, [sources[index] for index in indices]
            ),
            workers=1,
        )

    def score_drafter(
        model: Drafter, search_config: SearchConfig = DEFAULT_CONFIG.search_config
    ) -> list[float]:
        drafts = model.draft_verses(
            [source.requested_texts for source in inputs.sources],
            entity_ids_by_verse=inputs.entity_list.requested_entity_ids,
            search_config=search_config,
            workers=1,
        )
        metrics, hypotheses = build_metrics(references), [draft.text for draft in drafts]
        return [
            metrics[name].corpus_score(hypotheses, [references]).score
            for name in ("bleu-lc", "chrf++-lc")
        ]

    baseline = train_drafter()
    rows = {
        "Baseline": score_drafter(baseline),
        **{name: score_drafter(baseline, config) for name, config in SEARCH_ABLATIONS.items()},
    }
    baseline.seed_model.state = replace(baseline.seed_model.state, synonyms=())
    rows["Near-synonyms"] = score_drafter(baseline)
    for name, apply_ablation in TRAINING_ABLATIONS.items():
        with MonkeyPatch.context() as monkeypatch:
            apply_ablation(monkeypatch)
            rows[name] = score_drafter(train_drafter())
    return rows


def main() -> None:
    options = build_draft_parser(
        __doc__, "eng-web,swe-1917,swh-cc,fin-1938", "MAT,ACT,1CO"
    ).parse_args()
    targets = options.targets.split(",")
    with open_benchmark_corpus(options) as corpus, ProcessPoolExecutor() as pool:
        sources = [select_sources(corpus, target, options.books, False) for target in targets]
        results = list(pool.map(partial(score_ablations, corpus.root, options), targets, sources))
    means = {name: np.mean([rows[name] for rows in results], 0) for name in results[0]}
    baseline = means.pop("Baseline")
    rows = [[name, *(f"{gain:+.1f}" for gain in baseline - mean)] for name, mean in means.items()]
    print(f"With every component: {baseline[0]:.1f} BLEU, {baseline[1]:.1f} chrF++")
    print_table(["Component", "BLEU", "chrF++"], rows)


if __name__ == "__main__":
    main()
