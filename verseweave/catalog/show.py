"""A passage in many editions, side by side."""

import glob
from collections.abc import Sequence
from contextlib import suppress

from verseweave.catalog.checksums import find_file_problem
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.passages import Passages, Range
from verseweave.schemas.records import ShownVerse
from verseweave.schemas.refs import FIRST_SEGMENT, format_ref
from verseweave.schemas.relations import Kind
from verseweave.workers import Workers, count_threads, map_parallel

_Row = tuple[int, int, str, str]
"""A verse's key, last key, reference and text. In Scripture the reference may be empty."""


def show_verses(
    snapshot: Snapshot, passages: str, editions: Sequence[str], workers: Workers
) -> list[ShownVerse]:
    """Return the verses in order, each in all the editions that have it."""
    selections = _parse_selections(snapshot, passages, editions or list(snapshot.editions))
    editions_by_range: dict[Range, list[str]] = {}
    for name, selection in selections.items():
        is_range = len(selection.ranges) == 1 and not _needs_all_keys(selection)
        if is_range and not snapshot.get_entry(Kind.EDITION, name).base:
            editions_by_range.setdefault(selection.ranges[0], []).append(name)
    rows_by_edition: dict[str, list[_Row]] = {}
    for key_range, names in editions_by_range.items():
        rows_by_edition |= _scan_range(snapshot, names, key_range, workers)
    names = [name for name in selections if name not in rows_by_edition]
    results = map_parallel(
        lambda name: _read_rows(snapshot, name, selections[name]), names, workers
    )
    rows_by_edition.update(zip(names, results, strict=True))
    keyed_verses = [
        (key, ShownVerse(ref if key >= FIRST_SEGMENT else format_ref(key, last_key), name, text))
        for name in selections
        for key, last_key, ref, text in rows_by_edition[name]
    ]
    if not keyed_verses:
        raise InputError(f"No verse of {passages!r} is in {', '.join(editions) or 'any edition'}.")
    return [verse for _, verse in sorted(keyed_verses, key=lambda row: row[0])]


def _parse_selections(
    snapshot: Snapshot, passages: str, editions: Sequence[str]
) -> dict[str, Passages]:
    """Parse `passages` for each of `editions` in which they are valid."""
    selections_by_collection: dict[str, Passages] = {}
    collections = {name: snapshot.get_edition(name).collection for name in editions}
    for collection, name in {value: name for name, value in collections.items()}.items():
        with suppress(InputError):  # a segment id is not a valid passage of a Scripture edition
            selections_by_collection[collection] = snapshot.parse_passages(
                name, passages, native_files=len(editions) == 1
            )
    if not selections_by_collection:
        Passages.parse(passages)
    return {
        name: selections_by_collection[collection]
        for name, collection in collections.items()
        if collection in selections_by_collection
    }


def _needs_all_keys(selection: Passages) -> bool:
    return selection.includes_rest or selection.random_count > 0


def _scan_range(
    snapshot: Snapshot, editions: Sequence[str], key_range: Range, workers: Workers
) -> dict[str, list[_Row]]:
    """Read `key_range` from `editions`, which have no overlay, in one DuckDB scan.

    DuckDB verifies no checksum, so an edition whose file is not intact is omitted, and so are all
    if the scan fails. `_read_rows` then reports the cause.
    """
    import duckdb

    from verseweave.catalog.views import connect_duckdb

    files = {name: str(snapshot.get_entry(Kind.EDITION, name).file) for name in editions}
    unique_files = list(dict.fromkeys(files.values()))
    problems = map_parallel(
        lambda file: find_file_problem(snapshot.root, file), unique_files, workers
    )
    with (
        suppress(OSError, duckdb.Error),
        connect_duckdb(threads=str(count_threads(workers))) as database,
    ):
        rows_by_file: dict[str, list[_Row]] = {
            file: [] for file, problem in zip(unique_files, problems, strict=True) if not problem
        }
        # A bound parameter would have DuckDB import NumPy.
        root = glob.escape(snapshot.root.as_posix()).replace("'", "''")
        paths = ", ".join(f"'{root}/{file}'" for file in rows_by_file)
        ref_column = "ref" if key_range[1] >= FIRST_SEGMENT else "''"
        row_lists = list(rows_by_file.values())
        for file_index, key, last_key, ref, text in database.sql(
            f"select file_index, key, last_key, {ref_column}, text "
            f"from read_parquet([{paths}], hive_partitioning = false) "
            f"where last_key >= {key_range[0]} and key <= {key_range[1]}"
        ).fetchall():
            row_lists[file_index].append((key, last_key, ref, text))
        return {name: rows_by_file[file] for name, file in files.items() if file in rows_by_file}
    return {}


def _read_rows(snapshot: Snapshot, edition: str, selection: Passages) -> list[_Row]:
    """Read any selection from one edition, with its overlay applied."""
    from verseweave.catalog.files import extract_spans
    from verseweave.schemas.verses import get_explicit_spans

    filter_spans = None if _needs_all_keys(selection) else get_explicit_spans(selection)
    entry = snapshot.get_entry(Kind.EDITION, edition)
    table = snapshot.read_table(entry, ["key", "last_key", "ref", "text"], filter_spans)
    columns = table.filter(extract_spans(table).mask_passages(selection)).to_pydict().values()
    return list(zip(*columns, strict=True))
