"""`corpus ratings export` and `import`: spreadsheets for human evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.output import OutputPath
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.fileio.cells import Row
from verseweave.fileio.delimited import find_column, normalise_header
from verseweave.fileio.inputs import check_encoding, make_file_input
from verseweave.fileio.tabular import check_unused_columns, read_tables_with_header
from verseweave.review import ratings
from verseweave.runs.context import Context
from verseweave.schemas.records import Rated
from verseweave.text.normalise import normalise_text
from verseweave.text.placeholders import describe_placeholder
from verseweave.text.spreadsheet import write_delimited, write_workbook

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".xlsx": ""}


@dataclass(frozen=True, kw_only=True)
class RatingExportRequest:
    """The arguments of `Corpus.export_ratings`."""

    run_names: Sequence[str]
    output_path: OutputPath
    source: str | None
    sample_size: int
    random_seed: int


def export_ratings(snapshot: Snapshot, request: RatingExportRequest) -> int:
    """Write a blinded sample of the runs' hypotheses, and return its row count."""
    request.output_path.check_writable()
    path, runs = request.output_path.path, request.run_names
    if path.suffix.lower() not in _DELIMITERS:
        raise InputError(f"Cannot tell the format of {path}. End it in .xlsx, .csv or .tsv.")
    sample = ratings.sample_drafts(
        snapshot, runs, request.source, request.sample_size, request.random_seed
    )
    numbering = EditionNumbering(snapshot, snapshot.get_run_attributes(runs[0]).target)
    rows = [(item, numbering.format_native_ref(ref), *cells) for item, ref, *cells in sample]
    with request.output_path.write_file() as temporary_path:
        if delimiter := _DELIMITERS[path.suffix.lower()]:
            write_delimited(temporary_path, [ratings.HEADER, *rows], delimiter)
        else:
            write_workbook(temporary_path, [ratings.HEADER, *rows], "ratings", {"C": 60, "D": 60})
    return len(rows)


def _find_header(rows: list[Row]) -> tuple[int, list[int | None]] | None:
    """Return the header's line number, and the column indices of item, questions and rater."""
    for line_number, cells in rows:
        names = map(normalise_header, ("item", *ratings.QUESTIONS, "rater"))
        column_indices = [find_column(cells, [name]) for name in names]
        if None not in column_indices[:-1]:
            return line_number, column_indices
    return None


def import_ratings(
    context: Context, snapshot: Snapshot, path: Path, *, rater: str | None, encoding: str | None
) -> list[Rated]:
    """Store the answers in `path`, and return the summary of each run that they rate."""
    check_encoding(encoding)
    answers, blank_count = [], 0
    required_columns = f"the columns item, {', '.join(ratings.QUESTIONS)}"
    report_note = context.progress.note
    tables = read_tables_with_header(
        make_file_input(path, encoding),
        _find_header,
        required_columns,
        lambda location, cause: report_note(f"{location}: {cause}"),
    )
    for location, (header_line, columns), rows in tables:
        header = dict(rows)[header_line]
        exported_columns = [
            find_column(header, [normalise_header(name)]) for name in ratings.HEADER
        ]
        used_columns = [column for column in exported_columns if column is not None]
        if message := check_unused_columns(rows, header_line, used_columns):
            report_note(f"{location}: {message}")
        for line_number, cells in (row for row in rows if row[0] > header_line):
            item, *responses, row_rater = (
                "" if column is None else "".join(cells[column : column + 1]).strip()
                for column in columns
            )
            if cause := describe_placeholder(row_rater):
                report_note(f"{location}:{line_number}: the rater is not stored: {cause}.")
                row_rater = ""
            if any(responses):
                rater_name = normalise_text(row_rater or rater or "")
                answers.append(
                    ratings.Answer(f"{location}:{line_number}", item.lower(), responses, rater_name)
                )
            blank_count += not any(responses)
    if not answers:
        raise InputError(f"{path}: no row has been rated. Answer each question with yes or no.")
    runs = ratings.store_ratings(snapshot, answers, f"Import ratings from {path.name}")
    if blank_count:
        context.progress.note(f"{blank_count:,} rows are not rated yet.")
    return ratings.summarise_ratings(Snapshot.open(snapshot.root), runs)
