"""The file formats of fast_align: `source ||| target` lines in, Pharaoh `i-j` links out."""

from pathlib import Path
from typing import Any

import numpy as np

from verseweave.align.aligner import WordAlignment
from verseweave.errors import InputError
from verseweave.fileio.memory_tables import TABLE_LABEL, convert_to_table

SEPARATOR = "|||"
_PAIR_HEADER = ("source", "target")


def read_pairs(path: Path | str) -> tuple[list[list[str]], list[list[str]]]:
    """Return the source and target tokens of every line; a blank line is an empty pair.

    Only ASCII whitespace separates tokens, as in fast_align, so a no-break space shifts no index.
    """
    try:
        lines = Path(path).read_bytes().removeprefix(b"\xef\xbb\xbf").splitlines()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    source_verses, target_verses = [], []
    for line_number, line in enumerate(lines, start=1):
        try:
            tokens = [token.decode() for token in line.split()] or [SEPARATOR]
        except UnicodeDecodeError as error:
            raise InputError(f"{path}:{line_number}: not UTF-8. Save the file as UTF-8.") from error
        if (separator_count := tokens.count(SEPARATOR)) != 1:
            raise InputError(
                f"{path}:{line_number}: found {separator_count} '{SEPARATOR}' separators. "
                f"Write each pair as 'source {SEPARATOR} target', with the spaces."
            )
        separator_index = tokens.index(SEPARATOR)
        source_verses.append(tokens[:separator_index])
        target_verses.append(tokens[separator_index + 1 :])
    return source_verses, target_verses


def convert_pairs(pairs: Any) -> tuple[list[list[str]], list[list[str]]]:
    """Return the source and target tokens of a table or an iterable of pairs.

    The columns are `source` and `target`, or else the only two. A cell is a list of tokens, or a
    string that is split as in `read_pairs`. A null is an empty sentence.
    """
    table = convert_to_table(pairs, {2: _PAIR_HEADER}).flatten()
    names = [name.lower() for name in table.column_names]
    if not names:
        return [], []
    if set(_PAIR_HEADER) <= set(names):
        table = table.select([names.index(name) for name in _PAIR_HEADER])
    elif len(names) != 2 or names[0] == "target" or names[1] == "source":
        raise InputError(
            f"{TABLE_LABEL}: needs the columns source and target, or only two columns in that "
            f"order. It has: {', '.join(table.column_names)[:200]}."
        )
    source_verses, target_verses = (
        [_split_cell(cell, row_number) for row_number, cell in enumerate(column.to_pylist(), 1)]
        for column in table.columns
    )
    return source_verses, target_verses


def _split_cell(cell: object, row_number: int) -> list[str]:
    if cell is None or isinstance(cell, str):
        return [token.decode() for token in (cell or "").encode().split()]
    if isinstance(cell, list) and all(isinstance(token, str) for token in cell):
        return cell
    raise InputError(
        f"{TABLE_LABEL}:{row_number}: expected a string or a list of strings, but got "
        f"{repr(cell)[:60]}."
    )


def format_pharaoh_lines(alignment: WordAlignment, pair_count: int) -> list[str]:
    """Return one line of zero-based `source-target` links for each of `pair_count` verse pairs."""
    source_indices, target_indices = (
        alignment.source_index[alignment.is_selected],
        alignment.target_index[alignment.is_selected],
    )
    link_texts = [
        f"{source_index}-{target_index}"
        for source_index, target_index in zip(
            source_indices.tolist(), target_indices.tolist(), strict=True
        )
    ]
    link_starts = np.searchsorted(
        alignment.pair_index[alignment.is_selected], np.arange(pair_count + 1)
    )
    return [
        " ".join(link_texts[link_starts[pair_index] : link_starts[pair_index + 1]])
        for pair_index in range(pair_count)
    ]
