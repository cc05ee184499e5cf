"""Fill one edition's cells in a CSV file. Every other cell keeps its bytes."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from verseweave.schemas.documents import Document, DocumentLayout
from verseweave.schemas.refs import compute_segment_key
from verseweave.schemas.relations import MACHINE
from verseweave.text.placeholders import describe_placeholder
from verseweave.text.spreadsheet import escape_formula, unescape_formula
from verseweave.writers.segments import FilledDocument, Segment, SegmentSelector, encode_document

_NEWLINE = re.compile(r"\r\n?|\n")


@dataclass
class _Row:
    """A record whose `raw_cells` keep their quotes. `newline` is empty at the end of a file."""

    line_number: int
    raw_cells: list[str]
    newline: str

    def get_cell(self, column: int) -> str:
        cell = self.raw_cells[column] if column < len(self.raw_cells) else ""
        return unescape_formula(cell[1:-1].replace('""', '"') if cell.startswith('"') else cell)

    def set_cell(self, column: int, text: str) -> None:
        self.raw_cells += [""] * (column + 1 - len(self.raw_cells))
        cell = escape_formula(text)
        # A spreadsheet may split at another delimiter, and would then evaluate the remainder.
        if self.raw_cells[column].startswith('"') or re.search('["\t;,|\r\n]', cell):
            cell = '"' + cell.replace('"', '""') + '"'
        self.raw_cells[column] = cell


def fill_csv(
    document: Document, layout: DocumentLayout, selector: SegmentSelector
) -> FilledDocument:
    """Fill the edition's empty cells and earlier drafts, and append the rows that it lacks."""
    rows = list(_parse_rows(document.content.decode(document.encoding or "utf-8"), layout))
    body_rows = [row for row in rows if row.line_number > layout.header_line]
    edition_rows = [row for row in body_rows if _is_edition_row(row, layout)]
    new_ids = dict(selector.missing_ids)
    if layout.edition_column is not None:
        # Each language has its own rows, so the document's ids may lack one for this edition.
        new_ids |= {_get_key(row, layout): row.get_cell(layout.id_column) for row in body_rows}
    for row in edition_rows:
        new_ids.pop(_get_key(row, layout), None)
    newline = rows[0].newline or "\n"
    for key, identifier in new_ids.items():
        if key in selector.candidates:
            rows[-1].newline = rows[-1].newline or newline
            rows.append(row := _Row(0, [""] * layout.width, newline))
            row.set_cell(layout.id_column, identifier)
            if layout.edition_column is not None:
                row.set_cell(layout.edition_column, layout.edition_value)
            edition_rows.append(row)
    old_segments = [
        selector.build_segment(_get_key(row, layout), _get_text(row, layout))
        for row in edition_rows
    ]
    new_segments = selector.select_segments(old_segments)
    for row, old_segment, segment in zip(edition_rows, old_segments, new_segments, strict=True):
        if segment.text != old_segment.text:
            if _has_split_text(row, layout):
                del row.raw_cells[layout.width :]
            row.set_cell(layout.text_column, segment.text)
        _mark_origin(row, layout, segment)
    text = "".join(layout.delimiter.join(row.raw_cells) + row.newline for row in rows)
    return FilledDocument(encode_document(document, text), new_segments)


def list_unmarked_drafts(
    content: bytes, document: Document, layout: DocumentLayout, segments: Sequence[Segment]
) -> list[str] | None:
    """Return the ids of the drafts in the filled `content`, or None if a column marks them."""
    if layout.origin_column is not None:
        return None
    draft_keys = {segment.key for segment in segments if segment.origin == MACHINE}
    return [
        " ".join(row.get_cell(layout.id_column).split())
        for row in _parse_rows(content.decode(document.encoding or "utf-8"), layout)
        if row.line_number > layout.header_line
        and _is_edition_row(row, layout)
        and _get_key(row, layout) in draft_keys
    ]


def _parse_rows(text: str, layout: DocumentLayout) -> Iterator[_Row]:
    """Split `text`, which ingest has accepted as CSV. Python's `csv` would discard the quoting."""
    delimiter = re.escape(layout.delimiter)
    pattern = re.compile(rf'("(?:[^"]|"")*+"|[^{delimiter}\r\n]*+)({delimiter}|\r\n?|\n|\Z)')
    line_number, cells = 1, []
    for match in pattern.finditer(text):
        cells.append(match[1])
        if match[2] != layout.delimiter and (match[2] or cells != [""]):
            yield _Row(line_number, cells, match[2])
            line_number += 1 + sum(len(_NEWLINE.findall(cell)) for cell in cells)
            cells = []


def _is_edition_row(row: _Row, layout: DocumentLayout) -> bool:
    return bool(row.get_cell(layout.id_column).strip()) and (
        layout.edition_column is None
        or row.get_cell(layout.edition_column).strip() == layout.edition_value
    )


def _get_key(row: _Row, layout: DocumentLayout) -> int:
    return compute_segment_key(" ".join(row.get_cell(layout.id_column).split()))


def _has_split_text(row: _Row, layout: DocumentLayout) -> bool:
    """Return whether the text is in the last column, and has delimiters that are not quoted."""
    extra_cells = map(row.get_cell, range(layout.width, len(row.raw_cells)))
    return layout.text_column == layout.width - 1 and any(map(str.strip, extra_cells))


def _get_text(row: _Row, layout: DocumentLayout) -> str:
    """Return the text as ingest reads it, for which a placeholder such as `#N/A` is empty."""
    end = len(row.raw_cells) if _has_split_text(row, layout) else layout.text_column + 1
    text = layout.delimiter.join(map(row.get_cell, range(layout.text_column, end)))
    return "" if describe_placeholder(text) else text


def _mark_origin(row: _Row, layout: DocumentLayout, segment: Segment) -> None:
    """Add or remove `machine:HEADER` in the origin column, which all languages share."""
    if layout.origin_column is None:
        return
    mark = f"{MACHINE}:{'-'.join(layout.label.split())}"
    words = row.get_cell(layout.origin_column).split()
    if (mark in words) != (is_draft := segment.origin == MACHINE):
        words = [word for word in words if word != mark] + [mark] * is_draft
        row.set_cell(layout.origin_column, " ".join(words))
