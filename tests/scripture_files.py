"""Writers of each Scripture format, for the readers' tests and benchmark.

A verse is `(book, chapter, first_verse, last_verse, text)`, with the book as its number.
"""

import io
import struct
import zipfile
import zlib
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

from pysword.canons import canons

from verseweave.errors import InputError
from verseweave.fileio.archives import find_inputs
from verseweave.ingest.batches import find_batches
from verseweave.ingest.normalise import normalise_verses
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.readers.vref import load_ebible_keys
from verseweave.schemas.books import BOOKS
from verseweave.schemas.refs import format_ref

KJV_CANON = canons["kjv"]
OSIS_BOOKS = [book[1] for book in KJV_CANON["ot"] + KJV_CANON["nt"]]


def _render_books(verses, book_template, chapter_template, render_verse):
    """Fill `book_template` and `chapter_template`, calling `render_verse` for each verse."""
    books = []
    for number, book_rows in groupby(verses, lambda row: row[0]):
        book_names = {"number": number, "usfm": BOOKS[number - 1], "osis": OSIS_BOOKS[number - 1]}
        chapters = [
            chapter_template.format(
                "\n".join(render_verse(*row) for row in rows), chapter=chapter_number, **book_names
            )
            for chapter_number, rows in groupby(book_rows, lambda row: row[1])
        ]
        books.append(book_template.format("\n".join(chapters), **book_names))
    return "\n".join(books)


def _format_label(first_verse, last_verse):
    return f"{first_verse}-{last_verse}" if last_verse > first_verse else str(first_verse)


def _format_osis_id(book, chapter, first_verse, last_verse):
    return " ".join(
        f"{OSIS_BOOKS[book - 1]}.{chapter}.{verse_number}"
        for verse_number in range(first_verse, last_verse + 1)
    )


def build_osis_document(body, header=""):
    return (
        '<osis xmlns="http://www.bibletechnologies.net/2003/OSIS/namespace"><osisText>'
        f"<header>{header}</header>\n{body}</osisText></osis>"
    )


def build_osis(verses):
    def render_verse(*row):
        return f'<verse osisID="{_format_osis_id(*row[:4])}">{escape(row[4])}</verse>'

    chapter_template = '<chapter osisID="{osis}.{chapter}">{}</chapter>'
    return build_osis_document(
        _render_books(verses, '<div type="book">{}</div>', chapter_template, render_verse)
    ).encode()


def build_osis_milestones(verses):
    def render_verse(*row):
        osis_id = _format_osis_id(*row[:4])
        return (
            f'<verse sID="{osis_id}" osisID="{osis_id}"/>{escape(row[4])}<verse eID="{osis_id}"/>'
        )

    chapter_template = '<chapter sID="c" osisID="{osis}.{chapter}"/><p>{}</p><chapter eID="c"/>'
    return build_osis_document(
        _render_books(verses, '<div type="book">{}</div>', chapter_template, render_verse)
    ).encode()


def build_usfx(verses):
    def render_verse(book, chapter, first_verse, last_verse, text):
        return f'<v id="{_format_label(first_verse, last_verse)}"/>{escape(text)}<ve/>'

    body = _render_books(
        verses, '<book id="{usfm}">{}</book>', '<c id="{chapter}"/><p>{}</p>', render_verse
    )
    return f"<usfx>{body}</usfx>".encode()


def build_zefania(verses):
    def render_verse(book, chapter, first_verse, last_verse, text):
        return f'<VERS vnumber="{_format_label(first_verse, last_verse)}">{escape(text)}</VERS>'

    book = '<BIBLEBOOK bnumber="{number}">{}</BIBLEBOOK>'
    body = _render_books(verses, book, '<CHAPTER cnumber="{chapter}">{}</CHAPTER>', render_verse)
    return f"<XMLBIBLE>{body}</XMLBIBLE>".encode()


def build_ces(verses):
    def render_verse(book, chapter, first_verse, last_verse, text):
        bridge_suffix = f" {chapter}:{last_verse}" * (last_verse > first_verse)
        name = f"b.{BOOKS[book - 1]}.{chapter}.{first_verse}{bridge_suffix}"
        return f'<seg id="{name}" type="verse">\n\t{escape(text)}\n</seg>'

    body = _render_books(
        verses, '<div type="book">{}</div>', '<div type="chapter">{}</div>', render_verse
    )
    return f"<cesDoc><text><body>{body}</body></text></cesDoc>".encode()


