"""Completing a verse, through `Corpus.complete_verse` and the page's route."""

import shutil
import time

import pytest
from invented import generate_edition

from verseweave import Corpus
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.web.completion_routes import CompletionService
from verseweave.web.review_service import ReviewService

REFERENCES = generate_edition("tgt")


@pytest.fixture(scope="module")
def shared_corpus(drafted_catalog, tmp_path_factory):
    return Corpus(shutil.copytree(drafted_catalog, tmp_path_factory.mktemp("completion") / "c"))


@pytest.mark.parametrize("ref", ["MRK 1:2", "MRK 1:3", "MRK 2:7"])
def test_best_completion_is_the_reference(shared_corpus, ref):
    text = REFERENCES[ref]
    for length in (0, 3, text.index(" ") + 1, text.index(" ") + 3, len(text) - 1, len(text)):
        assert shared_corpus.complete_verse("first", ref, text[:length])[0] == text


@pytest.mark.parametrize(
    "prefix",
    [" ", "  Xy  zw", "Qe\u0301", "مرحبا ب", "到约旦", "<b>'", "\n", "İ", "46,5", "\ud800"],
)
def test_completions_keep_any_prefix_verbatim(shared_corpus, prefix):
    completions = shared_corpus.complete_verse("first", "MRK 1:2", prefix)
    assert completions
    assert len(set(completions)) == len(completions)
    assert all(text.startswith(prefix) for text in completions)


def test_half_typed_word_is_completed_from_the_whole_seed(shared_corpus):
    first_word, *_ = words = REFERENCES["MRK 1:2"].lower().strip(".").split()
    word = next(word for word in REFERENCES["LUK 3:3"].split()[1:-1] if word not in words)
    prefix = f"{first_word} {word[:5]}"
    assert shared_corpus.complete_verse("first", "MRK 1:2", prefix)[0].split()[1] == word


def test_limits(shared_corpus):
    assert shared_corpus.complete_verse("first", "JHN 1:1", "") == []
    assert shared_corpus.complete_verse("first", "MRK 1:2", "a " * 300) == []
    with pytest.raises(InputError, match="characters"):
        shared_corpus.complete_verse("first", "MRK 1:2", "a" * 1_000_000)
    with pytest.raises(InputError, match="missing"):
        shared_corpus.complete_verse("missing", "MRK 1:2", "")


def test_accepted_word_is_offered_at_once_and_withdrawn_when_replaced(drafted_corpus):
    def complete_word():
        return drafted_corpus.complete_verse("first", "MRK 1:2", "Qw")[0].split()[0]

    assert complete_word() == "Qw"
    drafted_corpus.accept("tgt-new", "MRK 1:1", "Ka qwertzuio.")
    assert complete_word() == "Qwertzuio"
    drafted_corpus.accept("tgt-new", "MRK 1:1", "Ka.")
    assert complete_word() == "Qw"


def test_held_out_text_is_never_offered(corpus, tmp_path):
    (tmp_path / "a.tsv").write_text("MRK 1:1\tKa qwertzuio.\n")
    corpus.ingest("a.tsv", edition="tgt-new")
    passages = "MRK 1:1-2"
    corpus.draft(
        "tgt-new", seed="LUK 1-2", passages=passages, sources="aaa-close", run="r", fast=True
    )
    assert "qwert" not in str(corpus.complete_verse("r", "MRK 1:1", "Ka qw"))


def test_route_answers_at_once_while_the_drafter_loads(drafted_corpus):
    service = CompletionService(ReviewService(drafted_corpus))
    verse_id = "{}-{}".format(
        *Snapshot.open(drafted_corpus.root).parse_reference("tgt-new", "MRK 1:2")
    )
    assert service.complete_verse("first", verse_id, "") == {"completions": [], "loading": True}
    while (answer := service.complete_verse("first", verse_id, "")).get("loading"):
        time.sleep(0.02)
    assert answer == {"completions": [REFERENCES["MRK 1:2"]]}
