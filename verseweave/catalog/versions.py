"""Compare versions, revert to one, and remove entries."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import pyarrow as pa

from verseweave.catalog.manifest import Entry, read_versions
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError, InputError, build_unknown_error, format_list
from verseweave.progress import Progress
from verseweave.schemas.records import Difference
from verseweave.schemas.relations import (
    APPEND_ONLY_KINDS,
    EDITION_KINDS,
    RECOMPUTABLE_KINDS,
    RUN_KINDS,
    Kind,
)

_INTERNAL_KINDS = (
    *APPEND_ONLY_KINDS,
    *(Kind.AS_INGESTED, Kind.MERGE_BASE, Kind.REPAIRS, Kind.FILE_EDITS, Kind.INGEST_NOTES),
    Kind.RENDERING_INDEX,
    Kind.DOCUMENTS,
)


def diff_snapshots(
    old_snapshot: Snapshot, new_snapshot: Snapshot, edition: str | None
) -> Iterator[Difference]:
    """List the entries that differ and, for an edition that both have, the verses."""
    ids = sorted(old_snapshot.entries_by_id.keys() | new_snapshot.entries_by_id.keys())
    if edition:
        (new_snapshot if edition in new_snapshot.editions else old_snapshot).get_edition(edition)
        ids = [f"{Kind.EDITION}/{edition}"]
    for old_entry, new_entry in (
        (old_snapshot.entries_by_id.get(entry_id), new_snapshot.entries_by_id.get(entry_id))
        for entry_id in ids
    ):
        entry = new_entry or old_entry
        if old_entry == new_entry or entry is None or entry.kind in _INTERNAL_KINDS:
            continue
        if old_entry and new_entry and entry.kind == Kind.EDITION:
            yield from _diff_attributes(old_entry, new_entry)
            yield from _diff_verses(
                entry.name, old_snapshot.read_table(old_entry), new_snapshot.read_table(new_entry)
            )
        else:
            yield Difference(entry.kind.value, entry.name, _classify_change(old_entry, new_entry))


def _classify_change(old_value: object, new_value: object) -> str:
    return "added" if old_value is None else "removed" if new_value is None else "changed"


def _diff_attributes(old_entry: Entry, new_entry: Entry) -> Iterator[Difference]:
    for attribute, new_value in new_entry.attributes.items():
        if (old_value := old_entry.attributes.get(attribute)) != new_value:
            change = f"changed {attribute}"
            yield Difference(
                new_entry.kind.value,
                new_entry.name,
                change,
                None,
                old_value and str(old_value),
                new_value and str(new_value),
            )


def _index_texts(table: pa.Table) -> dict[tuple[int, int, str], str]:
    columns = table.select(["key", "last_key", "ref", "text"]).to_pydict()
    verse_ids = zip(columns["key"], columns["last_key"], columns["ref"], strict=True)
    return dict(zip(verse_ids, columns["text"], strict=True))


def _diff_verses(edition: str, old_table: pa.Table, new_table: pa.Table) -> Iterator[Difference]:
    old_texts, new_texts = _index_texts(old_table), _index_texts(new_table)
    for verse_id in sorted(old_texts.keys() | new_texts.keys()):
        old_text, new_text = old_texts.get(verse_id), new_texts.get(verse_id)
        if old_text != new_text:
            yield Difference(
                "verse",
                edition,
                _classify_change(old_text, new_text),
                verse_id[2],
                old_text,
                new_text,
            )


def describe_change(old_table: pa.Table, new_table: pa.Table) -> str:
    """Summarise how many verses were added, changed and removed between two edition tables."""
    counts = Counter(difference.change for difference in _diff_verses("", old_table, new_table))
    summary = ", ".join(f"{count:,} {change}" for change, count in sorted(counts.items()))
    return f"verses {summary}; see `corpus diff`" if counts else "the text is the same"


def revert_to_snapshot(latest_snapshot: Snapshot, target: Snapshot, progress: Progress) -> int:
    """Commit a version with the entries of `target`, and report what that undoes."""
    from verseweave.catalog.change import Change

    with Change(latest_snapshot) as change:
        change.drop_entries(lambda entry: entry.kind not in APPEND_ONLY_KINDS)
        for entry in target.entries_by_id.values():
            if entry.kind not in APPEND_ONLY_KINDS:
                change.put_entry(entry)
        version = change.commit(f"Revert to version {target.version}", is_revert=True)
    if version > latest_snapshot.version:
        for line in _describe_revert(latest_snapshot, target):
            progress.note(line)
    return version


def _describe_revert(latest_snapshot: Snapshot, target: Snapshot) -> Iterator[str]:
    for commit in read_versions(latest_snapshot.root):
        if target.version < commit.version <= latest_snapshot.version:
            yield f"Undid version {commit.version}, by {commit.author}: {commit.message}"
    for name, old_entry in latest_snapshot.entries[Kind.EDITION].items():
        new_entry = target.entries[Kind.EDITION].get(name)
        if new_entry is None:
            yield f"{name}: removed, with {old_entry.row_count:,} verses."
        elif new_entry.files != old_entry.files:
            with suppress(CatalogError):  # reverting is one remedy for a damaged file
                changes = _diff_verses(
                    name, latest_snapshot.read_table(old_entry), target.read_table(new_entry)
                )
                yield f"{name}: undid changes to {format_list([str(row.ref) for row in changes])}."
    yield (
        f"`corpus revert {latest_snapshot.version}` restores all of this. "
        "Replaced verses stay in `verse_history`."
    )


def belongs_to_run(entry: Entry, run: str) -> bool:
    """Tell whether `entry` is the run itself, or is stored with it."""
    return entry.kind in RUN_KINDS and entry.name.partition(",")[0] == run


def remove_entries(
    snapshot: Snapshot, editions: Sequence[str], runs: Sequence[str], stale: bool
) -> int:
    """Remove `editions` and `runs` in a new version. Results derived from them become stale."""
    from verseweave.catalog.change import Change

    if not (editions or runs or stale):
        raise InputError("Nothing to remove. Name an edition or a run, or give --stale.")
    removed_names = set(editions)
    names = [snapshot.get_entry(Kind.RUN, run).name for run in runs]
    with Change(snapshot) as change:
        change.drop_entries(
            lambda entry: (
                (name := entry.name.partition(",")[0]) in removed_names
                and entry.kind in _select_removed_kinds(snapshot, name)
            )
        )
        change.drop_entries(lambda entry: any(belongs_to_run(entry, run) for run in names))
        if stale:
            change.drop_entries(
                lambda entry: (
                    entry.kind in RECOMPUTABLE_KINDS and bool(snapshot.list_changed_inputs(entry))
                )
            )
        return change.commit(f"Remove {', '.join([*editions, *runs, *['stale results'] * stale])}")


def _select_removed_kinds(snapshot: Snapshot, name: str) -> tuple[Kind, ...]:
    """Return the kinds of entry to remove for `name`.

    An edition's history is retained until the name is removed a second time.
    """
    if name in snapshot.editions:
        return (*EDITION_KINDS, Kind.MERGE_BASE)
    if any(name in snapshot.entries[kind] for kind in (Kind.DICTIONARY, Kind.PAIRS)):
        return (Kind.DICTIONARY, Kind.PAIRS)
    return (Kind.HISTORY,)


def partition_names(snapshot: Snapshot, names: Sequence[str]) -> tuple[list[str], list[str]]:
    """Split `names` into data (editions, resources, histories) and runs. Data takes precedence."""
    kinds, runs = (Kind.EDITION, Kind.DICTIONARY, Kind.PAIRS), snapshot.entries[Kind.RUN]
    data_names = [name for kind in kinds for name in snapshot.entries[kind]]
    histories = (name.partition(",")[0] for name in snapshot.entries[Kind.HISTORY])
    data_names += [name for name in histories if name not in runs]
    for name in names:
        if name not in data_names and name not in runs:
            raise build_unknown_error("edition or run", name, [*data_names, *runs])
    return [name for name in names if name in data_names], [
        name for name in names if name not in data_names
    ]
