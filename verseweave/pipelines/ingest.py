"""Ingest either paths or one in-memory table, whichever the caller passed."""

import os
from collections.abc import Callable, Iterable, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.memory_tables import convert_to_table, is_arrow_table, make_table_input
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.pipeline import ingest_paths
from verseweave.progress import Progress
from verseweave.schemas.records import Ingested
from verseweave.workers import Workers

_HEADERS_BY_WIDTH = {2: ("ref", "text"), 4: ("book", "chapter", "verse", "text")}


def ingest_source(
    open_snapshot: Callable[[], Snapshot],
    source: Any,
    options: IngestOptions,
    workers: Workers,
    progress: Progress,
) -> list[Ingested]:
    """Ingest `source`: a path, an iterable of paths, a table or an iterable of rows."""
    paths, tables = _resolve_source(source, options)
    return ingest_paths(open_snapshot(), paths, options, workers, progress, tables)


def _resolve_source(source: Any, options: IngestOptions) -> tuple[list[Path], list[InputFile]]:
    """Return the paths and the tables in `source`. Its first item shows which it contains."""
    if isinstance(source, str | os.PathLike):
        return [Path(source)], []
    if isinstance(source, Iterable) and not (isinstance(source, Mapping) or is_arrow_table(source)):
        remaining_items = iter(source)
        first_items = list(islice(remaining_items, 1))
        source = chain(first_items, remaining_items)
        if all(isinstance(item, str | os.PathLike) for item in first_items):
            return list(map(_convert_path, source)), []
    if options.format or options.encoding:
        raise InputError("format and encoding apply to files, and not to a table or rows.")
    table = convert_to_table(source, _HEADERS_BY_WIDTH)
    file = make_table_input(table, requires_name=not options.edition, collection=options.collection)
    return [], [file]


def _convert_path(item: object) -> Path:
    if not isinstance(item, str | os.PathLike):
        raise InputError(f"Expected only paths or only rows, but got a path and {repr(item)[:60]}.")
    return Path(item)
