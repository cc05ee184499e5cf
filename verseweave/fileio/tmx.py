"""The text of a TMX segment, as both the reader and the writer see it."""

from verseweave.fileio.xml import Element

# These elements contain the original document's formatting codes, not text.
_FORMATTING_TAGS = ("bpt", "ept", "ph", "it", "ut")


def extract_segment_text(element: Element) -> str:
    """Return the text of a `<seg>`, without formatting codes and comments."""
    text = element.text or ""
    for child in element if len(element) else ():
        if isinstance(child.tag, str) and child.tag.rpartition("}")[2] not in _FORMATTING_TAGS:
            text += extract_segment_text(child)
        text += child.tail or ""
    return text
