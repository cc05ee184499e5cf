"""The stored format of the `exported` cell, which records a row's state at export.

    form row:    r<crc(name, edition)>:<crc(approved forms)>:<status>:<rank>:<form>
    matrix row:  m<crc(name)>,<edition>:<crc(cell)><crc(approved forms)>,<edition>:...

`crc` is `compute_checksum`. Users keep exported files, so this format must not change.

The cell does not refer to the catalog's history, so an import detects edits even after rows are
sorted, the lexicon is rebuilt, or old versions are garbage-collected.
"""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from zlib import crc32

from verseweave.catalog.decisions import APPROVED, REJECTED
from verseweave.lexicon.editor import FORM_SEPARATOR

EXPORTED_COLUMN = "exported"
PROPOSAL_MARK = " ?"

_ROW_STATE_PATTERN = re.compile(r"r(\w{8}):(\w*):([a-z]+):(\d*):(.+)")


class ExportedRowState(NamedTuple):
    approvals_checksum: str
    status: str
    rank: int | None
    form: str


def compute_checksum(*parts: str) -> str:
    """Return the CRC-32 of `parts` in hexadecimal, or "" in the common case of no parts."""
    return f"{crc32(chr(0).join(parts).encode()):08x}" if parts else ""


def serialise_row_state(name: str, edition: str, state: ExportedRowState) -> str:
    """Return the `exported` cell of a form's row."""
    return ":".join(
        [
            f"r{compute_checksum(name, edition)}",
            state.approvals_checksum,
            state.status,
            str(state.rank or ""),
            state.form,
        ]
    )


def parse_row_state(name: str, edition: str, cell: str) -> ExportedRowState | None:
    """Parse an `exported` cell. Return None if it is malformed, or for another name or edition."""
    match = _ROW_STATE_PATTERN.fullmatch(cell)
    if not match or match[1] != compute_checksum(name, edition):
        return None
    return ExportedRowState(
        approvals_checksum=match[2],
        status=match[3],
        rank=int(match[4]) if match[4] else None,
        form=match[5],
    )


def is_unedited(name: str, edition: str, status: str, rank: str, form: str, cell: str) -> bool:
    """Return whether a row's raw cells equal its `exported` cell. This is the fast path."""
    name_checksum, _, remainder = cell.partition(":")
    return remainder.partition(":")[2] == f"{status}:{rank}:{form}" and name_checksum[
        1:
    ] == compute_checksum(name, edition)


def format_matrix_cell(form_statuses: Mapping[str, str]) -> str:
    """Return the approved forms, joined, or else the best form that is not rejected."""
    for form, status in form_statuses.items():
        if status == APPROVED:
            return FORM_SEPARATOR.join(
                other_form for other_form in form_statuses if form_statuses[other_form] == APPROVED
            )
        if status != REJECTED:
            return form + PROPOSAL_MARK * (status == "proposed")
    return ""


def serialise_matrix_state(name: str, cells: Sequence[tuple[str, str, str]]) -> str:
    """Return a matrix row's `exported` cell from its (edition, cell, approvals checksum) tuples."""
    edition_states = (
        f"{edition}:{compute_checksum(cell)}{approvals_checksum}"
        for edition, cell, approvals_checksum in cells
    )
    return ",".join([f"m{compute_checksum(name)}", *edition_states])


def parse_matrix_state(name: str, cell: str) -> dict[str, tuple[str, str]] | None:
    """Map each edition to (cell checksum, approvals checksum), or return None for another name."""
    name_checksum, *edition_states = cell.split(",")
    if name_checksum != f"m{compute_checksum(name)}":
        return None
    parts = (edition_state.rpartition(":") for edition_state in edition_states)
    return {edition: (checksums[:8], checksums[8:]) for edition, _, checksums in parts}
