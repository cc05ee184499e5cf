"""Time the whole `corpus draft` command on a large job, and score it. `--books` is the passages."""

from drafter import METRICS, SEED, build_draft_parser, open_benchmark_corpus, select_sources
from harness import CORPUS, print_table, select_overall_scores, time_command


def main() -> None:
    parser = build_draft_parser(__doc__, "swe-1917", "rest")
    parser.add_argument("--seed", default=SEED)
    options, rows = parser.parse_args(), []
    with open_benchmark_corpus(options) as corpus:
        for target in options.targets.split(","):
            sources = select_sources(corpus, target, options.books, options.fast, options.seed)
            command_options = [
                "--seed",
                options.seed,
                "--passages",
                options.books,
                *["--fast"] * options.fast,
            ]
            command_options += ["--sources", ",".join(sources)] * bool(sources)
            cost = time_command(
                CORPUS,
                "draft",
                target,
                *command_options,
                "--run",
                "large",
                "--catalog",
                corpus.root,
            )
            scores = select_overall_scores(corpus.score("large"))
            score_cells = [f"{scores[name].score:.1f}" for name in METRICS]
            cost_cells = [f"{value:,.0f}" for value in vars(cost).values()]
            rows.append([f"`{target}`", f"{scores['bleu'].verses:,}", *score_cells, *cost_cells])
    print_table(["Target", "Verses", *METRICS.values(), "Seconds", "CPU seconds", "MB"], rows)


if __name__ == "__main__":
    main()
