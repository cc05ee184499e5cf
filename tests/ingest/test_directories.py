"""Editions that consist of several book files."""

from invented import write_tsv


def get_texts(corpus):
    return corpus.sql("select text from verses order by edition, key")["text"].to_pylist()


def test_directory_ingest_removes_book_only_with_replace(empty_corpus):
    write_tsv("eng-a/LUK.tsv", {"LUK 1:1": "Luke."})
    empty_corpus.ingest("eng-a")
    empty_corpus.ingest(write_tsv("new/MRK.tsv", {"MRK 1:1": "Mark."}), edition="eng-a")
    assert get_texts(empty_corpus) == ["Mark.", "Luke."]
    assert empty_corpus.ingest("eng-a")[0].status == "unchanged"
    empty_corpus.ingest("eng-a", replace=True)
    assert get_texts(empty_corpus) == ["Luke."]


def test_failed_book_file_keeps_stored_text(empty_corpus):
    write_tsv("eng-a/LUK.tsv", {"LUK 1:1": "Luke."})
    write_tsv("eng-a/MRK.tsv", {"MRK 1:1": "Mark."})
    empty_corpus.ingest("eng-a")
    write_tsv("eng-a/LUK.tsv", {"LUK 1:1": "New Luke."})
    write_tsv("eng-a/MRK.tsv", {"MRK 1:1": "New Mark.", "MRK one": "Bad."})
    assert [result.status for result in empty_corpus.ingest("eng-a", replace=True)] == [
        "failed",
        "changed",
    ]
    assert get_texts(empty_corpus) == ["Mark.", "New Luke."]


def test_chapter_conflict_reports_both_files(empty_corpus):
    paths = [write_tsv(name, {"JUD 1:1": name}) for name in ("judges.tsv", "jude.tsv")]
    for result in empty_corpus.ingest(paths, edition="eng-a"):
        assert "judges.tsv and jude.tsv both hold JUD 1" in result.messages[0]
    assert not empty_corpus.root.exists()
