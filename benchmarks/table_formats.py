"""Time the ingest of a whole Bible as each kind of table or segment file, against a bare parser."""

import csv
import json
import tempfile
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl
import polib
import pyarrow as pa
import pyarrow.parquet as pq
from harness import create_parser, print_table, read_books
from ingest_timing import HEADER, compare_with_parser
from lxml import etree

from verseweave.schemas.books import BOOKS

Rows = list[tuple[str, str]]


def write_csv(path: Path, rows: Rows) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("ref", "text"), *rows])


def write_xlsx(path: Path, rows: Rows) -> None:
    workbook = openpyxl.Workbook(write_only=True)
    sheet = workbook.create_sheet()
    for row in [("ref", "text"), *rows]:
        sheet.append(row)
    workbook.save(path)


def write_parquet(path: Path, rows: Rows) -> None:
    pq.write_table(pa.table(list(zip(*rows, strict=True)), names=["ref", "text"]), path)


def make_line_writer(format_line, prefix: str = "", suffix: str = ""):
    def write_lines(path: Path, rows: Rows) -> None:
        lines = (format_line(ref, text) + "\n" for ref, text in rows)
        path.write_text(prefix + "".join(lines) + suffix, encoding="utf-8")

    return write_lines


def quote_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def read_lines(path: Path) -> list[str]:
    return path.read_text("utf-8").splitlines()


# The file's name, its writer and its bare parser. A PO file's source texts are the references.
FORMATS = {
    "tsv": ("eng.tsv", make_line_writer("{}\t{}".format), read_lines),
    "csv": ("eng.csv", write_csv, lambda path: list(csv.reader(read_lines(path)))),
    "xlsx": (
        "eng.xlsx",
        write_xlsx,
        lambda path: list(openpyxl.load_workbook(path, read_only=True).active.values),
    ),
    "parquet": ("eng.parquet", write_parquet, lambda path: pq.read_table(path).to_pydict()),
    "jsonl": (
        "eng.jsonl",
        make_line_writer(
            lambda ref, text: f'{{"ref": {quote_json(ref)}, "text": {quote_json(text)}}}'
        ),
        lambda path: list(map(json.loads, read_lines(path))),
    ),
    "moses": ("text.en", make_line_writer(lambda ref, text: text), read_lines),
    "tmx": (
        "text.tmx",
        make_line_writer(
            lambda ref, text: f'<tu><tuv xml:lang="en"><seg>{escape(text)}</seg></tuv></tu>',
            "<tmx><body>",
            "</body></tmx>",
        ),
        lambda path: [segment.text for segment in etree.parse(path).iter("seg")],
    ),
    "po": (
        "text-cy.po",
        make_line_writer(lambda ref, text: f"msgid {quote_json(ref)}\nmsgstr {quote_json(text)}\n"),
        lambda path: polib.pofile(str(path)),
    ),
}


def measure_format(format: str, rows: Rows, tenfold_rows: Rows) -> list[str]:
    file_name, write_file, parse = FORMATS[format]
    with (
        tempfile.TemporaryDirectory() as directory,
        tempfile.TemporaryDirectory() as tenfold_directory,
    ):
        paths = (
            Path(directory, file_name),
            Path(directory, "eng.tsv"),
            Path(tenfold_directory, file_name),
        )
        write_file(paths[0], rows)
        FORMATS["tsv"][1](paths[1], rows)
        write_file(paths[2], tenfold_rows)
        return [f"`{format}`", *compare_with_parser(paths, parse, len(rows), 3, format=format)]


def main() -> None:
    bible = list(read_books(create_parser(__doc__).parse_args().data, "eng-web", BOOKS).items())
    # Ten Bibles in one edition: each copy has distinct verse numbers.
    tenfold_rows = [
        (
            f"{ref[:3]} {int(chapter) + 200 * (copy_index % 5)}:"
            f"{int(verse) + 200 * (copy_index // 5)}",
            text,
        )
        for copy_index in range(10)
        for ref, text in bible
        for chapter, verse in [ref[4:].split(":")]
    ]
    print_table(HEADER, [measure_format(format, bible, tenfold_rows) for format in FORMATS])


if __name__ == "__main__":
    main()
