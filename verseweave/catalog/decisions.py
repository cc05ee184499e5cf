"""Human decisions on name forms. They have their own entries, which a rebuild does not change."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, NamedTuple

from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.relations import Kind

if TYPE_CHECKING:
    from verseweave.catalog.change import Change

APPROVED, REJECTED = "approved", "rejected"


class Decision(NamedTuple):
    name: str
    edition: str
    form: str
    status: str
    """`approved` or `rejected`."""


def read_decisions(snapshot: Snapshot, editions: Iterable[str]) -> list[Decision]:
    """List the decisions of `editions`. The approved forms of a name are in order of preference."""
    entries = (snapshot.entries[Kind.DECISIONS].get(edition) for edition in editions)
    tables = (snapshot.read_table(entry).sort_by("preference") for entry in entries if entry)
    return [
        Decision(name=row["name"], edition=row["edition"], form=row["form"], status=row["status"])
        for table in tables
        for row in table.to_pylist()
    ]


class FormDecision(NamedTuple):
    status: str
    author: str


FormDecisions = Mapping[str, FormDecision]
"""The decision on each form of one name in one edition, with approved forms in preference order."""


def list_approved_forms(decisions: FormDecisions) -> list[str]:
    return [form for form, decision in decisions.items() if decision.status == APPROVED]


def read_form_decisions(snapshot: Snapshot, edition: str) -> dict[str, FormDecisions]:
    """Map each name that has decisions in `edition` to those decisions."""
    decisions_by_name: dict[str, dict[str, FormDecision]] = {}
    if entry := snapshot.entries[Kind.DECISIONS].get(edition):
        table = snapshot.read_table(entry).sort_by("preference")
        columns = table.select(["name", "form", "status", "author"]).to_pydict()
        for name, form, status, author in zip(*columns.values(), strict=True):
            decisions_by_name.setdefault(name, {})[form] = FormDecision(status, author)
    return dict(decisions_by_name)


def read_generated_forms(snapshot: Snapshot, edition: str) -> dict[str, dict[str, str]]:
    """Map each name and form that the lexicon build made to `induced` or `proposed`, best first."""
    statuses: dict[str, dict[str, str]] = {}
    if entry := snapshot.entries[Kind.FORMS].get(edition):
        columns = snapshot.read_table(entry, ["name", "form", "status"]).to_pydict()
        for name, form, status in zip(*columns.values(), strict=True):
            statuses.setdefault(name, {})[form] = status
    return statuses


class DecidedForms(NamedTuple):
    """All the decisions on one name in one edition, without their authors."""

    approved: tuple[str, ...] = ()
    """In order of preference."""
    rejected: tuple[str, ...] = ()
    """Sorted."""

    @classmethod
    def from_decisions(cls, decisions: FormDecisions) -> "DecidedForms":
        approved_forms = tuple(list_approved_forms(decisions))
        return cls(approved_forms, tuple(sorted(decisions.keys() - approved_forms)))


class DecisionChange(NamedTuple):
    """One row of `decision_history`."""

    forms: DecidedForms
    previous_forms: DecidedForms
    author: str
    time: str
    version: int


def read_decision_history(snapshot: Snapshot, edition: str) -> dict[str, list[DecisionChange]]:
    """Map each name to the changes of its decisions in `edition`, newest first."""
    rows = [
        row
        for entry in snapshot.entries[Kind.DECISION_HISTORY].values()
        if entry.name.partition(",")[0] == edition
        for row in snapshot.read_table(entry).to_pylist()
    ]
    changes_by_name: dict[str, list[DecisionChange]] = {}
    for row in sorted(rows, key=lambda row: -row["version"]):
        forms, previous_forms = (
            DecidedForms(tuple(row[prefix + APPROVED]), tuple(sorted(row[prefix + REJECTED])))
            for prefix in ("", "previous_")
        )
        changes_by_name.setdefault(row["name"], []).append(
            DecisionChange(forms, previous_forms, row["author"], row["time"], row["version"])
        )
    return changes_by_name


def put_form_decisions(
    snapshot: Snapshot,
    change: "Change",
    edition: str,
    decisions_by_name: Mapping[str, FormDecisions],
) -> None:
    """Add to `change` the replacement of all of `edition`'s decisions by `decisions_by_name`."""
    import pyarrow as pa

    from verseweave.schemas.arrow import get_arrow_schema

    rows = [
        {
            "name": name,
            "edition": edition,
            "language": snapshot.get_edition(edition).language,
            "form": form,
            "status": decision.status,
            "preference": preference,
            "author": decision.author,
        }
        for name in sorted(decisions_by_name)
        for preference, (form, decision) in enumerate(decisions_by_name[name].items(), start=1)
    ]
    if not rows:
        change.drop_entries(lambda entry: entry.kind == Kind.DECISIONS and entry.name == edition)
        return
    table = pa.Table.from_pylist(rows, get_arrow_schema(Kind.DECISIONS))
    change.put_entry(change.prepare_entry(Kind.DECISIONS, edition, table))
