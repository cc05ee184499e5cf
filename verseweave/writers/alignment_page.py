"""Word alignments as an HTML page: two columns of tokens, with a line for each link."""

from collections.abc import Sequence

from lxml.builder import E

from verseweave.schemas.records import AlignedVerse
from verseweave.writers.page import Element, render_page
from verseweave.writers.usfm import replace_invalid_characters

_ROW_PIXELS = 24
_LINK_PIXELS = 160


def render_alignment_page(title: str, verses: Sequence[AlignedVerse]) -> bytes:
    return render_page(replace_invalid_characters(title), map(_build_figure, verses))


def _build_figure(verse: AlignedVerse) -> Element:
    lines = [
        E.line(
            x1="0",
            y1=f"{(source_index + 0.5) * _ROW_PIXELS:g}",
            x2=str(_LINK_PIXELS),
            y2=f"{(target_index + 0.5) * _ROW_PIXELS:g}",
        )
        for source_index, target_index in verse.links
    ]
    height = max(len(verse.source_tokens), len(verse.target_tokens)) * _ROW_PIXELS
    description = "; ".join(
        f"{verse.source_tokens[source_index]}: {verse.target_tokens[target_index]}"
        for source_index, target_index in verse.links
    )
    return E.section(
        E.h2(f"{verse.ref} ", E.small(f"{verse.source} and {verse.target}")),
        E.div(
            _build_column(verse.source_tokens, {link[0] for link in verse.links}),
            E.svg(
                E.title(replace_invalid_characters(description)),
                *lines,
                width=str(_LINK_PIXELS),
                height=str(height),
                role="img",
            ),
            _build_column(verse.target_tokens, {link[1] for link in verse.links}),
            {"class": "alignment", "style": f"--row-height: {_ROW_PIXELS}px"},
        ),
    )


def _build_column(tokens: Sequence[str], linked_indices: set[int]) -> Element:
    return E.ol(
        *(
            E.li(
                E.bdi(replace_invalid_characters(token)),
                {} if index in linked_indices else {"class": "note"},
            )
            for index, token in enumerate(tokens)
        )
    )
