"""Formatting a selection of an edition's verses as a passages string."""

import numpy as np
import pyarrow as pa

from verseweave.catalog.files import extract_spans
from verseweave.schemas.passages import quote_segment_id
from verseweave.schemas.refs import BOOK, FIRST_SEGMENT, format_ref
from verseweave.schemas.verses import Mask


def format_passages(table: pa.Table, selection_mask: Mask) -> str:
    """List each selected segment, or each contiguous range of selected verses within a book."""
    verses = extract_spans(table)
    if verses.keys[0] >= FIRST_SEGMENT:
        return ",".join(map(quote_segment_id, table["ref"].filter(selection_mask).to_pylist()))
    books = verses.keys // BOOK
    continues_range = selection_mask[1:] & selection_mask[:-1] & (books[1:] == books[:-1])
    first_keys = verses.keys[selection_mask & ~np.append(False, continues_range)].tolist()
    last_keys = verses.last_keys[selection_mask & ~np.append(continues_range, False)].tolist()
    return ",".join(map(format_ref, first_keys, last_keys))
