"""Draft held-out verses from a seed that `corpus suggest` chose, and from a random one."""

import random
import tempfile
from pathlib import Path

from drafter import build_draft_parser, open_benchmark_corpus, select_sources
from harness import print_table, select_overall_scores

from verseweave.draft.active_learning import count_words, tokenise_verses


def write_refs(directory: str, name: str, refs: list[str]) -> str:
    (path := Path(directory, name)).write_text("\n".join(refs), "utf-8")
    return f"@{path}"


def compare_seeds(corpus, target: str, options, directory: str) -> list:
    """Both seeds come from the same candidates, and have the same word count in one source."""
    query = "select ref, text from verses where edition = ? and key = last_key order by key"
    refs = corpus.sql(query, [target])["ref"].to_pylist()
    random.Random(0).shuffle(refs)
    test_passages, candidate_refs = (
        write_refs(directory, "test", refs[: options.test]),
        refs[options.test :],
    )
    candidate_passages = write_refs(directory, "offered", candidate_refs)
    suggest_options = {
        "seed": "none",
        "passages": "all",
        "among": candidate_passages,
        "words": options.words,
        "top": 0,
    }
    suggestions = corpus.suggest(target, **suggest_options)
    source = corpus.sql(query, [suggestions[0].source]).to_pydict()
    word_count_by_ref = dict(
        zip(source["ref"], count_words(tokenise_verses(source["text"])).tolist(), strict=True)
    )
    random_refs, remaining_words = [], sum(suggestion.words for suggestion in suggestions)
    for ref in candidate_refs:
        if 0 < word_count_by_ref.get(ref, 0) <= remaining_words:
            random_refs.append(ref)
            remaining_words -= word_count_by_ref[ref]
    row = [f"`{target}`"]
    for name, seed_refs in {
        "random": random_refs,
        "suggested": [suggestion.item for suggestion in suggestions],
    }.items():
        seed = write_refs(directory, name, seed_refs)
        sources = select_sources(corpus, target, test_passages, options.fast, seed)
        run = corpus.draft(
            target, seed=seed, passages=test_passages, sources=sources, fast=options.fast
        ).run
        scores = select_overall_scores(corpus.score(run))
        row += [len(seed_refs), f"{scores['bleu-lc'].score:.1f} / {scores['chrf++-lc'].score:.1f}"]
    return row


def main() -> None:
    parser = build_draft_parser(__doc__, "eng-web,swe-1917,tgl-1905", "all")
    parser.add_argument("--words", type=int, default=25_000, help="about as many as Luke has")
    parser.add_argument("--test", type=int, default=600, help="how many verses to hold out")
    options = parser.parse_args()
    with open_benchmark_corpus(options) as corpus, tempfile.TemporaryDirectory() as directory:
        rows = [
            compare_seeds(corpus, target, options, directory)
            for target in options.targets.split(",")
        ]
    print_table(
        ["Target", "Random: verses", "BLEU / chrF++", "Suggested: verses", "BLEU / chrF++"], rows
    )


if __name__ == "__main__":
    main()
