"""Self-contained HTML pages. They are built as element trees, so all text is escaped."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from math import inf
from typing import Any

from lxml import html
from lxml.builder import E

from verseweave.writers.usfm import replace_invalid_characters

Element = Any
_MIN_LABEL_DISTANCE = 60
_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline'"


def render_page(title: str, body: Iterable[Element], extra_style: str = "") -> bytes:
    head = E.head(
        E.meta(charset="utf-8"),
        E.meta({"http-equiv": "Content-Security-Policy"}, content=_CONTENT_SECURITY_POLICY),
        E.meta(name="viewport", content="width=device-width, initial-scale=1"),
        E.title(title),
        E.style(files(__package__).joinpath("page.css").read_text("utf-8") + extra_style),
    )
    root = E.html(head, E.body(E.h1(title), *body), lang="en")
    return html.tostring(root, doctype="<!doctype html>", encoding="utf-8")


def build_table(
    header: Sequence[str], rows: Iterable[Sequence[object]], *, can_stack: bool = False
) -> Element:
    """Return a table. With `can_stack`, a narrow screen shows each row's cells one per line."""

    def build_cell(name: str, value: object) -> Element:
        label = {"data-label": name} if can_stack else {}
        if isinstance(value, int | float):
            return E.td(f"{value:,.{isinstance(value, float):d}f}", {"class": "number"} | label)
        return E.td(replace_invalid_characters(str(value or "")), label, dir="auto")

    rows = list(rows)
    is_numeric = [
        any(isinstance(row[index], int | float) for row in rows) for index in range(len(header))
    ]
    header_cells = [
        E.th(name, {"class": "number" * is_number})
        for name, is_number in zip(header, is_numeric, strict=True)
    ]
    row_elements = [E.tr(*map(build_cell, header, row)) for row in rows]
    table = E.table(E.thead(E.tr(*header_cells)), E.tbody(*row_elements))
    return E.div(table, {"class": "wide" + " stackable" * can_stack}, tabindex="0")


def build_chart(points: Sequence[tuple[float, float]], x_label: str, y_label: str) -> Element:
    """Return an SVG line chart of `points`, with axes from zero.

    Points are labelled from the last to the first, wherever there is room for the label.
    """
    x_max, y_max = (max(max(values), 1e-9) for values in zip(*points, strict=True))
    pixels = [(50 + 500 * x / x_max, 190 - 150 * y / y_max) for x, y in points]
    elements, labelled_x = [], inf
    for (x, y), (pixel_x, pixel_y) in reversed(list(zip(points, pixels, strict=True))):
        if labelled_x - pixel_x >= _MIN_LABEL_DISTANCE:
            labelled_x = pixel_x
            elements += [
                E.circle(cx=f"{pixel_x:.1f}", cy=f"{pixel_y:.1f}", r="4"),
                E.text(f"{y:.1f}", x=f"{pixel_x:.1f}", y=f"{pixel_y - 12:.1f}"),
                E.text(f"{x:,.0f}", x=f"{pixel_x:.1f}", y="214"),
            ]
    return E.svg(
        E.title(f"{y_label} by {x_label}"),
        E.path(d="M50 20V190H570"),
        E.polyline(points=" ".join(f"{x:.1f},{y:.1f}" for x, y in pixels)),
        *elements,
        E.text(x_label, x="300", y="242"),
        E.text(y_label, transform="translate(22 105) rotate(-90)"),
        {"viewBox": "0 0 590 250", "role": "img", "class": "chart"},
    )
