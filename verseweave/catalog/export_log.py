"""The log of exported drafts, from which an ingest recognises unedited and edited drafts."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.files import extract_spans
from verseweave.catalog.manifest import Entry
from verseweave.catalog.merge_bases import WrittenVerse, put_merge_base
from verseweave.catalog.propagation_log import (
    KEPT_PHRASES,
    format_log_name,
    read_kept_phrases,
    read_propagated_texts,
)
from verseweave.catalog.runs import COMBINED, RunRecord, read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CatalogError, CorpusError
from verseweave.schemas.arrow import get_arrow_schema
from verseweave.schemas.attributes import EditionAttributes
from verseweave.schemas.names import UNDETERMINED
from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT, get_document_ids
from verseweave.schemas.relations import EDITED, HUMAN, MACHINE, POST_EDITED, Kind
from verseweave.schemas.verses import Mask, Spans
from verseweave.text.normalise import normalise_text

# Another translation in the language agrees with a few drafts by chance, and a copy with many.
_MIN_COPY_RATIO, _MIN_COPY_VERSES = 0.3, 3


def record_files(
    snapshot: Snapshot, edition: str, verses_by_path: Mapping[Path, Sequence[WrittenVerse]]
) -> None:
    """Commit which verses of `edition` are about to be written to which file."""
    attributes = {"collection": snapshot.get_edition(edition).collection}
    drafts = [
        (key, last_key, text)
        for verses in verses_by_path.values()
        for text, origin, key, last_key in verses
        if origin == MACHINE
    ]

    def commit_records(latest_snapshot: Snapshot) -> None:
        with Change(latest_snapshot) as change:
            if drafts:
                _put_drafts(latest_snapshot, change, edition, drafts, attributes)
            for path, verses in verses_by_path.items():
                put_merge_base(latest_snapshot, change, edition, path, verses)
            change.commit(f"Write drafts of {edition}")

    retry_on_conflict(snapshot, commit_records)


def record_drafts(snapshot: Snapshot, edition: str, verses: Sequence[WrittenVerse]) -> None:
    """Commit the drafts among `verses` to the log, without recording a merge base."""
    attributes = {"collection": snapshot.get_edition(edition).collection}
    drafts = [(key, last_key, text) for text, origin, key, last_key in verses if origin == MACHINE]

    def commit_drafts(latest_snapshot: Snapshot) -> None:
        with Change(latest_snapshot) as change:
            _put_drafts(latest_snapshot, change, edition, drafts, attributes)
            change.commit(f"Log drafts of {edition}", refresh=False)

    if drafts:
        retry_on_conflict(snapshot, commit_drafts)


def record_project_base(
    snapshot: Snapshot, edition: str, directory: Path, verses: Sequence[WrittenVerse]
) -> None:
    """Commit that the project in `directory` has `verses`, which `record_drafts` has logged."""

    def commit_base(latest_snapshot: Snapshot) -> None:
        with Change(latest_snapshot) as change:
            put_merge_base(latest_snapshot, change, edition, directory, verses, is_project=True)
            change.commit(f"Write drafts of {edition}")

    retry_on_conflict(snapshot, commit_base)


def record_run_output(snapshot: Snapshot, change: Change, run: RunRecord, path: Path) -> None:
    """Record the drafts that a run writes to its `--out` file at `path`.

    That file is often only scored, so the record has its own name, and applies to a later input
    only if that input repeats the drafts (see `_is_copy`).
    """
    target, human_texts = (
        snapshot.get_edition(run.target),
        set(snapshot.read_verses(run.target, run.drafted_spans).texts),
    )
    texts = (normalise_text(hypothesis.text) for hypothesis in run.hypotheses)
    rows = list(
        zip(
            run.drafted_spans.keys.tolist(),
            run.drafted_spans.last_keys.tolist(),
            texts,
            strict=True,
        )
    )
    if drafts := [row for row in rows if row[2] not in human_texts]:
        attributes = {"collection": target.collection, "language": target.language}
        _put_drafts(snapshot, change, f"{run.target}, {run.name}", drafts, attributes)
    verses = ((text, MACHINE, key, last_key) for key, last_key, text in rows)
    put_merge_base(snapshot, change, run.target, path, verses)


def put_propagated_drafts(
    snapshot: Snapshot,
    change: Change,
    edition: str,
    drafts: Sequence[tuple[int, int, str]],
    kept_phrases: Mapping[int, Sequence[str]],
) -> None:
    """Log `drafts`, as (key, last key, text), and by key the phrases of deselected verses."""
    phrases_by_key, target = read_kept_phrases(snapshot, edition), snapshot.get_edition(edition)
    for key, phrases in kept_phrases.items():
        phrases_by_key[key] = sorted({*phrases_by_key.get(key, ()), *phrases})
    attributes = {
        "collection": target.collection,
        "language": target.language,
        KEPT_PHRASES: {str(key): phrases for key, phrases in phrases_by_key.items()},
    }
    _put_drafts(snapshot, change, format_log_name(edition), drafts, attributes)


def _put_drafts(
    snapshot: Snapshot,
    change: Change,
    name: str,
    drafts: Sequence[tuple[int, int, str]],
    attributes: Mapping[str, object],
) -> None:
    """Add `drafts`, as (key, last key, text), to the `Kind.WRITTEN` entry called `name`."""
    rows = set(drafts)
    if old_entry := snapshot.entries[Kind.WRITTEN].get(name):
        rows.update(_list_rows(snapshot.read_table(old_entry), "key", "last_key", "text"))
    columns = dict(zip(["key", "last_key", "text"], zip(*sorted(rows), strict=True), strict=True))
    table = pa.table(columns, get_arrow_schema(Kind.WRITTEN))
    change.put_entry(change.prepare_entry(Kind.WRITTEN, name, table, attributes))


def mask_human_overrides(snapshot: Snapshot, run: str, target_table: pa.Table) -> Mask:
    """Mask the rows of `target_table` that take precedence over the drafts of `run`.

    These are all but the machine verses, except the run's test references: the human verses
    outside its seed that existed when it was made.
    """
    attributes, origins = snapshot.get_run_attributes(run), np.array(target_table["origin"])
    if attributes.shared_settings.seed == "all":
        return origins != MACHINE
    spans, run_snapshot = extract_spans(target_table), snapshot
    with suppress(CorpusError):  # that version may have been collected
        run_snapshot = Snapshot.open(snapshot.root, attributes.catalog_version)
    is_test = spans.mask_overlapping(run_snapshot.read_spans(attributes.target))
    is_test &= ~spans.mask_overlapping(read_run_spans(snapshot, run)[0])
    return (origins != MACHINE) & ~((origins == HUMAN) & is_test)


def assign_origins(
    snapshot: Snapshot,
    edition: str,
    attributes: EditionAttributes,
    new_table: pa.Table,
    earlier_tables: Sequence[pa.Table | None],
    history_origins: Mapping[tuple[int, str], str],
) -> pa.Table:
    """Return `new_table` with its `origin` column set.

    A verse whose key and text are in one of `earlier_tables` keeps its origin from there. A changed
    draft is `edited`, and a changed `post-edited` verse stays so. `history_origins` maps the key
    and text of each row of `verse_history` to its origin. `attributes` are those of the edition
    being ingested.
    """
    records = _list_export_records(snapshot, attributes.language) | _list_run_drafts(
        snapshot, edition
    )
    old_tables = [table for table in earlier_tables if table is not None]
    if not (records or history_origins) and all(
        pc.all(pc.equal(table["origin"], HUMAN)).as_py() for table in old_tables
    ):
        return new_table
    spans, texts = extract_spans(new_table), new_table["text"].to_pylist()
    was_human, was_post_edited, was_draft = (
        spans.mask_overlapping(
            Spans.union(
                extract_spans(table.filter(pc.is_in(table["origin"], pa.array(old_origins))))
                for table in old_tables
            )
        )
        for old_origins in ([HUMAN], [POST_EDITED], [POST_EDITED, EDITED, MACHINE])
    )
    origins = np.where(was_draft, EDITED, HUMAN).astype(object)
    for name, entry in records.items():
        exported_drafts = _read_drafts(snapshot, entry, old_tables)
        is_draft_text = _mask_shared_texts(new_table, exported_drafts)
        if name != edition and not is_draft_text.any():
            continue
        was_exported = spans.mask_overlapping(Spans.union([extract_spans(exported_drafts)]))
        was_exported &= (
            entry.attributes.get("collection", attributes.collection) == attributes.collection
        )
        if was_exported.any():
            # Match by book, not by key: the numbering of a re-ingested file may be misinferred.
            drafts = {
                (get_document_ids(key), text)
                for key, text in _list_rows(exported_drafts, "key", "text")
            }
            document_ids = get_document_ids(spans.keys).tolist()
            is_draft_text = np.array(
                [verse in drafts for verse in zip(document_ids, texts, strict=True)]
            )
        is_new = np.ones(len(new_table), bool)
        if name != edition and (
            edition_entry := snapshot.entries[Kind.EDITION].get(name.partition(",")[0])
        ):
            with suppress(CatalogError):  # this ingest may be replacing a damaged file
                is_new = is_draft_text | ~_mask_shared_texts(
                    new_table, snapshot.read_table(edition_entry, ["text"])
                )
        if (
            name == edition
            or (is_draft_text & was_draft).any()
            or _is_copy(spans, is_draft_text, is_new)
        ):
            origins[was_exported & is_new & (origins == HUMAN)] = EDITED
            origins[is_draft_text] = MACHINE
    origins[was_human & (origins == EDITED)] = HUMAN
    origins[was_post_edited & (origins == EDITED)] = POST_EDITED
    earlier_origins = {
        row[:2]: row[2]
        for table in old_tables
        for row in _list_rows(table, "key", "text", "origin")
    }
    # A file keeps a propagated correction until the next write, even if it was undone meanwhile.
    earlier_origins |= dict.fromkeys(_list_undone_propagations(snapshot, edition), MACHINE)
    verses = zip(spans.keys.tolist(), texts, strict=True)
    final_origins = [
        earlier_origins.get(verse)
        or _restore_origin(origin, history_origins.get(verse), is_checked)
        for verse, origin, is_checked in zip(verses, origins, was_post_edited.tolist(), strict=True)
    ]
    return new_table.set_column(
        new_table.column_names.index("origin"), "origin", pa.array(final_origins, pa.string())
    )


def _list_undone_propagations(snapshot: Snapshot, edition: str) -> set[tuple[int, str]]:
    """Return the key and text of each propagated correction whose verse is a draft again."""
    texts = read_propagated_texts(snapshot, edition)
    if not (texts and edition in snapshot.entries[Kind.EDITION]):
        return set()
    rows = snapshot.read_human_rows(edition, [], include_edited=True)
    human_keys = set(rows["key"].to_pylist())
    return {(key, text) for key, text in texts if key not in human_keys}


def _restore_origin(origin: str, history_origin: str | None, was_post_edited: bool) -> str:
    """Return the origin of a text that has `history_origin` in `verse_history`, if it is there."""
    if history_origin == POST_EDITED and (origin != MACHINE or was_post_edited):
        return POST_EDITED
    return EDITED if history_origin == EDITED and origin == HUMAN else origin


def read_known_drafts(
    snapshot: Snapshot, edition: str, language: str, spans: Spans
) -> dict[int, set[str]]:
    """Return, by key, the drafts of `spans` from which `assign_origins` recognises edited ones."""
    records = _list_export_records(snapshot, language) | _list_run_drafts(snapshot, edition)
    drafts_by_key = defaultdict(set)
    for entry in records.values():
        table = snapshot.read_table(entry, ["key", "last_key", "text"])
        table = table.filter(extract_spans(table).mask_overlapping(spans))
        for key, text in _list_rows(table, "key", "text"):
            drafts_by_key[key].add(normalise_text(text))
    return drafts_by_key


def _list_export_records(snapshot: Snapshot, language: str) -> dict[str, Entry]:
    """Return the `Kind.WRITTEN` entries that may hold drafts in `language`.

    Each run may add an entry, so those of other languages are skipped without being read.
    """
    catalog_languages = {edition.language for edition in snapshot.editions.values()} - {
        UNDETERMINED
    }
    return {
        name: entry
        for name, entry in snapshot.entries[Kind.WRITTEN].items()
        if entry.attributes.get("language", language) == language
        or language not in catalog_languages
    }


def _list_run_drafts(snapshot: Snapshot, edition: str) -> dict[str, Entry]:
    """List the hypotheses of the edition's runs: SQL or a job directory copies them unrecorded."""
    hypotheses = snapshot.entries[Kind.HYPOTHESES]
    return {
        f"{edition}, {name}, {COMBINED}": entry
        for name in snapshot.entries[Kind.RUN]
        if snapshot.get_run_attributes(name).target == edition
        and (entry := hypotheses.get(f"{name}, {COMBINED}"))
    }


