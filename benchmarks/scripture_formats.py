"""Time the ingest of a whole Bible in each XML, SWORD and line format, against its bare parser.

The limit for a format is twice its bare parser's time, plus the time to ingest the same verses as
TSV. Each figure is the least CPU time of several runs in one process, into a new catalog.
"""

import gzip
import sys
import tempfile
from pathlib import Path

from harness import create_parser, print_table
from ingest_timing import HEADER, compare_with_parser
from lxml import etree
from pysword.modules import SwordModules

from verseweave.ingest.readers.vref import load_ebible_keys
from verseweave.schemas.books import BOOK_NUMBERS, BOOKS

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from scripture_files import WRITERS

Verse = tuple[int, int, int, int, str]


def read_bible(path: Path) -> list[Verse]:
    """Return the verses of `path` that every format can represent."""
    valid_keys, verses = set(load_ebible_keys()), []
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for line in lines:
            ref, text = line.rstrip("\n").split("\t")
            book, (chapter, verse) = BOOK_NUMBERS[ref[:3]], map(int, ref[4:].split(":"))
            if book <= 66 and book * 10**6 + chapter * 1000 + verse in valid_keys:
                verses.append((book, chapter, verse, verse, text))
    return verses


def build_tsv(verses: list[Verse]) -> bytes:
    return "".join(
        f"{BOOKS[book - 1]} {chapter}:{verse}\t{text}\n" for book, chapter, verse, _, text in verses
    ).encode()


def scale_tenfold(verses: list[Verse], format: str) -> list[Verse]:
    """Return ten times the verses, or longer verses for SWORD and eBible, whose slots are fixed."""
    if format in ("sword", "vref"):
        return [(*verse[:4], " ".join([verse[4]] * 10)) for verse in verses]
    return sorted(
        (book, chapter + chapter_offset, verse + verse_offset, verse + verse_offset, text)
        for book, chapter, verse, _, text in verses
        for chapter_offset in range(0, 750, 150)
        for verse_offset in (0, 200)
    )


def run_bare_parser(path: Path) -> object:
    if path.suffix == ".xml":
        return etree.parse(path)
    if path.suffix == ".zip":
        modules = SwordModules(str(path))
        (name,) = modules.parse_modules()
        # Genesis only: pysword decompresses a book for each verse, and a Bible takes minutes.
        return list(modules.get_bible_from_module(name).get_iter(books="Genesis"))
    return [line.split("\t") for line in path.read_text("utf-8").split("\n")]


def measure_format(format: str, verses: list[Verse], run_count: int) -> list[str]:
    serialise, file_name = WRITERS[format]
    with tempfile.TemporaryDirectory() as directory:
        paths = path, tsv_path, tenfold_path = [
            Path(directory, path_name) for path_name in (file_name, "eng-a.tsv", f"10{file_name}")
        ]
        path.write_bytes(serialise(verses))
        tsv_path.write_bytes(build_tsv(verses))
        tenfold_path.write_bytes(serialise(scale_tenfold(verses, format)))
        return [format, *compare_with_parser(paths, run_bare_parser, len(verses), run_count)]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--edition", default="eng-ylt")
    parser.add_argument("--runs", type=int, default=7)
    parser.add_argument("--formats", default=",".join(WRITERS))
    options = parser.parse_args()
    verses = read_bible(options.data / "bibles" / f"{options.edition}.tsv.gz")
    print(f"{len(verses):,} verses")
    print_table(HEADER, [])
    for format in options.formats.split(","):
        print("|", " | ".join(measure_format(format, verses, options.runs)), "|", flush=True)


if __name__ == "__main__":
    main()
