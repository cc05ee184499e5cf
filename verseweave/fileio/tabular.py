"""Read small tables that have a header row, from delimited text or from a workbook's sheets."""

from collections.abc import Callable, Collection, Iterator

from verseweave.errors import InputError
from verseweave.fileio.cells import Cells, Row, describe_unused_columns
from verseweave.fileio.delimited import LayoutT, find_layout, split_cells
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.sheets import read_workbook_sheets


def read_tables_with_header(
    file: InputFile,
    find_header: Callable[[list[Row]], LayoutT | None],
    required_columns: str,
    report_sheet: Callable[[str, str], None] = lambda location, cause: None,
) -> Iterator[tuple[str, LayoutT, list[Row]]]:
    """Yield each table's location, the layout that `find_header` returns for it, and its rows.

    `required_columns` describes the header in error messages. `report_sheet` receives the location
    of each sheet that is not read, and the cause.
    """
    missing_header_error = InputError(f"{file}: needs a header row with {required_columns}.")
    if not file.is_workbook:
        text = file.read_text()
        if not (layout := find_layout(text, find_header)):
            raise missing_header_error
        yield str(file), layout[1], split_cells(text, layout[0], str(file)).to_rows()
        return
    sheets, hidden_titles = read_workbook_sheets(file)
    headers = {
        title: find_header(cells.get_first_rows()) for title, cells in sheets.items() if cells
    }
    if not any(headers.values()):
        raise missing_header_error
    for title in hidden_titles:
        report_sheet(f"{file}[{title}]", "this sheet is hidden, and was not read.")
    for title, header in headers.items():
        location = f"{file}[{title}]" if len(headers) > 1 else str(file)
        if header:
            yield location, header, sheets[title].to_rows()
        else:
            report_sheet(
                location, f"this sheet was not read: it has no header row with {required_columns}."
            )


def check_unused_columns(
    rows: list[Row], header_line: int, used_columns: Collection[int]
) -> str | None:
    """Return a warning that names the non-empty columns outside `used_columns`, or None."""
    header = next(cells for line, cells in rows if line == header_line)
    body = Cells.from_rows(row for row in rows if row[0] > header_line)
    first_lines = body.find_unused_columns(used_columns)
    return describe_unused_columns(header, first_lines) if first_lines else None