def build_pbc(verses):
    lines = [
        f"{book:02}{chapter:03}{verse_number:03}\t{text if verse_number == first_verse else ''}\n"
        for book, chapter, first_verse, last_verse, text in verses
        for verse_number in range(first_verse, last_verse + 1)
    ]
    return "".join(["# language_name: Invented\n", *lines]).encode()


def build_vref(verses):
    lines = {
        book * 10**6 + chapter * 1000 + verse_number: text
        if verse_number == first_verse
        else "<range>"
        for book, chapter, first_verse, last_verse, text in verses
        for verse_number in range(first_verse, last_verse + 1)
    }
    return "".join(f"{lines.get(key, '')}\n" for key in load_ebible_keys()).encode()


def build_sword_files(
    verses, settings="SourceType=OSIS\nEncoding=UTF-8", encoding="utf-8", is_uncompressed=False
):
    """Map each path of a module to its content. Its texts are markup, and are not escaped."""
    conf = "[eng-a]\nDataPath=./modules/texts/a/\nBlockType=BOOK\nCompressType=ZIP\n"
    conf += f"ModDrv={'RawText' if is_uncompressed else 'zText'}\n{settings}\n"
    files = {"mods.d/a.conf": conf.encode(encoding)}
    rows_by_book = {book: list(rows) for book, rows in groupby(sorted(verses), lambda row: row[0])}
    for testament, first_book in ("ot", 1), ("nt", 40):
        index, blocks = [(0, 0, 0)] * 2, [b""]
        for number, (*_, verse_counts) in enumerate(KJV_CANON[testament], first_book):
            block, records = bytearray(blocks.pop() if is_uncompressed else b""), {}
            for _, chapter, first_verse, last_verse, text in rows_by_book.get(number, []):
                verse_bytes = text.encode(encoding)
                record = (len(blocks), len(block), len(verse_bytes))
                records |= {
                    (chapter, number): record for number in range(first_verse, last_verse + 1)
                }
                block += verse_bytes
            blocks.append(bytes(block))
            slots = [
                (number, verse)
                for number, verse_count in enumerate(verse_counts, 1)
                for verse in range(verse_count + 1)
            ]
            index += [records.get(slot, (0, 0, 0)) for slot in [None, *slots]]
        stem = f"modules/texts/a/{testament}"
        files |= (_build_uncompressed_files if is_uncompressed else _build_compressed_files)(
            stem, index, blocks
        )
    return files


def _build_uncompressed_files(stem, index, blocks):
    return {
        stem: blocks[0],
        f"{stem}.vss": b"".join(struct.pack("<IH", *record[1:]) for record in index),
    }


def _build_compressed_files(stem, index, blocks):
    compressed_bytes, block_index = b"", b""
    for block in blocks:
        compressed_block = zlib.compress(block)
        block_index += struct.pack("<III", len(compressed_bytes), len(compressed_block), len(block))
        compressed_bytes += compressed_block
    records = b"".join(struct.pack("<IIH", *record) for record in index)
    return {f"{stem}.bzv": records, f"{stem}.bzs": block_index, f"{stem}.bzz": compressed_bytes}


def build_zip(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, member_bytes in files.items():
            archive.writestr(name, member_bytes)
    return buffer.getvalue()


def build_sword(verses):
    return build_zip(build_sword_files([(*row[:4], escape(row[4])) for row in verses]))


# Each format's writer and file name.
WRITERS = {
    "ces": (build_ces, "eng-a.xml"),
    "osis": (build_osis, "eng-a.xml"),
    "osis-milestones": (build_osis_milestones, "eng-a.xml"),
    "usfx": (build_usfx, "eng-a.xml"),
    "zefania": (build_zefania, "eng-a.xml"),
    "sword": (build_sword, "eng-a.zip"),
    "vref": (build_vref, "eng-a.txt"),
    "pbc": (build_pbc, "eng-a.txt"),
}


def read_file(name, content, format=None):
    """Read a file as ingest does. Return its verses in their own numbering, and the raw edition."""
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    inputs, _ = find_inputs([Path(name)])
    batches, _ = find_batches(inputs, IngestOptions(format=format))
    if not batches:
        raise InputError(f"{name} is not recognised.")
    ((file, reader),) = batches[0].files
    (raw_edition,) = reader.read_editions(file)
    rows = normalise_verses(raw_edition)
    refs = map(format_ref, rows.keys.tolist(), rows.last_keys.tolist())
    return dict(zip(refs, rows.texts.to_pylist(), strict=True)), raw_edition
