"""The eBible corpus as it is published: `corpus/*.txt`, `metadata/` and a README."""

from pathlib import Path

import pytest
import typer
from scripture_files import build_vref

from verseweave.cli.ingest_output import print_ingest_results
from verseweave.schemas.records import Ingested

STATUS_CSV = """languageCode,translationId,Copyright,script,licence_Licence_Type,\
licence_Licence_Version,licence_CC_Licence_Link
eng,engwebp,public domain,Latin,Public Domain,,
mal,mal,"© 2017 Example, Inc.",Latin,by-sa,4.0,http://creativecommons.org/licenses/by-sa/4.0/
new,new-old,© 2018 Example,Amheric,Unknown,,
zpi,zapNT,© 2019 Example,Latin,by-nc-nd,4.0,
"""


@pytest.fixture
def repository():
    files = {
        "README.md": b"# Parallel corpus\n",
        "metadata/ebible_status.csv": STATUS_CSV.encode(),
        "corpus/engwebp.txt": build_vref([(41, 1, 1, 1, "Alpha.")]),
        # Only Malachi, so that its name is also that of its book.
        "corpus/mal.txt": build_vref([(39, 1, 1, 1, "കഖഗ.")]),
        "corpus/new-new_old.txt": build_vref([(41, 1, 1, 1, "Gamma.")]),
        "corpus/zapNT.txt": build_vref([]),
    }
    for name, content in files.items():
        Path("ebible", name).parent.mkdir(parents=True, exist_ok=True)
        Path("ebible", name).write_bytes(content)
    return Path("ebible")


def test_table_supplies_language_and_licence(empty_corpus, repository):
    results = empty_corpus.ingest(repository)
    assert [
        (edition.edition, edition.language, edition.script, edition.licence)
        for edition in empty_corpus.editions()
    ] == [
        ("engwebp", "eng", "Latn", "Public Domain"),
        ("mal", "mal", "Mlym", "CC BY-SA 4.0; © 2017 Example, Inc."),
        ("new-new_old", "new", "Latn", "© 2018 Example"),
    ]
    assert {
        Path(result.path).name: (result.status, len(result.messages))
        for result in results
        if result.status != "added"
    } == {"README.md": ("skipped", 0), "zapNT.txt": ("skipped", 1)}


def test_notes_are_kept_until_edition_changes(empty_corpus, repository):
    def read_notes():
        return empty_corpus.sql("select edition, note from ingest_notes").to_pylist()

    empty_corpus.ingest(repository)
    note = "mal.txt: its script is stored as Mlym, which the text uses. "
    expected = [{"edition": "mal", "note": f"{note}ebible_status.csv gives Latin."}]
    assert read_notes() == expected
    empty_corpus.ingest(repository.absolute())
    assert (read_notes(), len(empty_corpus.log())) == (expected, 1)
    Path("mal.tsv").write_text("MRK 1:1\tകഖ.\n", "utf-8")
    empty_corpus.ingest("mal.tsv")
    assert [row["note"] for row in read_notes()] == ["mal: verses 1 added; see `corpus diff`."]


def test_table_saved_by_spreadsheet_gives_same_metadata(empty_corpus, repository):
    (repository / "metadata/ebible_status.csv").write_text(
        "Status;;;\n\nTRANSLATIONID; Language Code;licence_Licence_Type;licence_Licence_Version\n"
        ";;;\nengwebp;deu;by-sa;4\n"
    )
    empty_corpus.ingest(repository / "corpus/engwebp.txt")
    (edition,) = empty_corpus.editions()
    assert (edition.language, edition.licence) == ("deu", "CC BY-SA 4.0")


def test_table_without_required_column_fails_its_files(empty_corpus, repository):
    (repository / "metadata/ebible_status.csv").write_text("language;id\n")
    failures = [result for result in empty_corpus.ingest(repository) if result.status == "failed"]
    assert len(failures) == 4
    assert "needs a header row with translationId and languageCode" in failures[0].messages[0]


def test_many_results_are_summarised_but_every_error_is_printed(capsys):
    results = [
        Ingested(
            f"{index}.txt", "x", "added", 10, [f"{index}.txt:7: MRK 1:{index} occurs again, twice."]
        )
        for index in range(100)
    ]
    results.append(Ingested("a.txt", "a", "changed", 5, ["a: verses 1 changed."]))
    results.append(Ingested("b.txt", None, "failed", 0, ["b.txt: unreadable."]))
    with pytest.raises(typer.Exit):
        print_ingest_results(results, as_json=False)
    output = capsys.readouterr()
    assert output.out.splitlines()[2].split() == ["added", "100", "1000"]
    assert [line.strip() for line in output.err.splitlines() if "--json" not in line] == [
        "101 notes, with one example of each kind:",
        "100  0.txt:7: MRK 1:0 occurs again, twice.",
        "1  a: verses 1 changed.",
        "Error: b.txt: unreadable.",
    ]
