"""Read the verses of a USFM book that is in memory, to verify or merge what is written."""

import io
from pathlib import PurePath

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.normalise import normalise_verses
from verseweave.ingest.readers.usfm import read_usfm
from verseweave.schemas.refs import get_book_code
from verseweave.schemas.verses import NO_SPANS, Spans
from verseweave.writers import usfm


def read_book_verses(text: str, book_key: int) -> tuple[Spans, list[str]]:
    """Return the native spans and the texts of the verses that ingest would read from `text`."""
    path = PurePath(f"{get_book_code(book_key)}.usfm")
    file = InputFile(
        path, lambda: io.BytesIO(text.encode()), encoding="utf-8", directory_lister=lambda _: {}
    )
    try:
        rows = normalise_verses(next(read_usfm(file)))
    except InputError:
        return NO_SPANS, []
    texts = [
        usfm.escape_markup(usfm.replace_invalid_characters(verse_text))
        for verse_text in rows.texts.to_pylist()
    ]
    return Spans(rows.keys, rows.last_keys), texts
