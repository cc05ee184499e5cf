"""Dictionaries and sets of synthetic pairs, with the verses that they were made from."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.attributes import ResourceAttributes
from verseweave.schemas.names import check_name
from verseweave.schemas.records import Aid
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans

NO_RESOURCE = "none"


def store_resource(
    snapshot: Snapshot,
    kind: Kind,
    name: str,
    rows: Sequence[tuple],
    attributes: ResourceAttributes,
    inputs: Mapping[str, str | None],
) -> Aid:
    """Commit a dictionary or pair set called `name`, replacing an earlier revision of it.

    `rows` have every column of `kind` except the first, which is `name`.
    """
    if check_name("a dictionary or set", name) == NO_RESOURCE or any(
        character in name for character in ":*"
    ):
        raise InputError(f"{name!r} cannot name a dictionary or set. Avoid `none`, : and *.")
    columns = [[name] * len(rows), *map(list, zip(*rows, strict=True))]
    table = pa.table(columns, schema=get_arrow_schema(kind))
    with Change(snapshot) as change:
        entry = change.prepare_entry(kind, name, table, attributes.to_json(), inputs)
        if (old_entry := snapshot.entries_by_id.get(entry.id)) and not _is_update(
            snapshot, old_entry, entry, table
        ):
            raise InputError(
                f"The name {name} is taken by different "
                f"{describe_resource(old_entry).language} data, "
                f"{describe_resource(old_entry).origin}. Choose another with --name, or first run "
                f"`corpus remove {name}`."
            )
        change.put_entry(entry)
        change.commit(f"Store {name}: {attributes.origin}")
    return describe_resource(entry)


def _is_update(snapshot: Snapshot, old_entry: Entry, new_entry: Entry, table: pa.Table) -> bool:
    """Tell whether `new_entry`, whose rows are `table`, is a later revision of `old_entry`."""
    if describe_resource(old_entry).language != describe_resource(new_entry).language:
        return False
    if old_entry.inputs or old_entry.kind == Kind.PAIRS:  # derived data can be computed again
        return bool(new_entry.inputs) or new_entry.kind == Kind.PAIRS
    old_rows, new_rows = (
        set(zip(*rows_table.to_pydict().values(), strict=True))
        for rows_table in (snapshot.read_table(old_entry), table)
    )
    return not new_entry.inputs and 2 * len(old_rows & new_rows) >= len(old_rows)


def describe_resource(entry: Entry) -> Aid:
    attributes = ResourceAttributes.from_json(entry.attributes)
    return Aid(
        name=entry.name,
        rows=entry.row_count,
        language=attributes.language,
        from_languages=attributes.from_languages,
        origin=attributes.origin,
    )


def select_dictionaries(
    snapshot: Snapshot, target: str, names: Sequence[str] | None
) -> list[Entry]:
    """Return the dictionaries called `names`, or if None all those of the target's language."""
    language = snapshot.get_edition(target).language
    if names is None:
        dictionaries = snapshot.entries[Kind.DICTIONARY].values()
        return [entry for entry in dictionaries if describe_resource(entry).language == language]
    entries = [snapshot.get_entry(Kind.DICTIONARY, name) for name in names if name != NO_RESOURCE]
    for entry in entries:
        if describe_resource(entry).language != language:
            raise InputError(
                f"{entry.name} is a dictionary of "
                f"{describe_resource(entry).language}, not {language}."
            )
    return entries


def list_glosses(
    snapshot: Snapshot, entries: Sequence[Entry], language: str
) -> list[tuple[str, str]]:
    """List each gloss in `language` with its headword."""
    rows = (row for entry in entries for row in snapshot.read_table(entry).to_pylist())
    return [(row["gloss"], row["word"]) for row in rows if row["gloss_language"] == language]


def get_induction_spans(entry: Entry, edition: str) -> Spans:
    """Return the verses of `edition` that the resource `entry` was induced from."""
    key_ranges = (ResourceAttributes.from_json(entry.attributes).induced_from or {}).get(
        edition, []
    )
    return Spans(*np.array(key_ranges, np.int64).reshape(-1, 2).T)


def check_no_induction_overlap(
    entries: Sequence[Entry], edition: str, requested_spans: Spans
) -> None:
    """Raise `InputError` if one of `entries` was induced from `requested_spans` of `edition`."""
    for entry in entries:
        if overlap_count := requested_spans.mask_overlapping(
            get_induction_spans(entry, edition)
        ).sum():
            raise InputError(
                f"{entry.name} was induced from {overlap_count:,} of the requested verses of "
                f"{edition}. Leave it out, or choose other passages."
            )
