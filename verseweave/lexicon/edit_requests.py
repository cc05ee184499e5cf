"""Conversion of an imported file's edit requests to decisions, with conflict detection."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from verseweave.catalog.authors import PROJECT_AUTHOR
from verseweave.catalog.decisions import APPROVED, REJECTED, read_form_decisions
from verseweave.errors import InputError
from verseweave.lexicon.editor import LexiconEditor, format_decisions, validate_text
from verseweave.lexicon.row_checksums import compute_checksum
from verseweave.names.term_lists import split_term_key
from verseweave.schemas.records import NameEdit

# The search for similar names is slow, and more new terms than this are unlikely to be typos.
_MAX_SIMILARITY_CHECKS = 50


@dataclass(frozen=True)
class EditRequest:
    """One edit from a file. `status` is `approved`, `rejected`, or "" to withdraw a decision."""

    location: str
    name: str
    edition: str
    form: str
    status: str
    rank: int | None = None
    approvals_checksum: str | None = None
    """The checksum of the name's approved forms at export, if the row has an `exported` cell."""
    exported_status: str = ""
    """The decision on this form at export."""
    replaces_approved: bool = False
    """Whether the file's approved forms replace the catalog's, as opposed to extending them."""


class EditImporter:
    """Collects a file's edit requests and applies them to an editor.

    A request without an export state may override the current author's decisions, unless
    `protects_all_decisions` is set. `overwrite` turns off conflict detection.
    """

    def __init__(self, editor: LexiconEditor, overwrite: bool) -> None:
        self.editor, self._overwrite = editor, overwrite
        self.protects_all_decisions = False
        self._requests: dict[tuple[str, str], list[EditRequest]] = {}
        self._unapplied_edits: list[NameEdit] = []
        self._new_term_notes: dict[str, str] = {}

    def skip_request(self, request: EditRequest, cause: object, outcome: str = "skipped") -> None:
        detail = f"{request.location}: {cause}"
        self._unapplied_edits.append(
            NameEdit(request.name, request.edition, request.form, outcome, detail)
        )

    def add_request(self, request: EditRequest) -> None:
        try:
            request = replace(request, form=validate_text("form", request.form))
            key = self._resolve_key(request)
        except InputError as error:
            self.skip_request(request, error)
        else:
            self._requests.setdefault((key, request.edition), []).append(request)

    def _resolve_key(self, request: EditRequest) -> str:
        name_lookup = self.editor.get_name_lookup(request.edition)
        matching_keys = name_lookup.find_matching_keys(request.name)
        # A capitalised name, such as Sin, is not the key term with that label.
        if request.name[:1].isupper():
            matching_keys = [
                key
                for key in matching_keys
                if key == request.name or not split_term_key(key)[1] or key[0].isupper()
            ]
        if matching_keys or request.approvals_checksum is not None or request.status != APPROVED:
            return name_lookup.resolve_key(request.name)
        key = validate_text("name", request.name)
        similar_names = (
            name_lookup.find_similar_keys(key, 0.8)
            if len(self._new_term_notes) < _MAX_SIMILARITY_CHECKS
            else []
        )
        self._new_term_notes[key] = (
            f"new term, though like {', '.join(similar_names)}" if similar_names else "new term"
        )
        name_lookup.add_key(key)
        return key

    def withdraw_unrequested_approvals(self, edition: str) -> None:
        """Withdraw the current author's approvals for the keys that have no request."""
        editor = self.editor
        for key, decisions in read_form_decisions(editor.snapshot, edition).items():
            if (key, edition) not in self._requests:
                retained_forms = [
                    form
                    for form in editor.approved(key, edition)
                    if decisions[form].author != editor.author
                ]
                editor.replace_decisions(
                    key, edition, retained_forms, editor.get_rejected_forms(key, edition)
                )

    def apply_requests(self) -> list[NameEdit]:
        """Apply the requests. Return the edits, followed by the conflicts and skipped requests."""
        for (key, edition), requests in self._requests.items():
            self._apply_name_requests(key, edition, requests)
        edits = [
            replace(edit, detail=self._new_term_notes.get(edit.name)) for edit in self.editor.edits
        ]
        return edits + self._unapplied_edits

    def _apply_name_requests(self, key: str, edition: str, requests: Sequence[EditRequest]) -> None:
        editor = self.editor
        if contradictory_forms := _collect_forms(requests, APPROVED) & _collect_forms(
            requests, REJECTED
        ):
            for request in requests:
                self.skip_request(
                    request, f"the file both approves and rejects {min(contradictory_forms)}."
                )
            return
        current_forms = editor.approved(key, edition), editor.get_rejected_forms(key, edition)
        approved_forms = _order_approved_forms(current_forms[0], requests)
        rejected_forms = (
            set(current_forms[1]) - {request.form for request in requests}
        ) | _collect_forms(requests, REJECTED)
        if (approved_forms, sorted(rejected_forms)) == current_forms:
            return
        if not self._overwrite and any(
            self._has_conflict(key, request, approved_forms) for request in requests
        ):
            current_decisions = format_decisions(editor.get_decisions(key, edition))
            for request in [request for request in requests if request.status] or requests:
                self.skip_request(request, f"the catalog now has {current_decisions}.", "conflict")
        else:
            editor.replace_decisions(key, edition, approved_forms, sorted(rejected_forms))

    def _has_conflict(self, key: str, request: EditRequest, approved_forms: Sequence[str]) -> bool:
        editor = self.editor
        decisions, current_forms = (
            editor.get_decisions(key, request.edition),
            editor.approved(key, request.edition),
        )
        status = decisions[request.form].status if request.form in decisions else ""
        if request.approvals_checksum is not None:
            return request.approvals_checksum != compute_checksum(*current_forms) or status not in (
                request.exported_status,
                request.status,
            )
        overridden_forms = [form for form in current_forms if form not in approved_forms]
        overridden_forms += current_forms[:1] if current_forms[:1] != approved_forms[:1] else []
        overridden_forms += [request.form] if status not in ("", request.status) else []
        protects_same_author = self.protects_all_decisions and editor.author != PROJECT_AUTHOR
        return any(
            protects_same_author or decisions[form].author != editor.author
            for form in overridden_forms
        )


def _collect_forms(requests: Iterable[EditRequest], status: str) -> set[str]:
    return {request.form for request in requests if request.status == status}


def _order_approved_forms(
    current_forms: Sequence[str], requests: Sequence[EditRequest]
) -> list[str]:
    """Return the approved forms after `requests`. A requested rank overrides a current one."""
    approval_requests = [request for request in requests if request.status == APPROVED]
    withdrawn_forms = {request.form for request in requests} - _collect_forms(requests, APPROVED)
    sort_keys: dict[str, tuple[float, int]] = {}
    if not any(request.replaces_approved for request in approval_requests):
        sort_keys = {
            form: (rank, 0)
            for rank, form in enumerate(current_forms, start=1)
            if form not in withdrawn_forms
        }
    for request in approval_requests:
        previous_sort_key = sort_keys.get(request.form, (math.inf, 0))
        # A demoted form sorts after the form that has its new rank, and a promoted one before.
        sort_keys[request.form] = (
            (request.rank, 1 if request.rank > previous_sort_key[0] else -1)
            if request.rank
            else previous_sort_key
        )
    return sorted(sort_keys, key=sort_keys.__getitem__)
