"""Print the results of `ingest` and `fetch`: in full for a few inputs, and else as a summary."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

import typer

from verseweave.cli.output import print_message, print_records, print_rows

if TYPE_CHECKING:
    from verseweave.schemas.records import Ingested

_MAX_RESULT_ROWS = 50
_MAX_NOTE_LINES = 50
_MAX_NOTES_PER_RESULT = 10
_NOTE_WIDTH = 200
_GROUP_KEY_WORDS = 3


def print_ingest_results(results: "Sequence[Ingested]", as_json: bool) -> None:
    """Print the results, their notes and every error. Exit with status 1 if any input failed."""
    if as_json or len(results) <= _MAX_RESULT_ROWS:
        print_records(results, as_json, hidden=["messages"])
    else:
        _print_status_counts(results)
    successes = [result for result in results if result.status != "failed"]
    note_lines = _list_note_lines(successes)
    if len(note_lines) > _MAX_NOTE_LINES:
        note_lines = _summarise_notes(successes)
    error_lines = dict.fromkeys(
        f"Error: {message}"
        for result in results
        if result.status == "failed"
        for message in result.messages
    )
    for line in [*note_lines, *error_lines]:
        print_message(line)
    if len(successes) < len(results):
        raise typer.Exit(1)


def _print_status_counts(results: "Sequence[Ingested]") -> None:
    input_counts = Counter(result.status for result in results)
    rows = [
        (status, count, sum(result.verses for result in results if result.status == status))
        for status, count in input_counts.most_common()
    ]
    print_rows(["status", "inputs", "verses"], rows, as_json=False)


def _shorten_note(note: str) -> str:
    from textwrap import shorten

    return shorten(note, _NOTE_WIDTH, placeholder=" ... (see --json)")


def _list_note_lines(results: "Sequence[Ingested]") -> list[str]:
    lines: list[str] = []
    for result in results:
        lines += map(_shorten_note, result.messages[:_MAX_NOTES_PER_RESULT])
        if (omitted_count := len(result.messages) - _MAX_NOTES_PER_RESULT) > 0:
            lines.append(f"{result.path}: and {omitted_count:,} more. --json lists them all.")
    # The editions of one file may have the same note.
    return list(dict.fromkeys(lines))


def _summarise_notes(results: "Sequence[Ingested]") -> list[str]:
    """Return the count and the first example of each group of similar notes, largest first."""
    notes_by_key: dict[tuple[str, ...], list[str]] = {}
    for result in results:
        for note in result.messages:
            notes_by_key.setdefault(_compute_group_key(note), []).append(note)
    groups = sorted(notes_by_key.values(), key=len, reverse=True)
    return [
        f"{sum(map(len, groups)):,} notes, with one example of each kind:",
        *(f"{len(notes):>7,}  {_shorten_note(notes[0])}" for notes in groups),
        "--json lists them all. The relation `ingest_notes` has those of each stored edition.",
    ]


def _compute_group_key(note: str) -> tuple[str, ...]:
    """Return the first lower-case words after the note's location. Values are not such words."""
    cause = note.partition(": ")[2] or note
    return tuple(re.findall(r"\b[a-z]+\b", cause)[:_GROUP_KEY_WORDS])
