"""USX and USJ: USFM as an XML tree, and as the same tree in JSON."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.xml import MAX_DEPTH, Element, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.paratext import is_backup_file, load_project_settings
from verseweave.ingest.readers.usfm_verses import VerseBuilder
from verseweave.text.scripts import is_unspaced
from verseweave.text.usfm import Role, classify_marker

_USJ_SIGNATURE = re.compile(r'"type"\s*:\s*"USJ"|"marker"\s*:\s*"id"')
_LONE_SPACE = re.compile(r'[\[,]\s*+" +"')
_WORD_SPAN = re.compile(r'"marker"\s*+:\s*+"w"')
_IGNORED_TAGS = frozenset({"note", "figure", "sidebar"})
_IGNORED_ROLES = (Role.ASIDE, Role.NOTE_PART)


def is_usx(file: InputFile, head_text: str) -> bool:
    has_usx_format = file.suffix == ".usx" or find_root_tag(head_text) == "usx"
    return has_usx_format and (file.is_explicit or not is_backup_file(file))


def is_usj(file: InputFile, head_text: str) -> bool:
    has_usj_format = file.suffix == ".usj" or (
        head_text.lstrip()[:1] == "{" and bool(_USJ_SIGNATURE.search(head_text))
    )
    return has_usj_format and (file.is_explicit or not is_backup_file(file))


def read_usx(file: InputFile) -> Iterator[RawEdition]:
    root = parse_xml(file)
    if root.tag.startswith("{"):
        for element in root.iter("{*}*"):
            element.tag = element.tag.rpartition("}")[2]
    if root.tag != "usx":
        raise InputError(f"{file}: not USX, since its root element is <{root.tag[:40]}>.")
    builder = VerseBuilder(load_project_settings(file).make_raw_edition(file), file.stem)
    _walk_usx(root, builder)
    yield builder.finish_edition()


def read_usj(file: InputFile) -> Iterator[RawEdition]:
    builder = VerseBuilder(load_project_settings(file).make_raw_edition(file), file.stem)
    text = file.read_text()
    try:
        document = json.loads(text, strict=False)
        if not isinstance(document, dict) or "content" not in document:
            raise InputError(f'{file}: not USJ, which is one object with a "content" list.')
        # Some converters drop whitespace-only strings, which concatenates adjacent tagged words.
        lacks_spaces = bool(_WORD_SPAN.search(text)) and not _LONE_SPACE.search(text)
        _walk_usj(document["content"], builder, MAX_DEPTH, lacks_spaces)
    except json.JSONDecodeError as error:
        raise InputError(f"{file}:{error.lineno}: not valid JSON: {error.msg}.") from None
    except RecursionError:
        raise InputError(f"{file}: is nested past the limit of {MAX_DEPTH} levels.") from None
    except ValueError:
        raise InputError(f"{file}: holds a number too long to read.") from None
    yield builder.finish_edition()


def _walk_usx(parent: Element, builder: VerseBuilder) -> None:
    append_fragment = builder.fragments.append
    for element in parent:
        element_type = element.tag
        if element_type == "verse":
            if (number := element.get(b"number")) is not None or not element.get(b"eid"):
                builder.start_verse(number or "", element.sourceline)
            should_descend = element.text is not None or len(element)
        elif element_type in _IGNORED_TAGS:
            should_descend = False
        elif element_type == "chapter":
            if (number := element.get("number")) is not None or not element.get("eid"):
                builder.start_chapter(number or "", element.sourceline)
            should_descend = True
        elif element_type == "ms":
            element.tail = builder.join_across_milestone(element.tail or "")
            should_descend = True
        else:
            name = element.get(b"code" if element_type == "book" else b"style", "")
            should_descend = _start_element(builder, element_type, name, element.sourceline)
        if should_descend:
            if text := element.text:
                append_fragment(text)
            if len(element):
                _walk_usx(element, builder)
        if text := element.tail:
            append_fragment(text)


def _walk_usj(
    content: Any, builder: VerseBuilder, remaining_depth: int, lacks_spaces: bool
) -> None:
    """Pass `content` to `builder`. `json` keeps no line numbers, so all messages give line 1."""
    if not remaining_depth:
        raise RecursionError
    append_fragment = builder.fragments.append
    for node in content if type(content) is list else [content]:
        if type(node) is str:
            append_fragment(node)
            continue
        if type(node) is not dict or type(element_type := node.get("type")) is not str:
            builder.raw_edition.add_error(
                1, f"{builder.describe_location()}: content is neither text nor a typed object."
            )
            continue
        if element_type == "verse" or element_type == "chapter":
            if "number" in node or "eid" not in node:
                handler = builder.start_verse if element_type == "verse" else builder.start_chapter
                handler(str(node.get("number", "")), 1)
        elif not _start_element(
            builder,
            element_type,
            str(node.get("code" if element_type == "book" else "marker", "")),
            1,
        ):
            continue
        is_word = lacks_spaces and node.get("marker") == "w"
        if is_word:
            _separate_from_previous_word(builder.fragments)
        if children := node.get("content"):
            _walk_usj(children, builder, remaining_depth - 1, lacks_spaces)
        if is_word:
            append_fragment("")


def _separate_from_previous_word(fragments: list[str]) -> None:
    """Append a space if `fragments` ends with a tagged word, which an empty fragment marks."""
    if len(fragments) > 1 and not fragments[-1] and not _is_unspaced_character(fragments[-2][-1:]):
        fragments.append(" ")


@lru_cache(maxsize=4096)
def _is_unspaced_character(character: str) -> bool:
    return is_unspaced([character])


def _start_element(builder: VerseBuilder, element_type: str, name: str, line_number: int) -> bool:
    """Start an element with the style or book code `name`. Return whether to read its content."""
    if element_type == "char":
        if name == "w" or (role := classify_marker(name)) not in _IGNORED_ROLES:
            return True
        if role is Role.NOTE_PART:
            builder.report_dropped_text(line_number, f"\\{name[:40]} is outside a note.", "")
        return False
    if element_type == "para":
        if name != "pb":
            builder.start_paragraph(name or "p", line_number)
    elif element_type in ("row", "table:row"):
        builder.start_paragraph("tr", line_number)
    elif element_type in ("cell", "table:cell", "optbreak"):
        builder.fragments.append(" ")
    elif element_type == "book":
        builder.start_book(name, line_number)
    return element_type not in _IGNORED_TAGS
