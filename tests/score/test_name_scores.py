import numpy as np
import pytest
from invented import generate_edition, generate_meaning, list_refs, write_tsv

from verseweave.catalog.snapshot import Snapshot
from verseweave.score.names import PRECISION, RECALL, NameCounter

REF = next(ref for ref in list_refs() if "Doreth" in generate_meaning(ref))


@pytest.mark.parametrize(
    ("surface_form", "recall", "precision"),
    [
        ("Doreth", [1, 1], [1, 1]),
        ("Doreth Doreth's", [1, 1], [1, 1]),
        ("Dorethin", [1, 1], [1, 1]),
        ("Doret", [1, 1], [1, 1]),
        ("Gamul", [0, 1], [0, 1]),
        ("Doreth Gamul", [1, 1], [1, 2]),
        ("Xyzzy", [0, 1], [0, 1]),
        ("xyzzy", [0, 1], [0, 0]),
    ],
)
def test_name_metrics_match_inflections_and_close_spellings(
    corpus, surface_form, recall, precision
):
    snapshot = Snapshot.open(corpus.root)
    verses = snapshot.read_verses("tgt-new")
    reference = verses.filter_rows(np.array(verses.refs) == REF)
    hypothesis_text = reference.texts[0].replace("Doreth", surface_form)
    counts = NameCounter.from_snapshot(snapshot, "tgt-new", verses).compute_statistics(
        [hypothesis_text], reference
    )
    assert (counts[RECALL].tolist(), counts[PRECISION].tolist()) == ([recall], [precision])


def test_name_scores_are_stored_with_intervals(corpus):
    source = generate_edition("aaa")
    source[REF] = source[REF].replace("Doreth", "Gamul")
    corpus.ingest(write_tsv("aaa-close.tsv", source))
    corpus.draft("tgt-new", seed="LUK", passages="MRK", sources="aaa-close", run="r")
    corpus.score("r")
    name_count = sum(
        isinstance(word, str) for ref in list_refs({"MRK": 2}) for word in generate_meaning(ref)
    )
    rows = corpus.sql("from scores where metric like 'name-%'").to_pylist()
    assert [row["score"] for row in rows] == pytest.approx(
        [100 * (name_count - 1) / name_count] * 2
    )
    assert all(row["low"] < row["score"] < row["high"] for row in rows)
