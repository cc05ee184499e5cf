"""Parse the markup inside a SWORD verse into a tree of OSIS elements.

A verse is a fragment of a longer document, so its tags may be unbalanced, which an XML parser
rejects.
"""

import html
import re
from xml.etree.ElementTree import Element

_MAX_DEPTH = 50
_TAG = re.compile(r"<(/?)([A-Za-z][\w:.-]*+)([^<>]*+)>|<!--[^<>]*+>")
_ATTRIBUTE = re.compile(r"""\s([\w:]++)\s*+=\s*+(?:"([^"]*+)"|'([^']*+)')""")
_WORD_TAG = re.compile(r"</?(?:w|sync|verse|chapter)\b[^<>]*+>")
_THML_TAGS = {"scripref": "note", "br": "lb", "h1": "title", "h2": "title", "h3": "title"}
_GBF_TAG = re.compile(r"<([A-Z][A-Za-z])[^<>]*+>")
_GBF_TAGS = {
    **dict.fromkeys(("RF", "RX"), "<note>"),
    **dict.fromkeys(("Rf", "Rx"), "</note>"),
    **dict.fromkeys(("TS", "TT"), "<title>"),
    **dict.fromkeys(("Ts", "Tt", "Tb"), "</title>"),
    "TB": '<title type="psalm">',
    "CM": "<p/>",
    "CL": "<lb/>",
    "CG": "&gt;",
    "CT": "&lt;",
}


class Node(Element):
    sourceline = 1


def parse_markup(text: str, source_type: str) -> tuple[Node, bool]:
    """Return the tree of a verse in OSIS, ThML or GBF, and whether a note or title is left open."""
    if source_type == "gbf":
        text = _GBF_TAG.sub(lambda tag: _GBF_TAGS.get(tag[1], ""), text)
    parts = _TAG.split(_WORD_TAG.sub("", text))
    root = Node("entry")
    root.text = html.unescape(parts[0])
    open_nodes = [("", root)]
    for index in range(1, len(parts), 4):
        closing_slash, name, attributes, tail_text = parts[index : index + 4]
        if closing_slash and any(name == open_name for open_name, _ in open_nodes):
            while open_nodes.pop()[0] != name:
                pass
        elif name and not closing_slash:
            node = _make_node(name, attributes, source_type)
            open_nodes[-1][1].append(node)
            if not (attributes.endswith("/") or node.tag == "lb") and len(open_nodes) < _MAX_DEPTH:
                open_nodes.append((name, node))
        _add_text(open_nodes[-1][1], html.unescape(tail_text))
    return root, any(node.tag in ("note", "title") for _, node in open_nodes)


def _make_node(name: str, attributes: str, source_type: str) -> Node:
    attribute_values = {
        key: html.unescape(double_quoted_value or single_quoted_value)
        for key, double_quoted_value, single_quoted_value in _ATTRIBUTE.findall(attributes)
    }
    if source_type == "thml":
        is_heading = attribute_values.get("class") in ("sechead", "title")
        name = "title" if is_heading else _THML_TAGS.get(name.lower(), name)
    # The module's index determines each verse's key, so elements must not start a book or chapter.
    if name.lower() in ("verse", "chapter") or attribute_values.get("type") in ("book", "chapter"):
        return Node("title" if name == "title" else "seg")
    return Node(name, attribute_values)


def _add_text(node: Node, text: str) -> None:
    if len(node):
        node[-1].tail = (node[-1].tail or "") + text
    else:
        node.text = (node.text or "") + text
