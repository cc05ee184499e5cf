"""The lexicon as spreadsheet rows: one row per form, or a matrix of names by editions."""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from verseweave.catalog.decisions import list_approved_forms, read_form_decisions
from verseweave.catalog.snapshot import Snapshot
from verseweave.lexicon import row_checksums
from verseweave.text.spreadsheet import Row


def _compute_approval_checksums(
    snapshot: Snapshot, editions: Iterable[str]
) -> dict[tuple[str, str], str]:
    return {
        (name, edition): row_checksums.compute_checksum(*list_approved_forms(decisions))
        for edition in editions
        for name, decisions in read_form_decisions(snapshot, edition).items()
    }


def generate_form_rows(
    snapshot: Snapshot, table: pa.Table, editions: Sequence[str], examples: Sequence[list[str]]
) -> Iterator[Row]:
    """Yield the header, and then a row for each form."""
    approval_checksums, example_column_count = (
        _compute_approval_checksums(snapshot, editions),
        max(map(len, examples), default=0),
    )
    yield [
        *table.column_names,
        *(f"example {example_index + 1}" for example_index in range(example_column_count)),
        row_checksums.EXPORTED_COLUMN,
    ]
    rows = (
        row for batch in table.to_batches() for row in zip(*batch.to_pydict().values(), strict=True)
    )
    for row, example_verses in zip(rows, examples, strict=True):
        name, edition, _, form, rank, status = row[:6]
        exported_state = row_checksums.ExportedRowState(
            approvals_checksum=approval_checksums.get((name, edition), ""),
            status=status,
            rank=rank,
            form=form,
        )
        yield [
            *row,
            *example_verses,
            *[""] * (example_column_count - len(example_verses)),
            row_checksums.serialise_row_state(name, edition, exported_state),
        ]


def group_forms_by_name(table: pa.Table) -> dict[str, dict[str, dict[str, str]]]:
    """Map each name and then each edition to its forms, best first, with their statuses."""
    grouped_forms: dict[str, dict[str, dict[str, str]]] = {
        name: {} for name in table["name"].unique().tolist()
    }
    columns = table.sort_by("rank").select(["name", "edition", "form", "status"]).to_pydict()
    for name, edition, form, status in zip(*columns.values(), strict=True):
        grouped_forms[name].setdefault(edition, {})[form] = status
    return grouped_forms


def generate_matrix_rows(
    snapshot: Snapshot, table: pa.Table, editions: Sequence[str]
) -> Iterator[Row]:
    """Yield the header, and then a row for each name."""
    approval_checksums = _compute_approval_checksums(snapshot, editions)
    yield ["name", *editions, row_checksums.EXPORTED_COLUMN]
    for name, forms in group_forms_by_name(table).items():
        cells = [
            (
                edition,
                row_checksums.format_matrix_cell(forms.get(edition, {})),
                approval_checksums.get((name, edition), ""),
            )
            for edition in editions
        ]
        yield [
            name,
            *(cell for _, cell, _ in cells),
            row_checksums.serialise_matrix_state(name, cells),
        ]
