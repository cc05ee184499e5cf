"""Every file that is written or read for an edition uses that edition's verse numbers."""

import re
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave.errors import InputError

TARGET = "tgt-org"
# English references, and what the Original numbering calls them.
NATIVE_REFS = {
    "PSA 3:0": "PSA 3:1",
    "PSA 3:1": "PSA 3:2",
    "PSA 51:0": "PSA 51:1-2",
    "PSA 51:1": "PSA 51:3",
    "JON 1:16": "JON 1:16",
    "JON 1:17": "JON 2:1",
    "JON 2:1": "JON 2:2",
    "JON 2:2": "JON 2:3",
    "MAL 4:1": "MAL 3:19",
    "MAL 4:6": "MAL 3:24",
}
DRAFTS = dict(zip(NATIVE_REFS, generate_edition("tgt").values(), strict=False))
NATIVE_DRAFTS = {NATIVE_REFS[ref]: text for ref, text in DRAFTS.items()}


def read_tsv(path):
    return dict(line.split("\t") for line in Path(path).read_text().splitlines())


def import_drafts(corpus, path, run, **options):
    result = corpus.import_hypotheses(path, target=TARGET, seed="LUK", run=run, **options)
    return {hypothesis.ref: hypothesis.text for hypothesis in result.hypotheses}


@pytest.fixture
def team_corpus(empty_corpus):
    """The target has Luke in the Original numbering, and the run `r` has `DRAFTS`."""
    source = generate_edition("aaa", {"LUK": 3})
    source |= dict(zip(NATIVE_REFS, generate_edition("aaa").values(), strict=False))
    empty_corpus.ingest(write_tsv("aaa-src.tsv", source), versification="eng")
    empty_corpus.ingest(
        write_tsv(f"{TARGET}.tsv", generate_edition("tgt", {"LUK": 3})), versification="org"
    )
    assert (
        import_drafts(empty_corpus, write_tsv("eng.tsv", DRAFTS), "r", versification="eng")
        == DRAFTS
    )
    return empty_corpus


def test_out_and_write_give_the_same_file_and_it_imports_exactly(team_corpus):
    team_corpus.write("r", "written.tsv")
    team_corpus.combine("r", run="combined", out="combined.tsv")
    assert read_tsv("written.tsv") == read_tsv("combined.tsv") == NATIVE_DRAFTS
    assert import_drafts(team_corpus, "written.tsv", "again") == DRAFTS


@pytest.mark.parametrize(("format", "name"), [("usfm", "19PSATGTORG.SFM"), ("vref", "")])
def test_other_formats_import_under_the_same_keys(team_corpus, format, name):
    team_corpus.write("r", "out" if name else "out.txt", format=format)
    imported = import_drafts(team_corpus, Path("out", name) if name else "out.txt", "again")
    assert imported == {ref: text for ref, text in DRAFTS.items() if "PSA" in ref or not name}


def test_an_ingested_out_file_gets_the_right_keys_and_stays_machine_text(team_corpus):
    # The Original numbering has one verse for the English ISA 63:19 and 64:1.
    drafts = DRAFTS | {"ISA 63:19": "Ka mo.", "ISA 64:1": "Lu pa."}
    import_drafts(team_corpus, write_tsv("eng.tsv", drafts), "r2", versification="eng")
    team_corpus.combine("r2", run="combined", out="back.tsv")
    team_corpus.ingest("back.tsv", edition=TARGET)
    query = "select ref, text, origin from verses where edition = ? and book <> 'LUK'"
    rows = team_corpus.sql(query, [TARGET]).to_pylist()
    assert {row["ref"]: row["text"] for row in rows} == DRAFTS | {"ISA 63:19": "Ka mo. Lu pa."}
    assert {row["origin"] for row in rows} == {"machine"}


@pytest.mark.parametrize("ref", ["JON 1:17", "MAL 4:1", "PSA 3:0"])
def test_a_number_that_only_english_has_shows_a_file_to_be_in_english_numbering(team_corpus, ref):
    import_drafts(team_corpus, write_tsv("eng.tsv", {ref: "Ka.", "JON 2:1": "Mo."}), "english")
    rows = team_corpus.sql("select ref, text from hypotheses where run = 'english'").to_pylist()
    assert {row["ref"]: row["text"] for row in rows} == {ref: "Ka.", "JON 2:1": "Mo."}


