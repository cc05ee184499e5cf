"""Convert a table's rows to editions: one per text column, or per value of the edition column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.errors import InputError
from verseweave.fileio.cells import Cells, describe_unused_columns
from verseweave.fileio.delimited import describe_open_quote, find_column
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.memory_tables import TableInput
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.book_numbers import resolve_book_numbers
from verseweave.ingest.readers.table_layout import (
    TableLayout,
    find_text_candidates,
    is_reference,
    parse_reference_cells,
    select_text_column,
)
from verseweave.schemas.documents import DocumentLayout
from verseweave.schemas.names import BIBLE, parse_language_prefix
from verseweave.schemas.refs import CHAPTER
from verseweave.text.placeholders import MAX_PLACEHOLDER_BYTES, WORD_CHARACTER, describe_placeholder

DEFAULT_LAYOUT = TableLayout(header_line=0, reference_columns=(0,), text_columns={1: ""}, width=2)
"""Reference, then text. Used when no layout is detected, so that errors are reported by line."""

_MAX_EDITIONS = 2000


@dataclass(frozen=True, kw_only=True)
class _TableBody:
    """The rows below the header. `delimiter` is None unless the table is delimited text.

    `location` is the file, and the sheet if there are several. `book_codes` maps each book number
    in the table to its USFM code.
    """

    file: InputFile
    location: str
    layout: TableLayout
    delimiter: str | None
    cells: Cells
    book_codes: dict[str, str] = field(default_factory=dict)

    def get_column_values(self, column: int) -> list[str]:
        return self.cells.get_column(column).to_pylist()


def read_table(
    file: InputFile,
    cells: Cells,
    layout: TableLayout,
    delimiter: str | None = None,
    sheet: str | None = None,
) -> Iterator[RawEdition]:
    first_body_row = int(np.searchsorted(cells.line_numbers, layout.header_line, side="right"))
    location = f"{file}[{sheet}]" if sheet else str(file)
    body = _TableBody(
        file=file,
        location=location,
        layout=layout,
        delimiter=delimiter,
        cells=cells.slice_rows(first_body_row),
    )
    try:
        body = _resolve_columns(body)
    except InputError as error:
        raise InputError(f"{location}: {error}") from None
    layout = body.layout
    used_columns = {*layout.reference_columns, *layout.text_columns}
    if layout.last_verse_column is not None:
        used_columns.add(layout.last_verse_column)
    requires_name = isinstance(file, TableInput) and file.requires_name
    if layout.edition_column is None or (
        not requires_name and len(body.cells.get_column(layout.edition_column).unique()) < 2
    ):
        editions = _split_editions_by_column(body)
    else:
        editions = _split_editions_by_row(body, layout.edition_column)
        used_columns.add(layout.edition_column)
    title_rows = [] if layout.has_header else cells.slice_rows(0, first_body_row).to_rows()
    messages = [
        f"{location}:{line_number}: read as a title, not a verse: {' '.join(title)[:60].strip()!r}."
        for line_number, title in title_rows
    ]
    # `_read_text_column` handles cells beyond `layout.width`: it joins or rejects them.
    unused_columns = {
        column: line_number
        for column, line_number in body.cells.find_unused_columns(used_columns).items()
        if column < layout.width
    }
    if unused_columns:
        hint = " If one is the text, select it with --text-column." * (not file.text_column)
        messages.append(
            f"{location}: {describe_unused_columns(layout.header, unused_columns)}"
            + hint * bool(layout.header)
        )
    for raw_edition in editions:
        if requires_name and not raw_edition.name:
            _name_after_text_column(raw_edition, body)
        raw_edition.warnings[:0] = messages
        yield raw_edition


def _name_after_text_column(raw_edition: RawEdition, body: _TableBody) -> None:
    """Name `raw_edition` after the only text column, if its header begins with a language code."""
    (header,) = body.layout.text_columns.values()
    if not parse_language_prefix(header, is_code_expected=True):
        raise InputError(f"{body.file}: names no edition. Pass edition=, or add an edition column.")
    _set_edition_name(raw_edition, body.file, header)


def _resolve_columns(body: _TableBody) -> _TableBody:
    """Apply `--text-column` and `--book-numbering`. Raise `InputError` if one is required."""
    layout = body.layout
    if body.file.text_column:
        layout = select_text_column(layout, body.file.text_column)
    elif layout.has_header:
        for column in find_text_candidates(layout):
            if _contains_prose(body.cells.get_column(column)):
                names = " and ".join(
                    map(repr, [*layout.text_columns.values(), layout.header[column]])
                )
                raise InputError(
                    f"the columns {names} both hold text. Select one with --text-column, or "
                    "name each after its edition, as in eng-web."
                )
    book_codes = {}
    if len(layout.reference_columns) == 3:
        columns = [body.get_column_values(column) for column in layout.reference_columns]
        book_codes = resolve_book_numbers(columns, body.file.book_numbering)
    return replace(body, layout=layout, book_codes=book_codes)


def _contains_prose(cells: pa.Array) -> bool:
    """Return whether a column has text, and not one repeated label such as `KJV`."""
    values = [value for value in map(str.strip, cells.unique().to_pylist()) if value]
    return len(values) > 1 or (len(values) == 1 and len(cells) == 1 and " " in values[0])


def _split_editions_by_column(body: _TableBody) -> Iterator[RawEdition]:
    references, text_columns = _read_references(body), body.layout.text_columns
    if len(set(text_columns.values())) < len(text_columns):
        raise InputError(f"{body.location}:{body.layout.header_line}: two columns have one name.")
    for column, header in text_columns.items():
        raw_edition = replace(
            references, warnings=[], document_layout=_build_document_layout(body, column)
        )
        cells = _read_text_column(body, column, raw_edition)
        _check_open_quotes(body, cells)
        raw_edition.texts = _clear_placeholders(body, cells, raw_edition)
        if len(text_columns) == 1:
            yield raw_edition
        elif pc.any(pc.match_substring_regex(cells, r"\S")).as_py():
            yield _set_edition_name(raw_edition, body.file, header)


def _build_document_layout(body: _TableBody, text_column: int) -> DocumentLayout:
    layout = body.layout
    origin_column = find_column(layout.header, ["origin"])
    return DocumentLayout(
        label=layout.text_columns[text_column],
        delimiter=body.delimiter or ",",
        header_line=layout.header_line,
        width=layout.width,
        id_column=layout.reference_columns[0],
        text_column=text_column,
        origin_column=None if origin_column in layout.text_columns else origin_column,
    )


def _check_open_quotes(body: _TableBody, texts: pa.Array) -> None:
    """Raise `InputError` if a quoted cell spans a line that is itself a row with a reference."""
    # Searching the whole buffer is much faster than searching each cell.
    if not body.delimiter or b"\n" not in bytes(texts.buffers()[2] or b""):
        return
    for row in pc.indices_nonzero(pc.match_substring(texts, "\n")).to_pylist():
        continuation = texts[row].as_py().split("\n")[1:]
        for cells in (line_number.split(body.delimiter) for line_number in continuation):
            is_whole_row = len(cells) > max(1, *body.layout.reference_columns)
            if is_whole_row and is_reference(
                *(cells[column] for column in body.layout.reference_columns)
            ):
                line_number = int(body.cells.line_numbers[row])
                cause = describe_open_quote(line_number + len(continuation))
                raise InputError(f"{body.location}:{line_number}: {cause}")


def _clear_placeholders(body: _TableBody, texts: pa.Array, raw_edition: RawEdition) -> pa.Array:
    """Clear and report cells such as `#N/A`. `normalise_verses` reports those with no letter."""
    lengths = pc.binary_length(texts).to_numpy()
    short_rows = np.flatnonzero((lengths > 0) & (lengths <= MAX_PLACEHOLDER_BYTES))
    is_placeholder = np.zeros(len(texts), bool)
    for row, text in zip(short_rows.tolist(), texts.take(short_rows).to_pylist(), strict=True):
        if (cause := describe_placeholder(text)) and WORD_CHARACTER.search(text):
            is_placeholder[row] = True
            raw_edition.warnings.append(
                f"{body.location}:{raw_edition.line_numbers[row]}: "
                f"{raw_edition.get_ref(row)} is not stored: {cause}."
            )
    return pc.if_else(is_placeholder, "", texts) if is_placeholder.any() else texts


def _split_editions_by_row(body: _TableBody, column: int) -> Iterator[RawEdition]:
    rows_by_edition: dict[str, list[int]] = {}
    for row, name in enumerate(body.get_column_values(column)):
        rows_by_edition.setdefault(name.strip(), []).append(row)
    if len(rows_by_edition) > _MAX_EDITIONS:
        raise InputError(f"{body.file}: names more than the limit of {_MAX_EDITIONS:,} editions.")
    if "" in rows_by_edition:
        line_number = body.cells.line_numbers[rows_by_edition[""][0]]
        raise InputError(f"{body.file}:{line_number}: names no edition or language.")
    for name, rows in rows_by_edition.items():
        for raw_edition in _split_editions_by_column(
            replace(body, cells=body.cells.take_rows(np.array(rows)))
        ):
            raw_edition.document_layout = replace(
                raw_edition.document_layout, edition_column=column, edition_value=name
            )
            yield _set_edition_name(
                raw_edition, body.file, f"{name} {raw_edition.name}" if raw_edition.name else name
            )


def _set_edition_name(raw_edition: RawEdition, file: InputFile, label: str) -> RawEdition:
    """Name `raw_edition` after `label`. A bare language such as `eng` gets the file's stem too."""
    label = "-".join(label.replace(",", " ").split())
    raw_edition.language = parse_language_prefix(label, is_code_expected=True)
    is_complete_name = raw_edition.language and re.search(r"[-_]\w{3}|[-_][a-z\d]", label)
    raw_edition.name = label if is_complete_name or not file.stem else f"{label}-{file.stem}"
    return raw_edition


