"""Fill one language of a TMX file, and keep its header, notes, comments and other languages."""

from lxml import etree

from verseweave.fileio.tmx import extract_segment_text
from verseweave.fileio.xml import XML_LANG, Element, create_xml_parser
from verseweave.schemas.documents import Document, DocumentLayout
from verseweave.schemas.relations import MACHINE
from verseweave.writers.segments import FilledDocument, SegmentSelector
from verseweave.writers.usfm import replace_invalid_characters

_MACHINE_ID = "MT!"
"""The user id by which translation memory tools recognise machine translation."""


def fill_tmx(
    document: Document, layout: DocumentLayout, selector: SegmentSelector
) -> FilledDocument:
    """Fill or add each unit's variant in the language `layout.label`, and mark the drafts."""
    content = document.content
    if document.encoding:
        content = content.decode(document.encoding).encode()
    parser = create_xml_parser("utf-8" if document.encoding else None, keeps_comments=True)
    root = etree.fromstring(content, parser)
    # The variants of the edition. A new one copies its language attribute from the first.
    variants_by_unit = {
        unit: [
            variant
            for variant in unit.iterchildren("{*}tuv")
            if (variant.get(XML_LANG) or variant.get("lang") or "").lower() == layout.label
        ]
        for unit in root.iter("{*}tu")
    }
    template = next(variants[0] for variants in variants_by_unit.values() if variants)
    written_segments = []
    for key, (unit, variants) in zip(document.keys, variants_by_unit.items(), strict=True):
        elements = [element for variant in variants for element in variant.iterchildren("{*}seg")]
        old_segment = selector.build_segment(key, " ".join(map(extract_segment_text, elements)))
        [segment] = selector.select_segments([old_segment])
        # The catalog has no inline codes, so its text cannot replace a segment that has them.
        if len(elements) > 1 or any(map(len, elements)):
            segment = old_segment
        if segment.text != old_segment.text:
            variants = variants or [_append_variant(unit, template)]
            element = elements[0] if elements else _append_child(variants[0], "seg")
            element.text = replace_invalid_characters(segment.text)
        if segment.text:
            _mark_origin(variants[0], segment.origin == MACHINE)
        written_segments.append(segment)
    tree = root.getroottree()
    encoding = (tree.docinfo.encoding or "UTF-8").upper()
    # The codecs UTF-16LE and UTF-16BE would omit the byte-order mark.
    encoding = encoding[:6] if encoding.startswith("UTF-16") else encoding
    content = etree.tostring(
        tree, xml_declaration=True, encoding=encoding, standalone=tree.docinfo.standalone or None
    )
    return FilledDocument(content, written_segments)


def _append_child(parent: Element, name: str) -> Element:
    return etree.SubElement(parent, etree.QName(etree.QName(parent).namespace, name))


def _append_variant(unit: Element, template: Element) -> Element:
    """Append a `<tuv>` in the language of `template`, indented like the unit's other children."""
    variant = _append_child(unit, "tuv")
    for name in (XML_LANG, "lang"):
        if language_tag := template.get(name):
            variant.set(name, language_tag)
    if (last_child := variant.getprevious()) is not None:
        previous_child = last_child.getprevious()
        indentation = unit.text if previous_child is None else previous_child.tail
        variant.tail, last_child.tail = last_child.tail, indentation
    return variant


def _mark_origin(variant: Element, is_draft: bool) -> None:
    """Set the attributes of a draft, or clear those that an earlier `corpus write` set."""
    attributes = {"creationtool": "verseweave", "creationid": _MACHINE_ID}
    if is_draft:
        variant.attrib.update(attributes)
    elif all(variant.get(name) == value for name, value in attributes.items()):
        for name in attributes:
            del variant.attrib[name]
