"""Commits check their snapshot, `revert` and `gc` say what they do, and names do not clash."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from invented import write_tsv

from verseweave.catalog.authors import use_author
from verseweave.catalog.change import Change, ConflictError
from verseweave.catalog.manifest import Entry
from verseweave.errors import InputError
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.relations import RECOMPUTABLE_KINDS, Kind


def commit_entry(snapshot, entry):
    with Change(snapshot) as change:
        if entry.kind == Kind.DECISIONS:  # A commit reads their rows, to record their history.
            table = get_arrow_schema(entry.kind).empty_table()
            entry = change.prepare_entry(entry.kind, entry.name, table, entry.attributes)
        change.put_entry(entry)
        return change.commit("Put", refresh=False)


@pytest.mark.parametrize("kind", sorted({*Kind} - {Kind.EDITION, Kind.CONFLICTS, Kind.FILE_EDITS}))
def test_commit_rejects_overwrite_from_stale_snapshot(corpus, kind):
    snapshot = corpus._open_snapshot()
    commit_entry(snapshot, Entry(kind, "name", attributes={"writer": 1}))
    second_entry = Entry(kind, "name", attributes={"writer": 2})
    if kind in RECOMPUTABLE_KINDS:
        assert commit_entry(snapshot, second_entry) == 3
    else:
        with pytest.raises(ConflictError, match=f"changed {kind}/name"):
            commit_entry(snapshot, second_entry)


def test_commit_rejects_drop_from_stale_snapshot(corpus):
    with Change(corpus._open_snapshot()) as change:
        change.drop_entries(lambda entry: entry.name == "tgt-new")
        corpus.accept("tgt-new", "MRK 1:1", "Accepted.")
        with pytest.raises(ConflictError):
            change.commit("Remove")


def test_revert_reports_undone_versions_and_verses(corpus, run_command):
    corpus.remove("aaa-close")
    with use_author("ben"):
        corpus.accept("tgt-new", "MRK 1:3", "Accepted.")
    notes = run_command("revert", 1).stderr
    assert "Undid version 3, by ben: Accept MRK 1:3 in tgt-new" in notes
    assert "tgt-new: undid changes to MRK 1:3." in notes


def test_gc_keeps_versions_within_retention_period(corpus):
    for name in ("aaa-close", "bbb-fair", "ccc-loose"):
        corpus.remove(name)
    assert corpus.gc().files == 0
    with closing(sqlite3.connect(corpus.root / "manifest.sqlite")) as database, database:
        for version, age_days in enumerate([90, 31, 29], start=1):
            time = (datetime.now(UTC) - timedelta(days=age_days)).isoformat()
            database.execute("update version set time = ? where number = ?", [time, version])
    preview = corpus.gc(dry_run=True)
    assert (preview.version_numbers, preview.files) == ([1], 1)
    assert all(version.readable for version in corpus.log())
    assert (corpus.root / preview.paths[0]).exists()
    assert corpus.gc() == preview
    assert not (corpus.root / preview.paths[0]).exists()


def test_dictionary_import_accepts_revision_and_rejects_name_collision(corpus):
    def import_words(content, language="tgt"):
        Path("words.csv").write_text(content)
        return corpus.import_dictionary("words.csv", language=language)

    import_words("word,aaa\nka,ki\nko,ku\n")
    assert import_words("word,aaa\nka,ki\nko,ke\nma,mi\n").rows == 3
    for content, language in [("word,aaa\nta,ti\n", "tgt"), ("word,aaa\nka,ki\nko,ke\n", "bbb")]:
        with pytest.raises(InputError, match="name words is taken"):
            import_words(content, language)


def test_run_name_collision_rejects_different_target_or_kind(corpus):
    path = write_tsv("system.tsv", {"MRK 1:1": "Ka."})
    corpus.import_hypotheses(path, target="tgt-new", run="first", seed="LUK")
    with pytest.raises(InputError, match="taken by the `import` run of tgt-new"):
        corpus.import_hypotheses(path, target="aaa-close", run="first", seed="LUK")
    with pytest.raises(InputError, match="name first is taken"):
        corpus.draft("tgt-new", seed="LUK", passages="MRK", run="first")