def _read_references(body: _TableBody) -> RawEdition:
    raw_edition = RawEdition(str(body.file), line_numbers=body.cells.line_numbers.tolist())
    columns = [body.get_column_values(column) for column in body.layout.reference_columns]
    if _has_segment_ids(body.file, columns):
        raw_edition = RawEdition(str(body.file))
        for line_number, identifier in zip(
            body.cells.line_numbers.tolist(), columns[0], strict=True
        ):
            raw_edition.add_segment(" ".join(identifier.split()), "", line_number)
            if not raw_edition.ids[-1]:
                raw_edition.add_error(line_number, "has no id.")
        return raw_edition
    if body.book_codes:
        columns[0] = [body.book_codes.get(cell, cell) for cell in columns[0]]
    try:
        spans = list(map(parse_reference_cells, *columns))
    except InputError:
        _report_invalid_references(body, columns, raw_edition)
        raise
    raw_edition.keys, raw_edition.last_keys = (
        [span[0] for span in spans],
        [span[1] for span in spans],
    )
    for row in np.flatnonzero(np.diff(raw_edition.keys) == 0).tolist():
        raw_edition.record_label(columns[-1][row + 1].strip(), *spans[row + 1])
    if body.layout.last_verse_column is not None:
        for row, cell in enumerate(body.get_column_values(body.layout.last_verse_column)):
            if cell.isdecimal() and len(cell) <= 3:
                declared_last_key = raw_edition.keys[row] // CHAPTER * CHAPTER + int(cell)
                raw_edition.last_keys[row] = max(raw_edition.last_keys[row], declared_last_key)
    return raw_edition


