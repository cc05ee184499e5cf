"""Add ten verses to the seed, and compare a redraft with a draft that trains from scratch."""

from functools import partial

from drafter import SEED, build_draft_parser, open_benchmark_corpus, select_sources
from harness import print_table, time_call

EXTENDED_SEED, CHAPTER = f"{SEED},ACT 2:1-10", "ACT 3"


def main() -> None:
    options, rows = build_draft_parser(__doc__, "swe-1917,tgl-1905", "ACT 3-12").parse_args(), []
    with open_benchmark_corpus(options) as corpus:
        for target in options.targets.split(","):
            sources = select_sources(corpus, target, options.books, options.fast)
            first_run = corpus.draft(
                target,
                seed=SEED,
                passages=f"ACT 2,{options.books}",
                sources=sources,
                fast=options.fast,
            )
            draft_functions = [
                partial(corpus.redraft, first_run.run, seed=EXTENDED_SEED),
                partial(
                    corpus.draft,
                    target,
                    seed=EXTENDED_SEED,
                    sources=first_run.sources,
                    fast=options.fast,
                ),
            ]
            seconds = [
                time_call(partial(draft_function, passages=CHAPTER)).cpu
                for draft_function in draft_functions
            ]
            # One chapter is too little to tell half a point of BLEU.
            runs = [
                draft_function(passages=options.books).run for draft_function in draft_functions
            ]
            scores = [result.score for result in corpus.score(runs) if result.metric == "bleu-lc"]
            rows.append([f"`{target}`", *(f"{value:.1f}" for value in seconds + scores)])
    print_table(["Target", "Redraft, CPU seconds", "Afresh", "Redraft, BLEU", "Afresh"], rows)


if __name__ == "__main__":
    main()
