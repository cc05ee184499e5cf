"""Aligning one edition with many: targets, versions, resumption, offsets and both directions."""

import shutil
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.align import store
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.progress import Progress

TARGETS = ["bbb-fair", "ccc-loose", "tgt-new"]
FORMAT_1 = Path(__file__).parents[1] / "catalog/stored/format-1"


class InterruptingProgress(Progress):
    def track(self, items, label, total=None):
        for index, item in enumerate(items):
            if index == 1:
                raise KeyboardInterrupt
            yield item


@pytest.fixture
def aligner_calls(monkeypatch):
    calls, align_sides = [], store.align_sides

    def record_call(*arguments, **options):
        calls.append(arguments)
        return align_sides(*arguments, **options)

    monkeypatch.setattr(store, "align_sides", record_call)
    return calls


def fetch_rows(corpus, query):
    with corpus.sql_result(query) as result:
        return result.fetchall()


def list_files(corpus):
    return {entry.id: entry.file for entry in Snapshot.open(corpus.root).entries_by_id.values()}


def test_all_targets_make_one_version_with_the_files_of_single_pairs(corpus):
    single_corpus = Corpus(shutil.copytree(corpus.root, "single"))
    expected = [single_corpus.align("aaa-close", target, seed="LUK") for target in TARGETS]
    assert corpus.align("aaa-close", "all", seed="LUK") == expected
    assert [record.verses for record in expected] == [160] * 3
    assert len(corpus.log()) == 2
    assert list_files(corpus) == list_files(single_corpus)


def test_interrupted_alignment_resumes_and_then_is_up_to_date(corpus, aligner_calls):
    with pytest.raises(KeyboardInterrupt):
        Corpus(corpus.root, workers=1, progress=InterruptingProgress()).align("aaa-close", "all")
    assert (len(aligner_calls), len(corpus.log())) == (2, 1)
    records = corpus.align("aaa-close", "all")
    assert corpus.align("aaa-close", "all") == records
    assert (len(aligner_calls), len(corpus.log())) == (3, 2)
    assert corpus.verify() == []
    assert list((corpus.root / "staging").iterdir()) == []
    corpus.align("aaa-close", "tgt-new", seed="LUK")
    assert len(aligner_calls) == 4


def test_damaged_checkpoint_is_computed_again(corpus, aligner_calls):
    with pytest.raises(KeyboardInterrupt):
        Corpus(corpus.root, workers=1, progress=InterruptingProgress()).align("aaa-close", "all")
    for path in (corpus.root / "staging").glob("*.tmp"):
        path.write_bytes(path.read_bytes()[:-1])
    corpus.align("aaa-close", "all")
    assert len(aligner_calls) == 5
    assert corpus.verify() == []


def test_sets_skip_editions_outside_the_seed_and_named_editions_do_not(corpus):
    corpus.ingest(write_tsv("ddd-mark.tsv", generate_edition("ddd", {"MRK": 1})))
    Path("families.tsv").write_text("language\tfamily\tgenus\nbbb\tF\tG\nccc\tF\tH\nddd\tF\tG\n")
    corpus.import_languages("families.tsv")
    for names, expected in {"family:f": TARGETS[:2], "genus:G,tgt-new": TARGETS[::2]}.items():
        records = corpus.align("aaa-close", names, seed="LUK 1")
        assert [record.target for record in records] == expected
    for names, message in {
        "all,ddd-mark": "ddd-mark has no verse in the seed",
        "absent": "Unknown edition 'absent'",
        "aaa-close": "must be two editions",
        "family:absent": "Unknown family",
        "": "no edition to align",
    }.items():
        with pytest.raises(InputError, match=message):
            corpus.align("aaa-close", names, seed="LUK 1")


def test_offsets_select_each_word_in_its_stored_verse(corpus):
    verses = {ref: f"«{text}» 𐌰-é" for ref, text in generate_edition("ddd").items()}
    verses["MRK 1:1-2"] = f"{verses.pop('MRK 1:1')} {verses.pop('MRK 1:2')}"
    corpus.ingest(write_tsv("ddd-bridged.tsv", verses))
    record = corpus.align("aaa-close", "ddd-bridged")
    query = """
        select count(*), bool_and(lower(text[source_start + 1:source_end]) = source_word),
            count(*) filter (links.key != source_key) > 0
        from symmetric_alignments links join verses on edition = source and verses.key = source_key
    """
    assert fetch_rows(corpus, query) == [(2 * record.links, True, True)]


def test_both_directions_are_listed_once_and_alignments_is_not_doubled(corpus):
    forward = corpus.align("aaa-close", "tgt-new")
    query = "select source, count(*) from {} group by all order by all"
    assert fetch_rows(corpus, query.format("alignments")) == [("aaa-close", forward.links)]
    assert fetch_rows(corpus, query.format("symmetric_alignments")) == [
        ("aaa-close", forward.links),
        ("tgt-new", forward.links),
    ]
    backward = corpus.align("tgt-new", "aaa-close", seed="MRK")
    assert fetch_rows(corpus, query.format("symmetric_alignments")) == [
        ("aaa-close", forward.links),
        ("tgt-new", backward.links),
    ]


def test_format_1_alignment_has_keys_and_no_offsets_until_aligned_again():
    corpus = Corpus(shutil.copytree(FORMAT_1, "catalog"))
    query = """
        select source, bool_and(links.key = verses.key), count(source_start) > 0
        from alignments links join verses on edition = source and verses.ref = links.ref
        group by all order by all
    """
    corpus.align("tgt-new", "aaa-one")
    assert fetch_rows(corpus, query) == [("aaa-one", True, False), ("tgt-new", True, True)]
    corpus.align("aaa-one", "tgt-new")
    assert fetch_rows(corpus, query) == [("aaa-one", True, True), ("tgt-new", True, True)]