@pytest.mark.parametrize("ref", ["JON 1:17", "MAL 4:1", "PSA 3:0"])
def test_a_file_that_mixes_english_and_native_numbers_is_refused(team_corpus, ref):
    with pytest.raises(InputError, match=f"has no {ref}, .* {NATIVE_REFS[ref]}.*--versification"):
        import_drafts(team_corpus, write_tsv("bad.tsv", {ref: "Ka.", "JON 2:11": "Mo."}), "bad")


def test_rating_sheets_and_the_report_show_native_references(team_corpus):
    team_corpus.export_ratings("r", "sheet.tsv", source="aaa-src")
    header, *rows = (line.split("\t") for line in Path("sheet.tsv").read_text().splitlines())
    assert {row[1]: row[3] for row in rows} == NATIVE_DRAFTS
    rated_rows = [header, *([*row[:4], "yes", "yes", "yes", "Ana"] for row in rows)]
    Path("sheet.tsv").write_text("".join("\t".join(row) + "\n" for row in rated_rows))
    team_corpus.import_ratings("sheet.tsv")
    assert set(team_corpus.sql("select ref from ratings")["ref"].to_pylist()) == set(DRAFTS)
    cells = re.findall(r"<td[^>]*>([^<]*)</td>", team_corpus.report("r").read_text())
    samples = {
        cells[index - 2]: cell for index, cell in enumerate(cells) if cell in DRAFTS.values()
    }
    assert len(samples) == 7
    assert samples.items() <= NATIVE_DRAFTS.items()


def test_lexicon_examples_show_native_references(team_corpus):
    team_corpus.remove("r")  # Ingest stores a verse that equals a hypothesis as a machine draft.
    team_corpus.ingest(write_tsv("native.tsv", NATIVE_DRAFTS), edition=TARGET)
    team_corpus.build_lexicon(pivot="aaa-src")
    team_corpus.export_lexicon("names.tsv", edition=TARGET, examples=50)
    examples = re.findall(r"\t((?:PSA|JON|MAL) [\d:-]+) ([^\t]+)", Path("names.tsv").read_text())
    assert len(dict(examples)) > 1
    assert dict(examples).items() <= NATIVE_DRAFTS.items()


@pytest.mark.parametrize(
    ("options", "expected_lines", "expected_refs"),
    [
        ({"passages": "JON 1:17,MAL"}, {"JON 2:1", "MAL 3:19", "MAL 3:24"}, "1:17 4:1 4:6"),
        (
            {"passages": "JON 1,PSA 3", "chapters": True},
            {"JON 1:16-2:1", "PSA 3"},
            "3:0 3:1 1:16 1:17",
        ),
    ],
)
def test_suggestions_are_written_in_native_numbers_and_read_back_as_passages(
    team_corpus, options, expected_lines, expected_refs
):
    team_corpus.suggest(TARGET, sources="aaa-src", out="next.txt", **options)
    assert set(Path("next.txt").read_text().splitlines()) == expected_lines
    team_corpus.ingest(write_tsv("native.tsv", NATIVE_DRAFTS), edition=TARGET)
    assert [
        verse.ref[4:] for verse in team_corpus.show("@next.txt", TARGET)
    ] == expected_refs.split()


def test_a_passages_file_names_native_chapters_and_the_command_line_english_ones(team_corpus):
    team_corpus.ingest(write_tsv("native.tsv", NATIVE_DRAFTS), edition=TARGET)
    Path("passages.txt").write_text("JON 2\nMAL 3")
    refs = [verse.ref for verse in team_corpus.show("@passages.txt", TARGET)]
    assert refs == ["JON 1:17", "JON 2:1", "JON 2:2", "MAL 4:1", "MAL 4:6"]
    assert [verse.ref for verse in team_corpus.show("JON 2", TARGET)] == ["JON 2:1", "JON 2:2"]
