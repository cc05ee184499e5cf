"""Parsing of a table of names into edit requests: all rows of a new table, edits of an export."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from verseweave.catalog.decisions import APPROVED, REJECTED
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, build_unknown_error, get_choice
from verseweave.lexicon import row_checksums
from verseweave.lexicon.edit_requests import EditImporter, EditRequest
from verseweave.lexicon.editor import FORM_SEPARATOR
from verseweave.lexicon.listing import STATUSES
from verseweave.text.normalise import normalise_text
from verseweave.text.placeholders import describe_placeholder

NumberedRow = tuple[int, list[str]]

_FIELD_BY_HEADING = {
    **dict.fromkeys(("name", "names", "term", "terms", "key"), "name"),
    **dict.fromkeys(("form", "forms", "rendering", "renderings"), "form"),
    **{
        name: name
        for name in ("edition", "language", "status", "rank", row_checksums.EXPORTED_COLUMN)
    },
}
_EXPORT_STATE_FIELDS = ("name", "edition", "status", "rank", "form", row_checksums.EXPORTED_COLUMN)
_EXPORTED_HEADING = re.compile(r"confidence|occurrences|frequency|author|example \d+")
_STATUSES = STATUSES | {"approve": APPROVED, "reject": REJECTED}


@dataclass(frozen=True)
class TableHeader:
    line_number: int
    cells: list[str]
    columns: dict[str, int]


def find_header(first_rows: Sequence[NumberedRow]) -> TableHeader | None:
    """Return the first row with a name heading and another cell. Title rows may precede it."""
    for line_number, cells in first_rows:
        headings = [_FIELD_BY_HEADING.get(cell.strip().lower()) for cell in cells]
        if "name" in headings and sum(bool(cell.strip()) for cell in cells) > 1:
            return TableHeader(
                line_number,
                cells,
                {heading: headings.index(heading) for heading in headings if heading},
            )
    return None


def _get_decision_status(status: str) -> str:
    return status if status in (APPROVED, REJECTED) else ""


def _split_forms(cell: str) -> list[str]:
    return [form for form in map(str.strip, cell.split(FORM_SEPARATOR)) if form]


class TableReader:
    """Adds one sheet's edit requests to `importer`. `edition` is the default for its rows."""

    def __init__(
        self, importer: EditImporter, path: str, header: TableHeader, edition: str | None
    ) -> None:
        self._importer, self._editor = importer, importer.editor
        self._path, self._header, self._edition = path, header, edition
        self._editions_by_label = _index_editions_by_label(importer.editor.snapshot)
        self._is_export = row_checksums.EXPORTED_COLUMN in header.columns
        self._column_count = (
            max(column_index for column_index, cell in enumerate(header.cells) if cell.strip()) + 1
        )
        headings = [_FIELD_BY_HEADING.get(cell.strip().lower()) for cell in header.cells]
        if duplicate_fields := [name for name in header.columns if headings.count(name) > 1]:
            raise InputError(
                f"{path}:{header.line_number}: has two {duplicate_fields[0]} columns. Keep one."
            )

    def read_rows(self, rows: Iterable[NumberedRow]) -> None:
        columns = self._header.columns
        edition_columns = {} if "form" in columns else self._find_edition_columns()
        if not (edition_columns or self._edition or {"edition", "language"} & columns.keys()):
            raise InputError(f"{self._path}: has no column named edition. Give --edition.")
        rows = list(rows)
        self._report_unused_columns(rows, is_matrix=bool(edition_columns))
        has_export_state = all(name in columns for name in _EXPORT_STATE_FIELDS)
        for line_number, cells in rows:
            if line_number <= self._header.line_number or cells == self._header.cells:
                continue
            cells += [""] * (self._column_count - len(cells))
            if has_export_state and row_checksums.is_unedited(
                name=cells[columns["name"]],
                edition=cells[columns["edition"]],
                status=cells[columns["status"]],
                rank=cells[columns["rank"]],
                form=cells[columns["form"]],
                cell=cells[columns[row_checksums.EXPORTED_COLUMN]],
            ):
                continue
            fields = {
                name: normalise_text(cells[column_index]) for name, column_index in columns.items()
            }
            request = EditRequest(
                location=f"{self._path}:{line_number}",
                name=fields["name"],
                edition="",
                form=fields.get("form", ""),
                status="",
            )
            try:
                if any(map(str.strip, cells[len(self._header.cells) :])):
                    raise InputError("has more cells than the header.")
                if edition_columns:
                    cell_by_edition = {
                        edition: normalise_text(cells[column_index])
                        for edition, column_index in edition_columns.items()
                    }
                    self._read_matrix_row(
                        request, cell_by_edition, fields.get(row_checksums.EXPORTED_COLUMN, "")
                    )
                else:
                    self._read_form_row(request, fields)
            except InputError as error:
                self._importer.skip_request(request, error)

    def _report_unused_columns(self, rows: Sequence[NumberedRow], is_matrix: bool) -> None:
        """Report each non-empty column that is not read, except those that an export writes.

        `_find_edition_columns` reports the labelled columns of a matrix.
        """
        header = self._header
        for column, label in enumerate(map(normalise_text, header.cells)):
            is_exported = self._is_export and _EXPORTED_HEADING.fullmatch(label.lower())
            if column in header.columns.values() or is_exported or (is_matrix and label):
                continue
            body = (cells for line_number, cells in rows if line_number > header.line_number)
            if any(column < len(cells) and cells[column].strip() for cells in body):
                request = EditRequest(
                    location=f"{self._path}:{header.line_number}",
                    name="",
                    edition=label,
                    form="",
                    status="",
                )
                self._importer.skip_request(request, f"column {column + 1} is not stored.")

    def _resolve_edition(self, label: str) -> str:
        """Resolve `label`: an edition's name, or an unambiguous language code or language name."""
        catalog_editions = self._editor.snapshot.editions
        if label in catalog_editions:
            return label
        editions = self._editions_by_label.get(_normalise_label(label), [])
        if not editions:
            raise build_unknown_error("edition", label, catalog_editions)
        if self._edition in editions or len(editions) == 1:
            return self._edition if self._edition in editions else editions[0]
        raise InputError(f"{label} may mean {' or '.join(editions)}. Write one, or give --edition.")

    def _read_form_row(self, request: EditRequest, fields: dict[str, str]) -> None:
        label = fields.get("edition") or fields.get("language") or self._edition
        if not label:
            raise InputError("names no edition.")
        edition = self._resolve_edition(label)
        status = fields.get("status", "").lower()
        status = status and get_choice("status", status, _STATUSES)
        rank = _parse_rank(fields.get("rank", ""))
        exported_state = row_checksums.parse_row_state(
            request.name, edition, fields.get(row_checksums.EXPORTED_COLUMN, "")
        )
        if exported_state:  # A deleted column keeps its exported value.
            status = status if "status" in fields else exported_state.status
            rank = rank if "rank" in fields else exported_state.rank
            if (request.form, status, rank) == (
                exported_state.form,
                exported_state.status,
                exported_state.rank,
            ):
                return
        request = replace(request, edition=edition, status=status, rank=rank)
        # A placeholder that is already in the lexicon can still be rejected.
        is_new_form = status != REJECTED and not (
            exported_state and exported_state.form == request.form
        )
        if self._skip_placeholder(
            request, [request.name, *_split_forms(request.form) * is_new_form]
        ):
            return
        for form_request in (
            self._diff_exported_row(request, exported_state)
            if exported_state
            else self._build_new_row_requests(request)
        ):
            self._importer.add_request(form_request)

    def _skip_placeholder(self, request: EditRequest, values: Iterable[str]) -> bool:
        """Skip `request` and return True if one of `values` is a missing-value placeholder."""
        cause = next(filter(None, map(describe_placeholder, values)), None)
        if cause:
            self._importer.skip_request(request, f"{cause}, not a name or a form.")
        return bool(cause)

    def _diff_exported_row(
        self, request: EditRequest, exported_state: row_checksums.ExportedRowState
    ) -> list[EditRequest]:
        """Return the requests for the differences between a row and its `exported_state`."""
        exported_status, status = (
            _get_decision_status(exported_state.status),
            _get_decision_status(request.status),
        )
        old_form_request = replace(
            request,
            form=exported_state.form,
            approvals_checksum=exported_state.approvals_checksum,
            exported_status=exported_status,
            status="",
        )
        if not request.form:
            return [replace(old_form_request, status=REJECTED)]
        if request.form != exported_state.form:
            new_form_request = replace(
                old_form_request, status=status or APPROVED, exported_status=""
            )
            new_form_requests = [
                replace(new_form_request, form=form) for form in _split_forms(request.form)
            ]
            return (
                [*new_form_requests, old_form_request]
                if exported_status == APPROVED
                else new_form_requests
            )
        if (
            not status
            and request.rank == 1 != exported_state.rank
            and request.status == exported_state.status
        ):
            status = APPROVED
        return [replace(old_form_request, status=status)] if status or exported_status else []

    def _build_new_row_requests(self, request: EditRequest) -> list[EditRequest]:
        if not request.form:
            raise InputError("has no form.")
        if request.status and not _get_decision_status(request.status):
            key = self._editor.get_name_lookup(request.edition).resolve_key(request.name)
            if request.form not in self._editor.get_form_statuses(key, request.edition):
                raise InputError(
                    f"the lexicon has no such {request.status} form. Mark it approved."
                )
            return []
        new_form_request = replace(
            request, status=request.status or APPROVED, replaces_approved=not self._is_export
        )
        return [replace(new_form_request, form=form) for form in _split_forms(request.form)]

    def _find_edition_columns(self) -> dict[str, int]:
        edition_columns: dict[str, int] = {}
        location, ignored_labels = f"{self._path}:{self._header.line_number}", []
        for column_index, label in enumerate(map(normalise_text, self._header.cells)):
            if _normalise_label(label) in self._editions_by_label:
                if (
                    edition_columns.setdefault(self._resolve_edition(label), column_index)
                    != column_index
                ):
                    raise InputError(f"{location}: has two columns for {label}. Keep one.")
            elif label and _FIELD_BY_HEADING.get(label.lower()) not in (
                "name",
                row_checksums.EXPORTED_COLUMN,
            ):
                ignored_labels.append(label)
        if not edition_columns:
            raise InputError(
                f"{location}: needs a column named form, or columns named after editions or "
                f"languages. It has: {', '.join(self._header.cells)[:200]}."
            )
        for label in ignored_labels:
            self._importer.skip_request(
                EditRequest(location=location, name="", edition=label, form="", status=""),
                "this column names no edition.",
            )
        return edition_columns

    def _read_matrix_row(
        self, row_request: EditRequest, cells: dict[str, str], exported_cell: str
    ) -> None:
        exported_checksums = row_checksums.parse_matrix_state(row_request.name, exported_cell)
        if exported_cell and exported_checksums is None:
            raise InputError(
                f"its {row_checksums.EXPORTED_COLUMN} cell belongs to another name. "
                "Empty it to add a name."
            )
        for edition, cell in cells.items():
            cell_checksum, approvals_checksum = (exported_checksums or {}).get(
                edition, (row_checksums.compute_checksum(""), None)
            )
            if row_checksums.compute_checksum(cell) == cell_checksum:
                continue
            request = replace(
                row_request, edition=edition, approvals_checksum=approvals_checksum, status=APPROVED
            )
            if self._skip_placeholder(
                replace(request, form=cell), [request.name, *_split_forms(cell)]
            ):
                continue
            if not cell:
                self._reject_emptied_cell(replace(request, status=REJECTED), cell_checksum)
            elif approvals_checksum is not None or not cell.endswith(row_checksums.PROPOSAL_MARK):
                for form in _split_forms(cell.removesuffix(row_checksums.PROPOSAL_MARK)):
                    self._importer.add_request(replace(request, form=form, replaces_approved=True))

    def _reject_emptied_cell(self, request: EditRequest, cell_checksum: str) -> None:
        """Reject the forms that an emptied cell had, identified by `cell_checksum`."""
        key = self._editor.get_name_lookup(request.edition).resolve_key(request.name)
        forms = self._editor.get_form_statuses(key, request.edition)
        suffixes = ("", row_checksums.PROPOSAL_MARK)
        candidate_cells = [
            row_checksums.format_matrix_cell(forms),
            *(form + suffix for form in forms for suffix in suffixes),
        ]
        cell = next(
            (
                candidate_cell
                for candidate_cell in candidate_cells
                if row_checksums.compute_checksum(candidate_cell) == cell_checksum
            ),
            None,
        )
        if cell is None:
            self._importer.skip_request(
                request, "the forms that were emptied have changed.", "conflict"
            )
        for form in _split_forms((cell or "").removesuffix(row_checksums.PROPOSAL_MARK)):
            self._importer.add_request(
                replace(
                    request,
                    form=form,
                    exported_status=APPROVED if request.approvals_checksum else "",
                )
            )


def _parse_rank(cell: str) -> int | None:
    if not cell:
        return None
    with suppress(ValueError):
        if (number := float(cell.replace(",", "."))).is_integer() and number >= 1:
            return int(number)
    raise InputError(f"the rank {cell[:40]!r} is not a whole number from 1 up.")


def _normalise_label(text: str) -> str:
    return re.sub(r"[ _]", "-", text.lower())


def _index_editions_by_label(snapshot: Snapshot) -> dict[str, list[str]]:
    language_names = {
        language_record.language: language_record.name or language_record.language
        for language_record in snapshot.list_languages()
    }
    editions_by_label: dict[str, list[str]] = {}
    for edition_record in snapshot.editions.values():
        for label in set(
            map(
                _normalise_label,
                (
                    edition_record.edition,
                    edition_record.language,
                    language_names[edition_record.language],
                ),
            )
        ):
            editions_by_label.setdefault(label, []).append(edition_record.edition)
    return editions_by_label
