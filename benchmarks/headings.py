"""Score drafted section headings against an edition's, beside the source's headings as they are.

Usage: python benchmarks/headings.py SOURCE_USFM TARGET_USFM [--seed LUK] [--book MRK]

Both directories hold USFM books with headings. Only headings before the same verse are compared,
and editions word their headings independently, so both scores are lower than those of verses.
"""

import argparse
import tempfile
from pathlib import Path

from sacrebleu.metrics import CHRF

from verseweave import Corpus


def read_headings(corpus: Corpus, edition: str, book: str) -> dict[str, str]:
    query = "select ref, text from markers where edition = ? and marker in ('s', 's1')"
    rows = corpus.sql(query, [edition]).to_pylist()
    return {row["ref"]: row["text"] for row in rows if row["ref"].startswith(book)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--seed", default="LUK", help="the book to learn from")
    parser.add_argument("--book", default="MRK", help="the book whose headings are drafted")
    parser.add_argument("--list", action="store_true", help="also print each heading")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        corpus, scoring_corpus = (Corpus(directory / name, workers=1) for name in ("a", "b"))
        corpus.ingest(arguments.source, edition="src-source")
        corpus.ingest(list(arguments.target.glob(f"*{arguments.seed}*")), edition="tgt-target")
        scoring_corpus.ingest(arguments.target, edition="tgt-target")
        sources = read_headings(corpus, "src-source", arguments.book)
        references = read_headings(scoring_corpus, "tgt-target", arguments.book)
        passages = "; ".join(ref for ref in sources if ref in references)
        corpus.draft("tgt-target", passages=passages, sources="src-source", run="headings")
        corpus.write("headings", directory / "books")
        scoring_corpus.ingest(directory / "books", edition="tgt-drafted")
        drafts = read_headings(scoring_corpus, "tgt-drafted", arguments.book)
    refs = [ref for ref in drafts if ref in sources and ref in references]
    for ref in refs if arguments.list else ():
        print(ref, sources[ref], drafts[ref], references[ref], sep="\t")
    for label, headings in [("drafted", drafts), ("copied from the source", sources)]:
        score = CHRF(beta=3).corpus_score(
            [headings[ref] for ref in refs], [[references[ref] for ref in refs]]
        )
        print(f"{label}: chrF3 {score.score:.1f} on {len(refs)} headings")


if __name__ == "__main__":
    main()
