"""A draft of a published edition is never written among that edition's verses unmarked."""

from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.progress import PrintedProgress

PUBLISHED = generate_edition("aaa")
DRAFTS = {"MRK 1:2": "Draft two.", "MRK 1:3": "Draft three."}


def import_drafts(corpus, drafts, seed):
    corpus.import_hypotheses(
        write_tsv("drafts.tsv", drafts), target="aaa-close", seed=seed, run="r"
    )


@pytest.mark.parametrize("out", ["books", "a.tsv", "a.html"])
def test_drafts_of_published_verses_are_written_alone(corpus, out):
    import_drafts(corpus, DRAFTS | {"MRK 2:1": "Draft of the seed."}, seed="LUK,MRK 2")
    (path,) = corpus.write("r", out).files
    content = Path(path).read_text("utf-8")
    assert all(text in content for text in DRAFTS.values())
    assert not any(text in content for text in PUBLISHED.values())
    assert ("drafts-only" in path) == (out == "books")


def test_a_correction_does_not_bring_back_the_published_book(corpus):
    Path("MRK.SFM").write_text("\\id MRK\n\\c 1\n\\p\n\\v 1 Ka.\n\\v 2 Mo.\n\\v 3 Lu.\n")
    corpus.ingest("MRK.SFM", edition="aaa-close", replace=True)
    import_drafts(corpus, DRAFTS, seed="none")
    corpus.accept("aaa-close", "MRK 1:3", "Corrected.")
    content = Path(corpus.write("r", "books").files[0]).read_text("utf-8")
    assert content.endswith("\\v 2 Draft two.\n\\v 3 Corrected.\n")
    assert "Ka." not in content


def test_drafts_in_the_gaps_of_a_published_book_are_listed(corpus):
    verses = {ref: text for ref, text in PUBLISHED.items() if ref not in DRAFTS}
    corpus.ingest(write_tsv("aaa-close.tsv", verses), replace=True)
    import_drafts(corpus, DRAFTS, seed="all")
    content = Path(corpus.write("r", "books").files[0]).read_text("utf-8")
    assert "\\rem Machine-drafted verses: MRK 1:2-3.\n" in content
    assert PUBLISHED["MRK 1:1"] in content


def test_a_file_with_only_published_verses_gets_a_note(corpus):
    import_drafts(corpus, DRAFTS, seed="all")
    notes = []
    Corpus(corpus.root, progress=PrintedProgress(notes.append)).write("r", "a.tsv")
    assert any("No draft is written" in note for note in notes)
