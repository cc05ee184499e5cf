"""`corpus languages import`: store language names, families and genera from a table."""

from pathlib import Path

from verseweave.catalog.snapshot import Snapshot
from verseweave.ingest.languages import read_languages, store_languages
from verseweave.runs.context import Context


def import_language_table(
    context: Context, snapshot: Snapshot, path: Path, *, encoding: str | None
) -> int:
    """Store the languages in `path`, and return their count."""
    languages = read_languages(path, encoding, context.progress.note)
    store_languages(snapshot, languages, path.name)
    return len(languages)
