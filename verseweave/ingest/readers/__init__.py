"""The registry of input formats. Readers do not access the catalog, and report errors by line."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from verseweave.fileio.inputs import InputFile
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers import (
    aionian,
    beblia,
    burrito,
    ces,
    ebible_metadata,
    osis,
    pbc,
    segments,
    sheets,
    sword,
    tstudio,
    usfm,
    usfx,
    usx,
    vref,
    zefania,
)


@dataclass(frozen=True)
class Reader:
    """One input format. `matches_format` receives a file and the start of its text.

    With `has_book_files`, the files of one directory form one edition. With `get_group_key`, files
    that have the same key are read together, since they may share an edition.
    """

    matches_format: Callable[[InputFile, str], bool]
    read_editions: Callable[[InputFile], Iterable[RawEdition]]
    has_book_files: bool = False
    get_group_key: Callable[[InputFile], str] | None = None


# Format detection tries the readers in this order.
READERS = {
    "xlsx": Reader(sheets.is_xlsx, sheets.read_xlsx),
    "parquet": Reader(sheets.is_parquet, sheets.read_parquet),
    "usfm": Reader(usfm.is_usfm, usfm.read_usfm, has_book_files=True),
    "usx": Reader(usx.is_usx, usx.read_usx, has_book_files=True),
    "usj": Reader(usx.is_usj, usx.read_usj, has_book_files=True),
    "ces": Reader(ces.is_ces, ces.read_ces),
    "osis": Reader(osis.is_osis, osis.read_osis),
    "usfx": Reader(usfx.is_usfx, usfx.read_usfx),
    "zefania": Reader(zefania.is_zefania, zefania.read_zefania),
    "beblia": Reader(beblia.is_beblia, beblia.read_beblia),
    "noia": Reader(aionian.is_noia, aionian.read_noia),
    "tstudio": Reader(
        tstudio.is_tstudio, tstudio.read_tstudio, get_group_key=lambda file: "tstudio"
    ),
    "sword": Reader(sword.is_sword, sword.read_sword),
    "tmx": Reader(segments.is_tmx, segments.read_tmx),
    "po": Reader(segments.is_po, segments.read_po, get_group_key=lambda file: "po"),
    "jsonl": Reader(sheets.is_jsonl, sheets.read_jsonl),
    "pbc": Reader(pbc.is_pbc, pbc.read_pbc),
    "vref": Reader(vref.is_vref, vref.read_vref),
    "tsv": Reader(sheets.is_delimited, sheets.read_delimited),
    "csv": Reader(sheets.is_delimited, sheets.read_delimited),
    "moses": Reader(
        segments.is_moses, segments.read_moses, get_group_key=segments.get_moses_group_key
    ),
}

_METADATA_FILE_NAMES = frozenset(
    {"settings.xml", "metadata.xml", "custom.vrs", "versification.vrs"}
)


def is_auxiliary_file(file: InputFile) -> bool:
    """Return whether `file` is metadata or data that is read on behalf of another file."""
    return (
        file.name.lower() in _METADATA_FILE_NAMES
        or file.name.lower() == ebible_metadata.TABLE_NAME
        or file.suffix == ".ssf"
        or vref.is_reference_list(file)
        or sword.is_module_data(file)
        or tstudio.is_project_file(file)
        or burrito.is_support_file(file)
    )
