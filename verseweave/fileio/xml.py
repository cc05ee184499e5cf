"""XML parsing that never loads an external entity, a DTD or a URL."""

import re
from typing import TypeAlias

from lxml import etree

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile

Element: TypeAlias = etree._Element

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
# libxml2's nesting limit.
MAX_DEPTH = 256

_PROLOGUE = re.compile(r"<\?.*?\?>|<!--.*?-->", re.DOTALL)


def find_root_tag(head_text: str) -> str | None:
    """Return the lower-case root tag, if `head_text` is the start of an XML file."""
    if not head_text.lstrip().startswith("<"):
        return None
    match = re.search(r"<(?:[\w.-]+:)?([A-Za-z][\w.-]*)", _PROLOGUE.sub("", head_text[:8192]))
    return match[1].lower() if match else None


def create_xml_parser(encoding: str | None, keeps_comments: bool = False) -> etree.XMLParser:
    """Return a parser that never loads external entities or DTDs."""
    return etree.XMLParser(
        encoding=encoding,
        resolve_entities="internal",
        no_network=True,
        load_dtd=False,
        remove_comments=not keeps_comments,
        remove_pis=not keeps_comments,
        collect_ids=False,
    )


def parse_xml(file: InputFile) -> Element:
    """Parse a file. External entities and DTDs are never loaded."""
    parser = create_xml_parser("utf-8" if file.encoding else None)
    try:
        return etree.fromstring(
            file.read_text().encode() if file.encoding else file.read_bytes(), parser
        )
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            cause = f"is nested past the limit of {MAX_DEPTH} levels."
            raise InputError(f"{file}:{error.lineno}: {cause}") from None
        hint = " Name its encoding with --encoding." if "encod" in error.msg.lower() else ""
        raise InputError(f"{file}:{error.lineno}: not valid XML: {error.msg}.{hint}") from None
