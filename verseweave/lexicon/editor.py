"""A transaction of lexicon decisions, buffered in memory and committed as one version."""

from collections.abc import Iterable, Iterator, Sequence

import regex

from verseweave.catalog.authors import get_current_author
from verseweave.catalog.change import Change, ConflictError, retry_on_conflict
from verseweave.catalog.decisions import (
    APPROVED,
    REJECTED,
    DecidedForms,
    FormDecision,
    FormDecisions,
    list_approved_forms,
    put_form_decisions,
    read_form_decisions,
    read_generated_forms,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.term_verses import put_term_verses, read_term_verses
from verseweave.errors import InputError
from verseweave.lexicon.name_lookup import NameLookup
from verseweave.progress import Progress
from verseweave.schemas.names import MAX_NAME_LENGTH
from verseweave.schemas.records import NameEdit
from verseweave.text.normalise import normalise_text
from verseweave.text.tokenise import fold_case

FORM_SEPARATOR = "||"
"""Separates the forms in one cell, as in Paratext."""

_INVALID_TEXT = regex.compile(r"[\p{Cc}\p{Cs}\ufffd-\uffff]|\|\|")


def validate_text(field_name: str, text: str) -> str:
    """Return `text` normalised, or raise `InputError` if it is not a valid name or form."""
    text = normalise_text(text)
    if not 0 < len(text) <= MAX_NAME_LENGTH or _INVALID_TEXT.search(text):
        raise InputError(
            f"{text[:40]!r} cannot be a {field_name}. "
            f"Use 1 to {MAX_NAME_LENGTH} characters of readable text, without {FORM_SEPARATOR}."
        )
    return text


class DecisionConflictError(ConflictError):
    """Another writer changed the decisions on the name `key` to `decisions`."""

    def __init__(self, key: str, edition: str, decisions: FormDecisions) -> None:
        super().__init__(
            f"While you edited {key} in {edition}, it became: {format_decisions(decisions)}. "
            "None of your edits was stored. Check that decision, and repeat the edits."
        )


class LexiconEditor:
    """Buffers decisions until `commit`. Each call sees the results of earlier calls.

    `set`, `approve`, `reject`, `reset`, `approved` and `edits` are public: see docs/curation.md.
    `name` is a key or an alias. An unknown `name` or `edition`, or an invalid form, raises
    `InputError`.
    """

    def __init__(self, snapshot: Snapshot, progress: Progress) -> None:
        self.snapshot, self._progress = snapshot, progress
        self.author = get_current_author()
        self._lookup_by_collection: dict[str, NameLookup] = {}
        self._base_decisions: dict[str, dict[str, FormDecisions]] = {}
        self._edited_decisions: dict[str, dict[str, FormDecisions]] = {}
        self._generated_forms: dict[str, dict[str, dict[str, str]]] = {}
        self._term_verses: dict[str, dict[str, list[int]]] = {}

    def set(
        self, name: str, edition: str, forms: str | Iterable[str], *, new: bool = False
    ) -> None:
        """Replace the approved forms with `forms`, best first.

        If `new`, add `name` as a user-defined term.
        """
        validated_forms = [
            validate_text("form", form) for form in ([forms] if isinstance(forms, str) else forms)
        ]
        if not validated_forms:
            raise InputError(f"Give a form for {name!r}.")
        name_lookup = self.get_name_lookup(edition)
        if new:
            name_lookup.add_key(key := validate_text("name", name))
        else:
            key = name_lookup.resolve_key(name, "To add it as a term of your own, give --new.")
        self.replace_decisions(key, edition, validated_forms, self.get_rejected_forms(key, edition))

    def approve(self, name: str, edition: str, form: str | None = None) -> None:
        """Append `form` to the approved forms. The default is the form now in use."""
        key, form = self._resolve_form(name, edition, form)
        self.replace_decisions(
            key,
            edition,
            [*self.approved(key, edition), form],
            self.get_rejected_forms(key, edition),
        )

    def reject(self, name: str, edition: str, form: str | None = None) -> None:
        """Reject `form`, so that no run uses it. The default is the form now in use."""
        key, form = self._resolve_form(name, edition, form)
        remaining_forms = [
            approved_form for approved_form in self.approved(key, edition) if approved_form != form
        ]
        self.replace_decisions(
            key, edition, remaining_forms, [*self.get_rejected_forms(key, edition), form]
        )
        if set(self.get_form_statuses(key, edition).values()) == {REJECTED}:
            self._progress.note(
                f"{key} has no form left in {edition}, so a draft may copy a source's spelling "
                "or omit it. Give one with `lexicon set`."
            )

    def reset(self, name: str, edition: str, form: str | None = None) -> None:
        """Withdraw the decision on `form`. The default is all decisions on `name` in `edition`."""
        key = self.get_name_lookup(edition).resolve_key(name)
        withdrawn_forms = (
            [self._resolve_form(key, edition, form)[1]]
            if form
            else self.get_decisions(key, edition)
        )
        remaining_approved_forms, remaining_rejected_forms = (
            [decided_form for decided_form in forms if decided_form not in withdrawn_forms]
            for forms in (self.approved(key, edition), self.get_rejected_forms(key, edition))
        )
        self.replace_decisions(key, edition, remaining_approved_forms, remaining_rejected_forms)

    def compare_and_set(
        self, key: str, edition: str, expected_forms: DecidedForms, new_forms: DecidedForms
    ) -> None:
        """Replace the decisions on `key` by `new_forms`, provided that they are `expected_forms`.

        Otherwise raise `DecisionConflictError`, as `commit` does if they change before it. A
        repeated call has no effect.
        """
        approved_forms, rejected_forms = (
            [validate_text("form", form) for form in forms] for forms in new_forms
        )
        decisions = self.get_decisions(key, edition)
        current_forms = DecidedForms.from_decisions(decisions)
        if current_forms == (tuple(approved_forms), tuple(sorted(rejected_forms))):
            return
        if current_forms != (expected_forms.approved, tuple(sorted(expected_forms.rejected))):
            raise DecisionConflictError(key, edition, decisions)
        self.replace_decisions(key, edition, approved_forms, rejected_forms)

    def _resolve_form(self, name: str, edition: str, form: str | None) -> tuple[str, str]:
        """Return the key of `name`, and `form` in the letter case that the lexicon has for it."""
        key = self.get_name_lookup(edition).resolve_key(name)
        form_statuses = self.get_form_statuses(key, edition)
        if form is None:
            usable_forms = [
                known_form for known_form, status in form_statuses.items() if status != REJECTED
            ]
            if not usable_forms:
                raise InputError(f"{key} has no form in {edition}. Give one with `lexicon set`.")
            return key, usable_forms[0]
        form = validate_text("form", form)
        matching_forms = (
            [form]
            if form in form_statuses
            else [
                known_form
                for known_form in form_statuses
                if fold_case(known_form) == fold_case(form)
            ]
        )
        if form_statuses and not matching_forms:
            self._progress.note(
                f"{form} is new: {key} has {', '.join(form_statuses)} in {edition}."
            )
        return key, matching_forms[0] if matching_forms else form

    def get_name_lookup(self, edition: str) -> NameLookup:
        collection = self.snapshot.get_edition(edition).collection
        if collection not in self._lookup_by_collection:
            self._lookup_by_collection[collection] = NameLookup(self.snapshot, collection)
        return self._lookup_by_collection[collection]

    def get_decisions(self, key: str, edition: str) -> FormDecisions:
        if edition not in self._base_decisions:
            self._base_decisions[edition] = read_form_decisions(self.snapshot, edition)
        return self._edited_decisions.get(edition, {}).get(
            key, self._base_decisions[edition].get(key, {})
        )

    def approved(self, key: str, edition: str) -> list[str]:
        """Return the approved forms of the name `key` in `edition`, best first."""
        return list_approved_forms(self.get_decisions(key, edition))

    def get_rejected_forms(self, key: str, edition: str) -> list[str]:
        decisions = self.get_decisions(key, edition)
        return [form for form, decision in decisions.items() if decision.status == REJECTED]

    def get_form_statuses(self, key: str, edition: str) -> dict[str, str]:
        """Map each form of `key` to its status. The first form that is not rejected is the best."""
        if edition not in self._generated_forms:
            self._generated_forms[edition] = read_generated_forms(self.snapshot, edition)
        decided_statuses = {
            form: decision.status for form, decision in self.get_decisions(key, edition).items()
        }
        return decided_statuses | self._generated_forms[edition].get(key, {}) | decided_statuses

    def replace_decisions(
        self,
        key: str,
        edition: str,
        forms_to_approve: Sequence[str],
        forms_to_reject: Sequence[str],
    ) -> None:
        """Replace the decisions on `key` in `edition`. An unchanged decision keeps its author."""
        previous_decisions = self.get_decisions(key, edition)
        statuses = dict.fromkeys(forms_to_approve, APPROVED)
        statuses |= {form: REJECTED for form in sorted(forms_to_reject) if form not in statuses}
        self._edited_decisions.setdefault(edition, {})[key] = {
            form: previous_decisions[form]
            if form in previous_decisions and previous_decisions[form].status == status
            else FormDecision(status, self.author)
            for form, status in statuses.items()
        }

    def set_term_verses(self, key: str, edition: str, verse_keys: list[int]) -> None:
        """Replace the verses in which `edition` has the key term `key`."""
        self._term_verses.setdefault(edition, {})[key] = verse_keys

    @property
    def edits(self) -> list[NameEdit]:
        """The differences from the version that this editor read."""
        return [
            NameEdit(key, edition, form, outcome)
            for edition, decisions_by_key in self._edited_decisions.items()
            for key, new_decisions in decisions_by_key.items()
            for form, outcome in _diff_decisions(
                self._base_decisions[edition].get(key, {}), new_decisions
            )
        ]

    def commit(self, message: str | None = None) -> None:
        """Merge the edits into the latest version, or raise `ConflictError` and store nothing."""
        edits = self.edits
        changed_decisions: dict[str, dict[str, FormDecisions]] = {}
        for edit in edits:
            changed_decisions.setdefault(edit.edition, {})[edit.name] = self.get_decisions(
                edit.name, edit.edition
            )
        changed_term_verses = {
            edition: verse_keys
            for edition, verse_keys in self._term_verses.items()
            if not verse_keys.items() <= read_term_verses(self.snapshot, edition).items()
        }

        def commit_decisions(latest_snapshot: Snapshot) -> None:
            with Change(latest_snapshot) as change:
                for edition, decisions in changed_decisions.items():
                    put_form_decisions(
                        latest_snapshot,
                        change,
                        edition,
                        self._merge_decisions(latest_snapshot, edition, decisions),
                    )
                for edition, verse_keys in changed_term_verses.items():
                    put_term_verses(latest_snapshot, change, edition, verse_keys)
                change.commit(message or _format_commit_message(edits))

        if changed_decisions or changed_term_verses:
            retry_on_conflict(Snapshot.open(self.snapshot.root), commit_decisions)

    def _merge_decisions(
        self, latest_snapshot: Snapshot, edition: str, edited_decisions: dict[str, FormDecisions]
    ) -> dict[str, FormDecisions]:
        merged_decisions = read_form_decisions(latest_snapshot, edition)
        for key, local_decisions in edited_decisions.items():
            latest_decisions, base_decisions = (
                merged_decisions.get(key, {}),
                self._base_decisions[edition].get(key, {}),
            )
            if _list_statuses(latest_decisions) == _list_statuses(base_decisions):
                merged_decisions[key] = local_decisions
            elif _list_statuses(latest_decisions) != _list_statuses(local_decisions):
                raise DecisionConflictError(key, edition, latest_decisions)
        return merged_decisions


def format_decisions(decisions: FormDecisions) -> str:
    descriptions = (f"{form} {status} by {author}" for form, (status, author) in decisions.items())
    return ", ".join(descriptions) or "no decision"


def _list_statuses(decisions: FormDecisions) -> list[tuple[str, str]]:
    return [(form, decision.status) for form, decision in decisions.items()]


def _diff_decisions(
    old_decisions: FormDecisions, new_decisions: FormDecisions
) -> Iterator[tuple[str, str]]:
    common_forms = set(list_approved_forms(old_decisions)) & set(list_approved_forms(new_decisions))
    old_order, new_order = (
        [form for form in decisions if form in common_forms]
        for decisions in (old_decisions, new_decisions)
    )
    reordered_forms = {
        form for form, old_form in zip(new_order, old_order, strict=True) if form != old_form
    }
    for form, decision in new_decisions.items():
        if (
            form in reordered_forms
            or form not in old_decisions
            or old_decisions[form].status != decision.status
        ):
            yield form, decision.status
    yield from ((form, "reset") for form in old_decisions if form not in new_decisions)


def _format_commit_message(edits: Sequence[NameEdit]) -> str:
    names = {(edit.name, edit.edition) for edit in edits}
    if len(names) > 1:
        return f"Edit {len(edits):,} forms of names"
    summary = ", ".join(f"{edit.form} {edit.outcome}" for edit in edits)
    return f"Edit {edits[0].name} in {edits[0].edition}: {summary}"
