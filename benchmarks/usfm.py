"""Compare USFM, USX and USJ on the committee's tests, and time each against its peer."""

import json
import tarfile
import tempfile
from functools import partial
from itertools import groupby
from pathlib import Path

from harness import create_parser, print_table, read_books
from ingest_timing import HEADER, compare_with_parser, measure_min_cpu_seconds
from lxml import etree
from machine.corpora import UsfmFileTextCorpus

from verseweave.errors import InputError
from verseweave.fileio.archives import find_inputs
from verseweave.fileio.inputs import make_file_input
from verseweave.ingest.normalise import normalise_verses
from verseweave.ingest.readers import READERS
from verseweave.schemas.books import BOOKS

Node = dict
USFM_HEADER = "\\id MRK\n\\c 1\n\\p\n\\v 1 "
USX_TEMPLATE = (
    '<usx><book code="MRK"/><chapter number="1"/><para style="p"><verse number="1"/>{}</para></usx>'
)
USJ_TEMPLATE = (
    '{{"content":[{{"type":"book","code":"JUD"}},{{"type":"verse","number":"1"}},{}"a"]}}'
)
# Each value is a format, a template, and the text that is repeated inside the template.
WORST_CASE_INPUTS = {
    "Unclosed notes": ("usfm", USFM_HEADER + "{}", "a \\f + \\ft b "),
    "Unclosed spans": ("usfm", USFM_HEADER + "{}", 'a \\w b|x="c \\fig d \\esb e '),
    "One line of words": ("usfm", USFM_HEADER + "{}", "word, word, word "),
    "One verse of paragraphs": ("usfm", USFM_HEADER + "{}", "a \\q1 b \\s c \\d d "),
    "One verse, repeated": ("usfm", USFM_HEADER + "{}", "a \\v 1 "),
    "Nested spans": ("usfm", USFM_HEADER + "{}", "\\+nd a "),
    "Nested USX": ("usx", USX_TEMPLATE, '<char style="nd">a' * 200 + "</char>" * 200),
    "Nested USJ": (
        "usj",
        USJ_TEMPLATE,
        '{"type":"char","content":["a",' * 200 + '"a"' + "]}" * 200 + ",",
    ),
}


def make_node(node_type: str, marker: str, *content: Node | str, **attributes: str) -> Node:
    return {"type": node_type, "marker": marker, **attributes, "content": list(content)}


def build_book_tree(book: str, verses: list[tuple[int, int, str]], tag_words: bool) -> list[Node]:
    """Return USJ nodes, with a paragraph every 3 verses, a note every 10 and a heading every 15."""
    tree = [make_node("book", "id", code=book)]
    for chapter, rows in groupby(verses, key=lambda row: row[0]):
        tree.append(make_node("chapter", "c", number=str(chapter)))
        for index, (_, verse, text) in enumerate(rows):
            if index % 15 == 0:
                tree.append(make_node("para", "s1", text[:30]))
            if index % 3 == 0:
                tree.append(make_node("para", "p"))
            content = tree[-1]["content"]
            content.append(make_node("verse", "v", number=str(verse)))
            for word in text.split() if tag_words else []:
                content += [make_node("char", "w", word, strong="H1234"), " "]
            content += [] if tag_words else [text]
            if index % 10 == 9:
                content.append(
                    make_node("note", "f", make_node("char", "ft", text[:60]), caller="+")
                )
    return tree


def to_usfm(node: Node | str) -> str:
    if isinstance(node, str):
        return node
    marker, inner_text = node["marker"], "".join(map(to_usfm, node["content"]))
    if node["type"] == "note":
        return f"\\{marker} + {inner_text}\\{marker}*"
    if node["type"] == "char":
        strong_attribute = f'|strong="{node["strong"]}"' if "strong" in node else ""
        return f"\\{marker} {inner_text}{strong_attribute}\\{marker}*"
    return f"\n\\{marker} {node.get('code') or node.get('number', '')} {inner_text}"


def append_usx(node: Node, parent: etree._Element) -> None:
    attributes = {key: node[key] for key in ("code", "number", "strong", "caller") if key in node}
    element = etree.SubElement(parent, node["type"], style=node["marker"], **attributes)
    for child in node["content"]:
        if not isinstance(child, str):
            append_usx(child, element)
        elif (last_child := next(element.iterchildren(reversed=True), None)) is not None:
            last_child.tail = child
        else:
            element.text = child