def _has_segment_ids(file: InputFile, columns: list[list[str]]) -> bool:
    """Return whether `columns` has segment ids. Any collection may contain Scripture instead."""
    if file.collection in (None, BIBLE) or len(columns) > 1:
        return False
    sample = [cell for cell in columns[0][:50] if not cell.strip().isdecimal()]
    return 2 * sum(map(is_reference, sample)) <= len(sample)


def _report_invalid_references(
    body: _TableBody, columns: list[list[str]], raw_edition: RawEdition
) -> None:
    for line_number, width, *reference_cells in zip(
        raw_edition.line_numbers, body.cells.get_row_widths(), *columns, strict=True
    ):
        try:
            parse_reference_cells(*reference_cells)
        except InputError as error:
            cause = str(error)
            if width == 1 and body.delimiter:
                separator = "tab" if body.delimiter == "\t" else repr(body.delimiter)
                cause = f"no {separator} found. Put one between the reference and the text."
            elif line_number == raw_edition.line_numbers[0] and len(reference_cells) == 1:
                cause += " For a text that is not Scripture, name its --collection."
            raw_edition.add_error(line_number, cause)
    raw_edition.raise_errors()


def _read_text_column(body: _TableBody, column: int, raw_edition: RawEdition) -> pa.Array:
    width, widths = body.layout.width, body.cells.get_row_widths()
    overlong_rows = np.flatnonzero(widths > width)
    if not len(overlong_rows):
        return body.cells.get_column(column)
    # Spreadsheets save rows of equal width, so unequal widths imply a delimiter inside the text.
    has_literal_delimiter = body.delimiter and column == width - 1 and widths.min() < widths.max()
    texts = body.get_column_values(column)
    for row, (line_number, cells) in zip(
        overlong_rows, body.cells.take_rows(overlong_rows).to_rows(), strict=True
    ):
        if not any(map(str.strip, cells[width:])):
            continue
        if not has_literal_delimiter:
            raise InputError(
                f"{body.file}:{line_number}: has text in a column with no name. Add a header "
                "that names each column, or put quotes around text that contains the separator."
            )
        texts[row] = str(body.delimiter).join(cells[column:])
        if body.delimiter == "\t":
            raw_edition.add_warning(
                line_number, "has a second tab, which was read as a space in the text."
            )
    return pa.array(texts, pa.string())
