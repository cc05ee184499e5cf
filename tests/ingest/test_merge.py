"""Ingest as a three-way merge: precedence, safeguards, conflicts and history."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv

from verseweave.catalog.authors import use_author

TARGET = "tgt-new"
LUKE = generate_edition("tgt", {"LUK": 8})
DRAFTS = generate_edition("tgt", {"MRK": 2})


@pytest.fixture
def team_corpus(empty_corpus):
    """The target has Luke, by `ana`, and the run `first` has drafts of Mark."""
    with use_author("ana"):
        empty_corpus.ingest(write_tsv("tgt-new.tsv", LUKE))
    empty_corpus.import_hypotheses(
        write_tsv("system.tsv", DRAFTS), target=TARGET, seed="LUK", run="first"
    )
    return empty_corpus


def get_verses(corpus, column="text"):
    table = corpus.sql(f"select ref, {column} from verses where edition = ?", [TARGET])
    return dict(zip(*table.to_pydict().values(), strict=True))


def get_conflicts(corpus):
    table = corpus.sql("select ref, catalog_text, file_text from conflicts")
    return [tuple(row.values()) for row in table.to_pylist()]


def get_history(corpus, ref):
    query = "select text, author from verse_history where ref = ? order by version"
    return [tuple(row.values()) for row in corpus.sql(query, [ref]).to_pylist()]


def ingest_verses(corpus, verses, **options):
    (result,) = corpus.ingest(write_tsv("tgt-new.tsv", verses), **options)
    return result


def edit_file(path, old_text, new_text):
    content = Path(path).read_text("utf-8")
    assert old_text in content
    Path(path).write_text(content.replace(old_text, new_text), "utf-8")


def test_merge_keeps_chapters_missing_from_input(team_corpus):
    team_corpus.write("first", "drafts")
    team_corpus.ingest("drafts", edition=TARGET)
    chapter_verses = {ref: text for ref, text in LUKE.items() if ref.startswith("LUK 2:")}
    del chapter_verses["LUK 2:20"]
    ingest_verses(team_corpus, chapter_verses | {"LUK 2:1": "Revised."})
    expected = DRAFTS | LUKE | {"LUK 2:1": "Revised."}
    del expected["LUK 2:20"]
    assert get_verses(team_corpus) == expected
    assert get_history(team_corpus, "LUK 2:20") == [(LUKE["LUK 2:20"], "ana")]


def test_merge_scope_uses_native_chapter_numbers(empty_corpus):
    verses = {f"JON {chapter}:{verse}": f"Ka {verse}." for chapter in (1, 2) for verse in (1, 2)}
    ingest_verses(empty_corpus, verses, versification="org")
    ingest_verses(empty_corpus, {"JON 2:1": "Ke.", "JON 2:2": "Ki."})
    assert list(get_verses(empty_corpus).values()) == ["Ka 1.", "Ka 2.", "Ke.", "Ki."]


@pytest.mark.parametrize(
    ("verses", "options", "cause"),
    [
        ({"LUK 1:1": LUKE["LUK 1:1"]}, {}, "remove 19 human verses from tgt-new: LUK 1:2, LUK 1:3"),
        (LUKE, {"language": "deu"}, "has the language tgt, and this input has deu"),
        (generate_edition("aaa", {"LUK": 8}), {}, "different translation from tgt-new"),
    ],
)
def test_destructive_ingest_requires_replace(team_corpus, verses, options, cause):
    version = team_corpus.log()[0].version
    result = ingest_verses(team_corpus, verses, **options)
    assert (result.status, team_corpus.log()[0].version) == ("failed", version)
    assert cause in result.messages[0]
    assert "--replace" in result.messages[0]
    assert ingest_verses(team_corpus, verses, replace=True, **options).status == "changed"
    assert get_verses(team_corpus) == verses


def test_minor_revision_of_all_verses_is_accepted(team_corpus):
    revised_verses = {ref: text.replace(".", "!") for ref, text in LUKE.items()}
    assert ingest_verses(team_corpus, revised_verses).status == "changed"


def test_major_revision_of_all_verses_is_rejected(team_corpus):
    result = ingest_verses(
        team_corpus, {ref: f"{text} Zuzu vovu xe." for ref, text in LUKE.items()}
    )
    assert "different translation" in result.messages[0]


def test_chapter_rewrite_is_accepted_unless_language_differs(team_corpus):
    chapter_verses = generate_edition("tgt", {"LUK": 1}, noise=0.4)
    assert ingest_verses(team_corpus, chapter_verses).status == "changed"
    assert get_verses(team_corpus) == LUKE | chapter_verses
    (message,) = ingest_verses(team_corpus, generate_edition("aaa", {"LUK": 1})).messages
    assert "different translation" in message
    assert "removes all 140 human verses that the input lacks" in message


def test_unchanged_file_is_accepted_after_catalog_edits(empty_corpus):
    original_verses = dict(list(LUKE.items())[:12])
    ingest_verses(empty_corpus, original_verses)
    for ref in original_verses:
        empty_corpus.accept(TARGET, ref, f"Accepted {ref}.")
    assert ingest_verses(empty_corpus, original_verses).status == "unchanged"


def test_outdated_file_copy_creates_conflict(team_corpus):
    copy_path = write_tsv("ben/tgt-new.tsv", LUKE | {"LUK 1:2": "By ben."})
    ingest_verses(team_corpus, LUKE | {"LUK 1:1": "By ana."})
    team_corpus.ingest(copy_path)
    assert get_verses(team_corpus) == LUKE | {"LUK 1:1": "By ana.", "LUK 1:2": "By ben."}
    assert get_conflicts(team_corpus) == [("LUK 1:1", "By ana.", LUKE["LUK 1:1"])]
    team_corpus.ingest(copy_path, prefer="file")
    assert (get_verses(team_corpus)["LUK 1:1"], get_conflicts(team_corpus)) == (LUKE["LUK 1:1"], [])


def test_file_can_revert_its_own_edit(team_corpus):
    ingest_verses(team_corpus, LUKE | {"LUK 1:1": "Edited."})
    ingest_verses(team_corpus, LUKE)
    assert (get_verses(team_corpus), get_conflicts(team_corpus)) == (LUKE, [])


def test_prefer_catalog_keeps_rejected_edit_in_history(team_corpus):
    team_corpus.accept(TARGET, "LUK 1:1", "Accepted.")
    with use_author("ben"):
        ingest_verses(team_corpus, LUKE | {"LUK 1:1": "Edited."}, prefer="catalog")
    assert get_verses(team_corpus)["LUK 1:1"] == "Accepted."
    assert get_history(team_corpus, "LUK 1:1")[-1] == ("Edited.", "ben")


def test_drafts_exported_with_sql_keep_machine_origin(team_corpus):
    team_corpus.save_sql("select ref, text from hypotheses", "copied.tsv")
    edit_file("copied.tsv", DRAFTS["MRK 1:1"], "Edited.")
    team_corpus.ingest("copied.tsv", edition=TARGET)
    origins = get_verses(team_corpus, "origin")
    assert [origins[ref] for ref in DRAFTS] == ["edited"] + ["machine"] * 39


@pytest.mark.parametrize("directory", ["drafts", "copy"])
def test_edit_of_written_file_replaces_accepted_text(team_corpus, directory):
    team_corpus.accept(TARGET, "MRK 1:1", "Accepted.")
    team_corpus.write("first", "drafts")
    shutil.copytree("drafts", "copy")
    (path,) = Path(directory).iterdir()
    for old_text, new_text in [("Accepted.", "One."), ("One.", "Two."), ("Two.", "Accepted.")]:
        edit_file(path, old_text, new_text)
        team_corpus.ingest(directory, edition=TARGET)
        assert (get_verses(team_corpus)["MRK 1:1"], get_conflicts(team_corpus)) == (new_text, [])


def test_outdated_written_file_keeps_later_edits(team_corpus):
    team_corpus.accept(TARGET, "MRK 1:1", "First.")
    team_corpus.write("first", "drafts")
    team_corpus.accept(TARGET, "MRK 1:1", "Second.")
    ingest_verses(team_corpus, LUKE | {"MRK 1:2": "Translated."})
    team_corpus.ingest("drafts", edition=TARGET)
    assert get_verses(team_corpus) == LUKE | DRAFTS | {
        "MRK 1:1": "Second.",
        "MRK 1:2": "Translated.",
    }
    assert get_conflicts(team_corpus) == []


def test_written_passage_keeps_rest_of_chapter(team_corpus):
    drafts = write_tsv("system.tsv", {"LUK 1:21": "Draft."})
    team_corpus.import_hypotheses(drafts, target=TARGET, seed="LUK", run="short")
    team_corpus.write("short", "short.tsv")
    team_corpus.ingest("short.tsv", edition=TARGET)
    assert get_verses(team_corpus) == LUKE | {"LUK 1:21": "Draft."}


def test_concurrent_file_and_catalog_edits_conflict(team_corpus):
    team_corpus.accept(TARGET, "LUK 1:1", "Accepted.")
    team_corpus.write("first", "drafts")
    edited_verses = LUKE | {"LUK 1:1": "Edited.", "LUK 1:2": "Also edited."}
    for status in ("changed", "unchanged"):
        result = ingest_verses(team_corpus, edited_verses)
        assert result.status == status
        assert any("conflicts at LUK 1:1." in message for message in result.messages)
    assert get_verses(team_corpus) == edited_verses | {"LUK 1:1": "Accepted."}
    ingest_verses(team_corpus, LUKE)
    assert get_conflicts(team_corpus) == [("LUK 1:1", "Accepted.", "Edited.")]


@pytest.mark.parametrize(
    ("resolve_conflict", "expected"),
    [
        (lambda team_corpus: team_corpus.ingest("tgt-new.tsv", prefer="file"), "Edited."),
        (lambda team_corpus: team_corpus.ingest("tgt-new.tsv", prefer="catalog"), "Accepted."),
        (lambda team_corpus: team_corpus.accept(TARGET, "LUK 1:1", "Accepted."), "Accepted."),
        (lambda team_corpus: team_corpus.accept(TARGET, "LUK 1:1", "Merged."), "Merged."),
        (lambda team_corpus: edit_file("tgt-new.tsv", "Edited.", "Merged."), "Merged."),
    ],
)
def test_conflict_resolution_persists_and_keeps_both_texts(team_corpus, resolve_conflict, expected):
    team_corpus.accept(TARGET, "LUK 1:1", "Accepted.")
    ingest_verses(team_corpus, LUKE | {"LUK 1:1": "Edited."})
    resolve_conflict(team_corpus)
    team_corpus.ingest("tgt-new.tsv")
    assert (get_verses(team_corpus)["LUK 1:1"], get_conflicts(team_corpus)) == (expected, [])
    assert {"Accepted.", "Edited."} <= {text for text, _ in get_history(team_corpus, "LUK 1:1")}


def test_repair_persists_until_file_edits_verse(corpus):
    verses = generate_edition("tgt") | {"LUK 1:1": "Ka <i>ke</i> ki."}
    ingest_verses(corpus, verses)
    corpus.audit(TARGET, fix=True)
    assert ingest_verses(corpus, verses).status == "unchanged"
    assert get_verses(corpus)["LUK 1:1"] == "Ka ke ki."
    ingest_verses(corpus, verses | {"LUK 1:1": "Ko ku."})
    assert (get_verses(corpus)["LUK 1:1"], get_conflicts(corpus)) == ("Ko ku.", [])


def test_history_survives_revert_and_gc(team_corpus):
    with use_author("ben"):
        ingest_verses(team_corpus, {"JHN 1:1": "Added."})
    for author in ("cai", "dee"):
        with use_author(author):
            team_corpus.accept(TARGET, "LUK 1:1", f"By {author}.")
    team_corpus.revert(1)
    team_corpus.gc(keep=1)
    expected = [(LUKE["LUK 1:1"], "ana"), ("By cai.", "cai"), ("By dee.", "dee")]
    assert get_history(team_corpus, "LUK 1:1") == expected
    assert get_history(team_corpus, "JHN 1:1") == [("Added.", "ben")]
    assert get_history(team_corpus, "LUK 1:2") == []
    team_corpus.remove(TARGET)
    assert get_history(team_corpus, "LUK 1:1") == expected
    team_corpus.remove(TARGET)
    assert get_history(team_corpus, "LUK 1:1") == []


def test_drafts_ingested_after_revert_keep_machine_origin(team_corpus):
    team_corpus.accept(TARGET, "MRK 1:1", "Accepted.")
    team_corpus.write("first", "drafts")
    team_corpus.revert(2)
    team_corpus.ingest("drafts", edition=TARGET)
    origins = get_verses(team_corpus, "origin")
    assert [origins[ref] for ref in DRAFTS] == ["post-edited"] + ["machine"] * 39


def test_concurrent_ingests_and_accepts_are_all_committed(team_corpus):
    books = [generate_edition("tgt", {book: 1}) for book in ("MAT", "JHN", "ACT", "ROM")]
    paths = [write_tsv(f"{index}.tsv", verses) for index, verses in enumerate(books)]
    accepted_verses = {f"LUK 1:{verse}": f"Accepted {verse}." for verse in range(1, 5)}
    with ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(team_corpus.ingest, path, edition=TARGET) for path in paths]
        futures += [
            pool.submit(team_corpus.accept, TARGET, *ref_and_text)
            for ref_and_text in accepted_verses.items()
        ]
    assert all(future.result() for future in futures)
    added_verses = {ref: text for verses in books for ref, text in verses.items()}
    assert get_verses(team_corpus) == LUKE | added_verses | accepted_verses
