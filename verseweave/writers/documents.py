"""Single-file output formats: TSV, vref, TMX and HTML."""

from collections.abc import Sequence
from importlib.metadata import version
from itertools import groupby

from lxml import etree
from lxml.builder import E

from verseweave.schemas.language_codes import format_language_tag
from verseweave.schemas.refs import CHAPTER, FIRST_SEGMENT, format_chapter
from verseweave.schemas.relations import EDITED, MACHINE
from verseweave.text.spreadsheet import format_tsv
from verseweave.writers.page import render_page
from verseweave.writers.usfm import generate_events
from verseweave.writers.verses import Verse

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"


def render_tsv(verses: Sequence[Verse]) -> bytes:
    return format_tsv((verse.ref, verse.text) for verse in verses)


def render_vref(verses: Sequence[Verse], keys: Sequence[int]) -> tuple[bytes, list[Verse]]:
    """Return a line for each of eBible's `keys`, and the verses that have a line."""
    lines, written_verses = dict.fromkeys(keys, ""), []
    for verse in verses:
        if line_keys := [key for key in range(verse.key, verse.last_key + 1) if key in lines]:
            lines |= dict.fromkeys(line_keys, "<range>") | {line_keys[0]: verse.text}
            written_verses.append(verse)
    return "".join(f"{line}\n" for line in lines.values()).encode(), written_verses


def render_tmx(
    verses: Sequence[Verse], sources: Sequence[str], languages: tuple[str, str], remark: str
) -> bytes:
    """`sources` has each verse's source text. `languages` are the source's and the target's."""
    tool_attributes = {"creationtool": "verseweave", "creationtoolversion": version("verseweave")}
    format_attributes = {
        "segtype": "paragraph",
        "o-tmf": "none",
        "datatype": "plaintext",
        "adminlang": "en",
    }
    language_tags = list(map(format_language_tag, languages))
    units = [
        E.tu(
            E.prop(verse.origin, type="x-origin"),
            *(
                E.tuv({_XML_LANG: language_tag}, E.seg(text))
                for language_tag, text in zip(language_tags, (source, verse.text), strict=True)
                if text
            ),
            tuid=verse.ref,
        )
        for verse, source in zip(verses, sources, strict=True)
    ]
    header = E.header(tool_attributes | format_attributes, E.note(remark), srclang=language_tags[0])
    root = E.tmx(header, E.body(*units), version="1.4")
    return etree.tostring(root, xml_declaration=True, encoding="utf-8", pretty_print=True)


def render_html(verses: Sequence[Verse], title: str, language: str, remark: str) -> bytes:
    body = [E.p(remark, {"class": "note"})]
    text_attributes = {"lang": format_language_tag(language), "dir": "auto"}
    if verses[0].key >= FIRST_SEGMENT:
        body += [E.p(text_attributes, E.sup(verse.ref), " ", verse.text) for verse in verses]
        return render_page(title, body)
    for chapter, group in groupby(verses, lambda verse: verse.key // CHAPTER):
        chapter_verses = list(group)
        heading = format_chapter(chapter * CHAPTER)
        is_draft = any(verse.origin in (MACHINE, EDITED) for verse in chapter_verses)
        body.append(E.h2(heading, *[E.small(" machine draft")] * is_draft))
        for marker, value in list(generate_events(chapter_verses))[1:]:
            if marker in ("v", ""):
                body[-1].append(E.sup(value) if marker else E.span(f" {value} "))
            else:
                body.append(E.p(text_attributes, {"class": f"usfm-{marker}"}))
    return render_page(title, body)
