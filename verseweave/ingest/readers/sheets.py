"""Readers for tables of verses: delimited text, Parquet, JSON Lines and XLSX."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from verseweave.errors import InputError
from verseweave.fileio.cells import Cells
from verseweave.fileio.delimited import find_layout, split_cells
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.sheets import read_jsonl_cells, read_parquet_cells, read_workbook_sheets
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.segments import read_document
from verseweave.ingest.readers.table_layout import detect_layout
from verseweave.ingest.readers.tables import DEFAULT_LAYOUT, read_table


def is_delimited(file: InputFile, head_text: str) -> bool:
    if file.suffix in (".tsv", ".csv"):
        return True
    return file.suffix in (".txt", ".tab", "") and find_layout(head_text, detect_layout) is not None


def read_delimited(file: InputFile) -> Iterator[RawEdition]:
    text = file.read_text()
    default_delimiter = "," if file.suffix == ".csv" else "\t"
    delimiter, layout = find_layout(text, detect_layout) or (default_delimiter, DEFAULT_LAYOUT)
    raw_editions = list(
        read_table(file, split_cells(text, delimiter, str(file)), layout, delimiter)
    )
    if delimiter != "\t" and all(raw_edition.ids for raw_edition in raw_editions):
        keys = {key for raw_edition in raw_editions for key in raw_edition.keys}
        document = read_document(file, "csv", sorted(keys))
        for raw_edition in raw_editions:
            raw_edition.document = document
    return iter(raw_editions)


def is_parquet(file: InputFile, head_text: str) -> bool:
    return head_text.startswith("PAR1") or file.suffix == ".parquet"


def read_parquet(file: InputFile) -> Iterator[RawEdition]:
    cells, nested_names = read_parquet_cells(file)
    for raw_edition in _read_with_header(file, cells):
        if nested_names:
            raw_edition.warnings.append(
                f"{file}: nested columns not stored: {', '.join(nested_names)}."
            )
        yield raw_edition


def is_jsonl(file: InputFile, head_text: str) -> bool:
    if file.suffix == ".json":
        return head_text.startswith("{") and "}\n{" in head_text
    return file.suffix in (".jsonl", ".ndjson")


def read_jsonl(file: InputFile) -> Iterator[RawEdition]:
    return _read_with_header(file, read_jsonl_cells(file))


def _read_with_header(file: InputFile, cells: Cells) -> Iterator[RawEdition]:
    layout = detect_layout(cells.get_first_rows())
    if file.collection and not layout:  # sentence pairs often come without ids
        cells = Cells.from_rows(
            (line_number, [str(line_number or "id"), *row]) for line_number, row in cells.to_rows()
        )
        layout = detect_layout(cells.get_first_rows())
    if not layout:
        column_names = [name for _, header in cells.get_first_rows()[:1] for name in header]
        raise InputError(
            f"{file}: needs a column named ref, or book, chapter and verse, and one of text. "
            f"It has: {', '.join(column_names)[:200] or 'none'}."
        )
    return read_table(file, cells, replace(layout, has_header=True))


def is_xlsx(file: InputFile, head_text: str) -> bool:
    return file.is_workbook


def read_xlsx(file: InputFile) -> Iterator[RawEdition]:
    """Yield an edition part per sheet. If sheets share verses, each is a separate edition."""
    sheets, hidden_titles = read_workbook_sheets(file)
    layouts = {title: detect_layout(cells.get_first_rows()) for title, cells in sheets.items()}
    if not any(layouts.values()):
        layouts = {title: DEFAULT_LAYOUT for title, rows in sheets.items() if rows}
    has_several_tables = sum(map(bool, layouts.values())) > 1
    sheet_editions = [
        (title, raw_edition)
        for title, layout in layouts.items()
        if layout
        for raw_edition in read_table(
            file, sheets[title], layout, sheet=title if has_several_tables else None
        )
    ]
    if not sheet_editions:
        hidden_note = f" Hidden sheets are not read: {', '.join(hidden_titles)}."
        raise InputError(f"{file}: holds no verse." + hidden_note * bool(hidden_titles))
    has_overlap = any(
        first_edition.name == second_edition.name
        and not set(first_edition.keys).isdisjoint(second_edition.keys)
        for (_, first_edition), (_, second_edition) in combinations(sheet_editions, 2)
    )
    sheet_editions[0][1].warnings += [
        f"{file}: the sheet {title!r} has no references, and was skipped."
        for title, layout in layouts.items()
        if sheets[title] and not layout
    ]
    sheet_editions[0][1].warnings += [
        f"{file}: the sheet {title!r} is hidden, and was not read." for title in hidden_titles
    ]
    for title, raw_edition in sheet_editions:
        if has_overlap:
            raw_edition.name = f"{title.replace(',', '-').strip()}-{raw_edition.name or file.stem}"
        yield raw_edition
