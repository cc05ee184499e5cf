"""Draft books from Luke alone, and report how many names are present and how many belong."""

from drafter import build_draft_parser, open_benchmark_corpus, time_draft
from harness import print_table

from verseweave.score.names import PRECISION, RECALL


def main() -> None:
    options = build_draft_parser(__doc__, "eng-web,usp-cc,swe-1917", "MRK,ACT").parse_args()
    rows = []
    with open_benchmark_corpus(options) as corpus:
        for target in options.targets.split(","):
            draft, _ = time_draft(corpus, target, options)
            for book in options.books.split(","):
                scores = {
                    result.metric: result for result in corpus.score(draft.run, passages=book)
                }
                name_scores = scores[RECALL], scores[PRECISION]
                cells = [
                    f"{result.score:.1f} ({result.low:.1f}-{result.high:.1f})"
                    for result in name_scores
                ]
                rows.append([f"`{target}`", book, *cells])
                print(*rows[-1], flush=True)
    print_table(["Target", "Book", "Name recall", "Name precision"], rows)


if __name__ == "__main__":
    main()
