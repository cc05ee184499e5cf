"""Run a reader without a catalog, for tests that read many files."""

import io
from pathlib import PurePath

from verseweave.fileio.inputs import InputFile
from verseweave.ingest.normalise import normalise_verses
from verseweave.ingest.readers import READERS
from verseweave.schemas.refs import format_ref


def read_bytes(format, content, name="eng-a", collection=None):
    """Return each edition in `content` as a map from reference to text."""
    file = InputFile(PurePath(name), lambda: io.BytesIO(content), collection=collection)
    editions = []
    for rows in map(normalise_verses, READERS[format].read_editions(file)):
        verse_refs = map(format_ref, rows.keys.tolist(), rows.last_keys.tolist())
        refs = verse_refs if rows.ids is None else rows.ids.to_pylist()
        editions.append(dict(zip(refs, rows.texts.to_pylist(), strict=True)))
    return editions