def _read_drafts(snapshot: Snapshot, entry: Entry, earlier_tables: Sequence[pa.Table]) -> pa.Table:
    """Read an export record or a run's hypotheses.

    Hypotheses that equal a human verse of `earlier_tables` are omitted.
    """
    table = snapshot.read_table(entry, ["key", "last_key", "text"])
    for verses in earlier_tables if entry.kind == Kind.HYPOTHESES else ():
        table = table.filter(
            ~_mask_shared_texts(table, verses.filter(pc.not_equal(verses["origin"], MACHINE)))
        )
    return table


def _mask_shared_texts(table: pa.Table, other: pa.Table) -> Mask:
    """Mask the rows of `table` whose text occurs in `other`."""
    return np.array(pc.is_in(table["text"], other["text"].combine_chunks()))


def _is_copy(spans: Spans, is_draft_text: Mask, is_new: Mask) -> bool:
    """Tell whether enough of the `is_new` verses equal a draft, overall or in any chapter.

    One chapter is enough, since a team that has edited most of a draft leaves the last chapters
    unedited.
    """
    chapter_keys = spans.keys // CHAPTER * (spans.keys < FIRST_SEGMENT)
    _, chapter_indices = np.unique(chapter_keys, return_inverse=True)
    draft_counts, verse_counts = (
        np.bincount(chapter_indices, mask) for mask in (is_draft_text, is_new)
    )
    is_drafted = (draft_counts > _MIN_COPY_RATIO * verse_counts) & (
        draft_counts >= _MIN_COPY_VERSES
    )
    return bool(is_drafted.any() or draft_counts.sum() > _MIN_COPY_RATIO * verse_counts.sum())


def _list_rows(table: pa.Table, *columns: str) -> list[tuple]:
    return list(zip(*(table[name].to_pylist() for name in columns), strict=True))
