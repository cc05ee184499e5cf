"""`decision_history`: each change to a name's decisions, appended by the commit that makes it."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from sqlmodel import Session

from verseweave.catalog import files
from verseweave.catalog.history_segments import append_rows
from verseweave.catalog.manifest import Entry
from verseweave.errors import CatalogError
from verseweave.schemas.manifest import VersionRow
from verseweave.schemas.relations import Kind


def record_decision_history(
    root: Path,
    session: Session,
    version: int,
    old_entries: Iterable[Entry],
    new_entries: Iterable[Entry],
) -> None:
    """Append a row for each name that `version` changes. The caller holds the write lock."""
    old_by_edition, new_by_edition = (
        {entry.name: entry for entry in entries if entry.kind == Kind.DECISIONS}
        for entries in (old_entries, new_entries)
    )
    for edition in sorted(old_by_edition.keys() | new_by_edition.keys()):
        old_forms = _read_forms(root, old_by_edition.get(edition))
        new_forms = _read_forms(root, new_by_edition.get(edition))
        commit = session.get_one(VersionRow, version)
        rows = [
            {"edition": edition, "name": name, **new_forms[name]}
            | {f"previous_{status}": forms for status, forms in old_forms[name].items()}
            | {"author": commit.author, "time": commit.time, "version": version}
            for name in sorted(old_forms.keys() | new_forms.keys())
            if old_forms[name] != new_forms[name]
        ]
        if rows:
            append_rows(root, session, Kind.DECISION_HISTORY, edition, rows, version)


def _read_forms(root: Path, entry: Entry | None) -> dict[str, dict[str, list[str]]]:
    """Map a name and a status to its forms, in order of preference. The default is no forms."""
    forms: dict[str, dict[str, list[str]]] = defaultdict(lambda: {"approved": [], "rejected": []})
    # A damaged file must not block the revert that replaces it.
    with suppress(CatalogError):
        if entry:
            for row in files.read_entry(root, entry).sort_by("preference").to_pylist():
                forms[row["name"]][row["status"]].append(row["form"])
    return forms
