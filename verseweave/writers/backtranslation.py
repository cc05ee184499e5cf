"""A back-translation as an HTML page or as TSV."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from importlib.resources import files

from lxml.builder import E

from verseweave.schemas.glosses import BacktranslatedVerse, Gloss, GlossKind
from verseweave.schemas.records import Edition
from verseweave.schemas.relations import MACHINE
from verseweave.text.spreadsheet import format_tsv
from verseweave.writers.page import Element, render_page
from verseweave.writers.usfm import replace_invalid_characters

_WARNING = (
    "A machine's word-for-word rendering of the team's text, in the team's word order. It is not "
    "a translation to publish. Confirm with the team anything that looks wrong."
)
_LEGEND = (
    (GlossKind.WORD, "word", "The usual translation. Other translations are in small type."),
    (GlossKind.PHRASE, "phrase", "Words that are translated together. Their parts are below."),
    (GlossKind.UNCERTAIN, "?word", "A guess from little evidence."),
    (GlossKind.STEM, "~word", "A new form, guessed from similar words. Its affixes may be missed."),
    (GlossKind.NAME, "[Name]", "A name as the team spelled it, with a guess if there is one."),
    (GlossKind.VARIANT, "[wrod ≈ word]", "A form that occurs once, and may misspell a usual one."),
    (GlossKind.UNKNOWN, "[word]", "An unknown word, as the team wrote it."),
    (GlossKind.PARTICLE, "·", "A frequent word with no regular counterpart."),
)


def render_gloss_tsv(verses: Sequence[BacktranslatedVerse]) -> bytes:
    """Return a header and one row per verse."""
    rows = [
        (
            verse.native_ref,
            verse.origin,
            verse.text,
            verse.literal,
            " | ".join(f"{gloss.text} = {gloss.gloss}" for gloss in verse.glosses),
        )
        for verse in verses
    ]
    return format_tsv([("ref", "origin", "text", "literal", "glosses"), *rows])


def render_gloss_page(
    verses: Sequence[BacktranslatedVerse], *, edition: Edition, into: Edition, method: str
) -> bytes:
    """Return a self-contained page. `method` describes the training data."""
    translations = (
        gloss.gloss for verse in verses for gloss in verse.glosses if gloss.kind == GlossKind.WORD
    )
    source_direction = _detect_direction(verse.text for verse in verses)
    source_attributes = {"lang": edition.language, "dir": source_direction}
    target_attributes = {"lang": into.language, "dir": _detect_direction(translations)}
    legend = (
        element
        for kind, example, meaning in _LEGEND
        for element in (E.dt(E.span(example, {"class": kind.value})), E.dd(meaning))
    )
    return render_page(
        f"Back-translation of {edition.edition} with the words of {into.edition}",
        [
            E.p(f"{_WARNING} {method}", {"class": "note"}),
            E.dl(*legend, {"class": "legend"}),
            *(_build_section(verse, source_attributes, target_attributes) for verse in verses),
        ],
        extra_style=files(__package__).joinpath("backtranslation.css").read_text("utf-8"),
    )


def _detect_direction(texts: Iterable[str]) -> str:
    """Return the direction of most letters. `dir="auto"` would follow the first letter alone."""
    counts = Counter(map(unicodedata.bidirectional, "".join(texts)))
    return "rtl" if counts["R"] + counts["AL"] > counts["L"] else "ltr"


def _build_section(
    verse: BacktranslatedVerse, source_attributes: dict[str, str], target_attributes: dict[str, str]
) -> Element:
    literal_parts = [
        part
        for gloss in verse.glosses
        for part in (
            replace_invalid_characters(gloss.leading_punctuation),
            _build_gloss(gloss),
            replace_invalid_characters(f"{gloss.trailing_punctuation} "),
        )
    ]
    columns = (
        E.li(
            E.span(replace_invalid_characters(gloss.add_punctuation(gloss.text))),
            E.span(_build_gloss(gloss), target_attributes),
            E.small(replace_invalid_characters(", ".join(gloss.alternatives)), target_attributes),
        )
        for gloss in verse.glosses
    )
    draft_labels = [E.small(" unedited machine draft")] if verse.origin == MACHINE else []
    return E.section(
        E.h2(E.bdi(replace_invalid_characters(verse.native_ref)), *draft_labels),
        E.p(
            *(literal_parts or [replace_invalid_characters(verse.literal)]),
            target_attributes | {"class": "literal"},
        ),
        E.ol(*columns, source_attributes | {"class": "interlinear"}),
    )


def _build_gloss(gloss: Gloss) -> Element:
    """Isolate the gloss, since a copied word may run against the direction of its line."""
    return E.bdi(replace_invalid_characters(gloss.gloss), {"class": gloss.kind.value})
