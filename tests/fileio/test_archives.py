"""Reading zip and tar archives, and their limits."""

import gzip
import io
import tarfile
import zipfile
from pathlib import Path

import pytest

from verseweave.fileio import archives

BOOK_FILES = {"eng-a/41-MRK.tsv": b"MRK 1:1\tMark.\n", "eng-a/Luke.tsv": b"LUK 1:1\tLuke.\n"}


def build_zip(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member_bytes in members.items():
            archive.writestr(name, member_bytes)
    return buffer.getvalue()


def build_tar(members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        for name, member_bytes in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(member_bytes)
            archive.addfile(member, io.BytesIO(member_bytes))
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.zip", build_zip(BOOK_FILES | {"__MACOSX/._MRK.tsv": b"\0"})),
        ("a.tar.gz", build_tar(BOOK_FILES)),
        ("a.tgz", build_tar({"inner.zip": build_zip(BOOK_FILES)})),
        (
            "a.zip",
            build_zip(
                {
                    f"../../{name}.gz": gzip.compress(member_bytes)
                    for name, member_bytes in BOOK_FILES.items()
                }
            ),
        ),
    ],
)
def test_archive_is_read_as_directory_without_extraction(empty_corpus, name, content):
    Path("in/deep").mkdir(parents=True)
    Path("in/deep", name).write_bytes(content)
    assert [(result.edition, result.verses) for result in empty_corpus.ingest("in")] == [
        ("eng-a", 2)
    ]
    assert [path.name for path in Path().rglob("*MRK*")] == []


def test_archive_path_with_parent_component_finds_settings(empty_corpus):
    settings = "<ScriptureText><LanguageIsoCode>usp</LanguageIsoCode></ScriptureText>"
    usfm = "\\id MRK\n\\c 1\n\\v 1 Ka."
    Path("a.zip").write_bytes(build_zip({"ours/Settings.xml": settings, "ours/MRK.usfm": usfm}))
    Path("elsewhere").mkdir()
    empty_corpus.ingest("elsewhere/../a.zip")
    assert [edition.language for edition in empty_corpus.editions()] == ["usp"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (
            "a.zip",
            build_zip({"b.zip": build_zip({"c.zip": build_zip({"d.zip": build_zip(BOOK_FILES)})})}),
            "nested",
        ),
        ("a.zip", build_zip({"eng-a.tsv": bytes(2 << 20)}), "expands past the limit"),
        ("a.tgz", build_tar({"eng-a.tsv": bytes(2 << 20)}), "expands past the limit"),
        ("a.zip", build_zip(BOOK_FILES)[:-30], "cannot be read as an archive"),
        ("a.tgz", build_tar(BOOK_FILES)[:60], "cannot be read"),
        ("eng-a.tsv", b"MRK 1:1\t" + b"a" * 100_001, "over the limit"),
    ],
    ids=range(6),
)
def test_ingest_rejects_corrupt_or_oversized_input(empty_corpus, monkeypatch, name, content, cause):
    monkeypatch.setattr(archives, "MAX_FILE_BYTES", 1 << 20)
    Path(name).write_bytes(content)
    (result,) = empty_corpus.ingest(name)
    assert result.status == "failed"
    assert cause in result.messages[0]
