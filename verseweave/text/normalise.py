"""The stored form of text: Unicode Normalization Form C (NFC), with whitespace collapsed."""

import unicodedata
from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

# Everything that `str.split` splits on, other than a single space between words.
_IRREGULAR_WHITESPACE = (
    r"^ | $|  |[\t-\r\x1c-\x1f\x85\xa0\x{1680}\x{2000}-\x{200a}"
    r"\x{2028}\x{2029}\x{202f}\x{205f}\x{3000}]"
)
# Common ranges whose characters never combine or decompose, so that text in them is already NFC.
NFC_STABLE_RANGES = (
    "\0-\u02ff\u0388-\u0482\u048a-\u058f\u1200-\u135a\u1360-\u167f\u1e00-\u1eff\u2002-\u20cf"
    "\u3000-\u3029\u3041-\u3096\u30a0-\u9fff\uac00-\ud7a3\uff01-\uffef"
)


def normalise_text(text: str) -> str:
    return " ".join(unicodedata.normalize("NFC", text).split())


def normalise_column(texts: Sequence[str] | pa.Array) -> pa.StringArray:
    """Apply `normalise_text` to each of `texts`, skipping those that a regex shows are normal."""
    column = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string())
    needs_normalisation = pc.match_substring_regex(
        column, f"{_IRREGULAR_WHITESPACE}|[^{NFC_STABLE_RANGES}]"
    )
    if not needs_normalisation.true_count:
        return column
    normalised_texts = pc.utf8_normalize(column.filter(needs_normalisation), "NFC")
    has_irregular_whitespace = pc.match_substring_regex(normalised_texts, _IRREGULAR_WHITESPACE)
    if has_irregular_whitespace.true_count:
        collapsed_texts = [
            " ".join(text.split())
            for text in normalised_texts.filter(has_irregular_whitespace).to_pylist()
        ]
        normalised_texts = pc.replace_with_mask(
            normalised_texts, has_irregular_whitespace, pa.array(collapsed_texts)
        )
    return pc.replace_with_mask(column, needs_normalisation, normalised_texts)
