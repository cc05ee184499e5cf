"""Word alignments in the terminal: each source token above the target tokens that it links to."""

import shutil
from collections.abc import Sequence

from verseweave.cli.output import escape_controls, measure_width
from verseweave.schemas.records import AlignedVerse

_GAP = "  "


def print_aligned_verses(verses: Sequence[AlignedVerse]) -> None:
    for verse in verses:
        print(f"{verse.ref}  {verse.source} and {verse.target}\n")
        _print_columns(_build_columns(verse))
        linked_indices = {target_index for _, target_index in verse.links}
        if unlinked_tokens := [
            _format_token(verse.target_tokens, index)
            for index in range(len(verse.target_tokens))
            if index not in linked_indices
        ]:
            print(f"Unlinked in {verse.target}: {' '.join(unlinked_tokens)}\n")


def _format_token(tokens: Sequence[str], index: int) -> str:
    """Append the token's one-based position, from which a reader recovers the word order."""
    return f"{escape_controls(tokens[index])}({index + 1})"


def _build_columns(verse: AlignedVerse) -> list[tuple[str, str, str]]:
    linked_tokens: list[list[str]] = [[] for _ in verse.source_tokens]
    for source_index, target_index in verse.links:
        linked_tokens[source_index].append(_format_token(verse.target_tokens, target_index))
    return [
        (escape_controls(token), "|" if target_tokens else "", " ".join(target_tokens))
        for token, target_tokens in zip(verse.source_tokens, linked_tokens, strict=True)
    ]


def _print_columns(columns: Sequence[tuple[str, str, str]]) -> None:
    """Print three-line `columns` side by side, wrapped at the terminal's width."""
    max_width, lines = shutil.get_terminal_size().columns, ["", "", ""]
    for column in columns:
        width = max(map(measure_width, column))
        if lines[0] and measure_width(lines[0]) + width > max_width:
            print(*map(str.rstrip, lines), "", sep="\n")
            lines = ["", "", ""]
        lines = [
            line + cell + " " * (width - measure_width(cell)) + _GAP
            for line, cell in zip(lines, column, strict=True)
        ]
    print(*map(str.rstrip, lines), "", sep="\n")
