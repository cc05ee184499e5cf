"""Count wrong literals in drafts of a generated leaflet. The method is in docs/literals.md."""

import argparse
import sys
import tempfile
from collections import Counter
from pathlib import Path

from harness import print_table

from verseweave import Corpus

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from leaflets import SOURCES, TARGET, count_errors, ingest_leaflet

SEED_COUNT, TEST_COUNT = 200, 200


def run_engine(corpus: Corpus, engine: str, steps: int):
    if engine in ("drafter", "per-source"):
        return corpus.draft(TARGET, sources=SOURCES, fast=True, per_source=engine == "per-source")
    options = {"recipe": "plain", "preset": "tiny", "settings": {"steps": steps}}
    return corpus.train(TARGET, sources=SOURCES, engine=engine, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--engines", default="drafter,per-source,charword")
    parser.add_argument("--steps", type=int, default=300, help="training steps of a neural engine")
    parser.add_argument("--random-seed", type=int, default=1)
    options = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        corpus = Corpus(Path(directory, "catalog.corpus"), workers=1)
        segments = ingest_leaflet(corpus, directory, SEED_COUNT, TEST_COUNT, options.random_seed)
        literal_count = sum(len(segment.literals) for segment in segments.values())
        for engine in options.engines.split(","):
            draft, counts = run_engine(corpus, engine, options.steps), Counter()
            hypotheses = {hypothesis.ref: hypothesis for hypothesis in draft.hypotheses}
            for ref, segment in segments.items():
                text = hypotheses[ref].text if ref in hypotheses else ""
                counts += count_errors(text, segment)
                counts["equal"] += text.replace(".", "") == segment.texts["por"].replace(".", "")
            flagged_count = sum(
                any(word.origin == "unverified" for word in hypothesis.words)
                for hypothesis in draft.hypotheses
            )
            errors = counts["missing"], counts["invented"]
            rows.append([engine, literal_count, *errors, flagged_count, counts["equal"]])
    print_table(
        ["Engine", "Literals", "Missing", "Invented", "Flagged", "Equal to reference"], rows
    )


if __name__ == "__main__":
    main()