def write_bible(
    directory: Path, bible: dict[str, str], copy_count: int, tag_words: bool = False
) -> None:
    """Write a directory for each format. Each copy has distinct chapter and verse numbers."""
    for format in ("usfm", "usx", "usj", "tsv"):
        (directory / format).mkdir(parents=True)
    lines = []
    for book, rows in groupby(bible.items(), key=lambda row: row[0][:3]):
        verses = sorted(
            (int(chapter) + 200 * (copy_index % 5), int(verse) + 200 * (copy_index // 5), text)
            for ref, text in rows
            for chapter, verse in [ref[4:].split(":")]
            for copy_index in range(copy_count)
        )
        lines += [f"{book} {chapter}:{verse}\t{text}\n" for chapter, verse, text in verses]
        tree, root = build_book_tree(book, verses, tag_words), etree.Element("usx", version="3.0")
        for node in tree:
            append_usx(node, root)
        usj = json.dumps({"type": "USJ", "content": tree}, ensure_ascii=False)
        (directory / "usfm" / f"{book}.usfm").write_text("".join(map(to_usfm, tree))[1:], "utf-8")
        (directory / "usx" / f"{book}.usx").write_bytes(etree.tostring(root, encoding="utf-8"))
        (directory / "usj" / f"{book}.usj").write_text(usj, "utf-8")
    (directory / "tsv" / "eng.tsv").write_text("".join(lines), "utf-8")


def count_verses(path: Path, format: str) -> int:
    """Read files into normalised verses, and count them."""
    files = [file for file in find_inputs([path])[0] if file.suffix != ".xml"]
    return sum(
        len(normalise_verses(raw_edition))
        for file in files
        for raw_edition in READERS[format].read_editions(file)
    )


def count_verses_with_machine(directory: Path) -> int:
    return sum(bool(row.text) for row in UsfmFileTextCorpus(directory, file_pattern="*.usfm"))


def compare_with_machine(name: str, directory: Path) -> list[str]:
    counts = f"{count_verses(directory, 'usfm'):,} and {count_verses_with_machine(directory):,}"
    verseweave_seconds, machine_seconds = (
        measure_min_cpu_seconds(partial(count_verses, directory, "usfm")),
        measure_min_cpu_seconds(partial(count_verses_with_machine, directory), 2),
    )
    return [
        name,
        counts,
        f"{verseweave_seconds:.3f}",
        f"{machine_seconds:.2f}",
        f"{machine_seconds / verseweave_seconds:.1f}",
    ]


def compare_with_parsers(
    single_directory: Path, tenfold_directory: Path, verse_count: int
) -> list[list[str]]:
    parsers = {
        "usfm": None,
        "usx": lambda directory: sum(bool([etree.parse(path)]) for path in directory.iterdir()),
        "usj": lambda directory: sum(
            bool(json.loads(path.read_bytes())) for path in directory.iterdir()
        ),
    }
    rows = []
    for format, parse in parsers.items():
        paths = single_directory / format, single_directory / "tsv", tenfold_directory / format
        rows.append(
            [f"`{format}`", *compare_with_parser(paths, parse, verse_count, 7, versification="eng")]
        )
    return rows


def measure_worst_case(name: str, scratch_directory: Path) -> list[str]:
    format, template, repeated_text = WORST_CASE_INPUTS[name]
    path = scratch_directory / f"awkward.{format}"

    def read_ignoring_length_limit() -> None:
        try:
            count_verses(path, format)
        except InputError as error:
            if "characters" not in str(error):
                raise

    durations = []
    for size in (400_000, 4_000_000):
        path.write_text(template.format(repeated_text * (size // len(repeated_text))), "utf-8")
        durations.append(measure_min_cpu_seconds(read_ignoring_length_limit))
    return [
        name,
        *(f"{duration:.3f}" for duration in durations),
        f"{durations[1] / durations[0]:.1f}",
    ]


def read_verse_columns(path: Path, format: str) -> list[list]:
    (rows,) = map(normalise_verses, READERS[format].read_editions(make_file_input(path)))
    return [rows.keys.tolist(), rows.last_keys.tolist(), rows.texts.to_pylist()]


def measure_agreement(archive: Path, scratch_directory: Path) -> list[list[object]]:
    with tarfile.open(archive) as cases:
        cases.extractall(scratch_directory, filter="data")
    valid_cases = [
        path.parent
        for path in sorted(scratch_directory.rglob("origin.usfm"))
        if b"<validated>pass" in path.with_name("metadata.xml").read_bytes()
    ]
    rows = []
    for format, name in {"usx": "origin.xml", "usj": "origin.json"}.items():
        cases = [case for case in valid_cases if (case / name).exists()]
        differing_cases = [
            case.name
            for case in cases
            if read_verse_columns(case / name, format)
            != read_verse_columns(case / "origin.usfm", "usfm")
        ]
        rows.append(
            [format, len(cases), len(cases) - len(differing_cases), ", ".join(differing_cases)]
        )
    return rows


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data
    bible = read_books(data_directory, "eng-web", BOOKS)
    luke_verses = {ref: text for ref, text in bible.items() if ref.startswith("LUK")}
    with tempfile.TemporaryDirectory() as temporary_directory:
        scratch_directory = Path(temporary_directory)
        print_table(
            ["Format", "Valid tests", "Same as USFM", "Different"],
            measure_agreement(
                data_directory / "usfm-committee-tests.tar.xz", scratch_directory / "committee"
            ),
        )
        write_bible(scratch_directory / "one", bible, 1)
        write_bible(scratch_directory / "ten", bible, 10)
        write_bible(scratch_directory / "tagged", luke_verses, 1, tag_words=True)
        directories = {
            "English Bible": scratch_directory / "one" / "usfm",
            "Luke, every word tagged": scratch_directory / "tagged" / "usfm",
            "Four Hindi books": data_directory / "native" / "usfm" / "hin-irv",
        }
        print_table(
            ["USFM", "Verses", "Ours", "sil-machine", "Times faster"],
            [compare_with_machine(name, directory) for name, directory in directories.items()],
        )
        print_table(
            HEADER,
            compare_with_parsers(scratch_directory / "one", scratch_directory / "ten", len(bible)),
        )
        print_table(
            ["Input", "0.4 MB", "4 MB", "Times"],
            [measure_worst_case(case_name, scratch_directory) for case_name in WORST_CASE_INPUTS],
        )


if __name__ == "__main__":
    main()
