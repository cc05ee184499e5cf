"""Finds defects within a verse: leftover markup, mojibake, homoglyphs, and no letters."""

import html
from collections.abc import Callable, Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from verseweave.audit.homoglyphs import HomoglyphDetector
from verseweave.audit.misalignment import Finding
from verseweave.audit.reference_editions import EditionText
from verseweave.schemas.refs import FIRST_SEGMENT
from verseweave.text.normalise import normalise_text

# Each pattern means the same in RE2, which finds the verses, and in `regex`, which repairs them.
# The first two match UTF-8 continuation bytes decoded as Windows-1252. The first omits those that
# valid text can have after a letter: closing marks (‘Ä’, «está»…) and capitals with a caron.
_UNAMBIGUOUS_CONTINUATION = "[\x80-\xaa\xac\xae-\xb3\xb5-\xba\xbc-\xbfŒœŸƒˆ˜‚„†‡•‰€™]"
_ANY_CONTINUATION = "[\x80-\xbfŒœŠšŸŽžƒˆ˜–—‘’‚“”„†‡•…‰‹›€™]"
_MOJIBAKE = (
    f"[ÂÃÄÅ]{_UNAMBIGUOUS_CONTINUATION}|Â[«»]|Ã[«´»][a-z]|[a-z][ÃÄÅ]{_ANY_CONTINUATION}|[áâ][\x80-\x9f€º]{_ANY_CONTINUATION}|á»{_UNAMBIGUOUS_CONTINUATION}"
    f"|(?:[Î-ÑØÙ]{_ANY_CONTINUATION}){{2,}}"
)
_CONTROL = "[\x00-\x08\x0e-\x1f\x7f-\x9f]"
_ENTITY = "&(?:amp|lt|gt|quot|apos|nbsp|#[0-9]{2,5}|#x[0-9A-Fa-f]{2,4});"
_TAG = "</?[A-Za-z][^<>]{0,200}>"
_ENCODING_ERROR = f"{_MOJIBAKE}|{_CONTROL}|\ufffd"
_MARKUP = rf"{_ENTITY}|{_TAG}|\\\+?[a-z0-9]*\*?|[{{}}]+|^(?:[A-Z] )?(?:[0-9]+ ){{2,}}[0-9]{{4,}}"
_REFERENCE = r"\p{Nd}+ ?: ?\p{Nd}+|[(\[][0-9]+[.-][0-9]{1,2}[)\]]"
# Only style tags are stripped. Note and title tags stay, since they mark text that is not the
# verse.
_STYLE_TAG = r"(?i)<(b|i|u|em|strong|span|font|hi)(?: [^<>]*)?>([^<>]*)</\1>"
_CHARACTER_STYLE = r"\\\+?(add|wj|nd|qs|it|bd|em|sc|tl|pn|qt) ([^\\|]*)\\\+?\1\*"


def _find_matching_rows(texts: pa.Array, pattern: str) -> list[int]:
    match_mask = pc.match_substring_regex(texts, pattern)
    return np.flatnonzero(match_mask.to_numpy(zero_copy_only=False)).tolist()


def find_damaged_verses(text: EditionText) -> Iterator[Finding]:
    """Yield a finding for each defect. A verse's repairs are cumulative: its last includes all."""
    is_scripture = bool(len(text.spans)) and text.spans.keys[0] < FIRST_SEGMENT
    homoglyph_detector = HomoglyphDetector(text.texts)
    checks: list[tuple[str, str, Callable[[str], str]]] = [
        ("mojibake", _ENCODING_ERROR, _repair_encoding)
    ]
    # In other texts, tags, placeholders and numbers are often what is to be translated.
    if is_scripture:
        checks += [("markup", _MARKUP, _strip_markup), ("reference", _REFERENCE, str)]
        for row in np.flatnonzero(~text.has_letters).tolist():
            yield _build_finding(text, row, "empty", f"only {text.texts[row].as_py()[:20]!r}")
    if homoglyph_detector.pattern:
        checks.append(("look-alike", homoglyph_detector.pattern, homoglyph_detector.repair_verse))
    repaired_texts: dict[int, str] = {}
    for kind, pattern, repair_text in checks:
        search_pattern = regex.compile(pattern).search
        for row in _find_matching_rows(text.texts, pattern):
            old_text = repaired_texts.get(row) or text.texts[row].as_py()
            if match := search_pattern(old_text):
                repaired_texts[row] = new_text = normalise_text(repair_text(old_text)) or old_text
                detail = (
                    homoglyph_detector.describe_match(match[0])
                    if kind == "look-alike"
                    else _format_match(match)
                )
                yield _build_finding(
                    text,
                    row,
                    kind,
                    detail,
                    repaired_text=None if new_text == old_text else new_text,
                )


def _build_finding(
    text: EditionText, row: int, kind: str, detail: str, repaired_text: str | None = None
) -> Finding:
    return Finding(
        kind=kind,
        key=int(text.spans.keys[row]),
        last_key=int(text.spans.last_keys[row]),
        verse_count=1,
        detail=detail,
        repaired_text=repaired_text,
    )


def _format_match(match: regex.Match[str]) -> str:
    context = match.string[max(match.start() - 12, 0) : match.end() + 12]
    return f"{match[0][:40]!r} in {context[:70]!r}"


def _repair_encoding(verse: str) -> str:
    # Keep the controls from U+0080: each is a byte of a misdecoded letter.
    verse = regex.sub("[\x00-\x08\x0e-\x1f\x7f]", "", verse)
    if not regex.search(_MOJIBAKE, verse):
        return verse
    return _reverse_mojibake(verse) or regex.sub(
        _MOJIBAKE, lambda match: _reverse_mojibake(match[0]) or match[0], verse
    )


def _reverse_mojibake(text: str) -> str | None:
    """Undo decoding UTF-8 as Windows-1252 or Latin-1. Return None if `text` is not that."""
    try:
        return b"".join(
            character.encode("latin-1" if character <= "\xff" else "cp1252") for character in text
        ).decode()
    except UnicodeError:
        return None


def _strip_markup(verse: str) -> str:
    verse = regex.sub(_CHARACTER_STYLE, r"\2", regex.sub(_STYLE_TAG, r"\2", verse))
    return regex.sub(_ENTITY, lambda match: html.unescape(match[0]) or match[0], verse)
