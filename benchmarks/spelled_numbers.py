"""Draft from Luke, and count the verses that are flagged for a number. See docs/literals.md."""

import tempfile
from pathlib import Path

from harness import create_parser, print_table

from verseweave import Corpus

SOURCES = "nld-svv,deu-elb1905,dan-1871,swe-1917,fra-lsg1910"


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--targets", default="eng-web,tgl-1905")
    parser.add_argument("--sources", default=SOURCES)
    parser.add_argument("--passages", default="MRK,ROM,GEN 1,NUM 1")
    parser.add_argument("--show", action="store_true", help="print each verse with its flag")
    options = parser.parse_args()
    targets, sources, rows = options.targets.split(","), options.sources.split(","), []
    with tempfile.TemporaryDirectory() as directory:
        corpus = Corpus(Path(directory, "catalog.corpus"), workers=1)
        for edition in [*targets, *sources]:
            corpus.ingest(options.data / "bibles" / f"{edition}.tsv.gz")
        for target in targets:
            job = {"seed": "LUK", "passages": options.passages, "sources": sources, "fast": True}
            flags_by_book: dict[str, list[bool]] = {}
            for hypothesis in corpus.draft(target, **job).hypotheses:
                is_flagged = any(word.origin == "unverified" for word in hypothesis.words)
                flags_by_book.setdefault(hypothesis.ref.split()[0], []).append(is_flagged)
                if options.show:
                    print(target, hypothesis.ref, is_flagged, hypothesis.text, sep="\t")
            rows += [
                [target, book, len(flags), sum(flags)] for book, flags in flags_by_book.items()
            ]
    print_table(["Target", "Book", "Verses", "Flagged"], rows)


if __name__ == "__main__":
    main()
