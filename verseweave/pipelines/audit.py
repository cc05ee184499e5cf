"""`corpus audit`: detect misaligned and corrupt verses, repair them, and store the findings."""

from collections.abc import Sequence
from dataclasses import replace

from verseweave.audit.misalignment import Finding
from verseweave.audit.pipeline import (
    apply_repairs,
    audit_editions,
    convert_to_defects,
    store_findings,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.runs.context import Context
from verseweave.runs.source_selection import get_length_profile
from verseweave.schemas.records import Defect


def run_audit(
    context: Context, snapshot: Snapshot, edition: str | None, *, fix: bool
) -> list[Defect]:
    """Return the defects of `edition`, or of all editions, with the repaired ones first."""
    editions = [snapshot.get_edition(edition).edition] if edition else list(snapshot.editions)
    if not editions:
        raise InputError("There is no edition to audit. Add one with `corpus ingest`.")
    faults = _find_edition_faults(context, snapshot, editions)
    snapshot, repaired_defects = (
        _commit_repairs(context, snapshot, faults) if fix else (snapshot, [])
    )
    if repaired_defects:
        faults = _find_edition_faults(context, snapshot, editions)
    defects = {name: list(convert_to_defects(snapshot, name, faults[name])) for name in editions}
    if context.version is None:
        from verseweave.catalog.change import Change

        with Change(snapshot) as change:
            for name in editions:
                store_findings(snapshot, change, name, faults[name], defects[name])
            change.commit(f"Audit {edition or 'every edition'}")
    return [*repaired_defects, *(defect for name in editions for defect in defects[name])]


def _find_edition_faults(
    context: Context, snapshot: Snapshot, editions: Sequence[str]
) -> dict[str, list[Finding]]:
    collections: dict[str, list[str]] = {}
    for name in editions:
        collections.setdefault(snapshot.get_edition(name).collection, []).append(name)
    faults: dict[str, list[Finding]] = {}
    for names in collections.values():
        length_profile = get_length_profile(snapshot, names[0])
        if len(snapshot.list_parallel_editions(names[0])) == 1:
            consequence = "are sought by length alone" if length_profile else "cannot be found"
            context.progress.note(
                f"{names[0]} has no edition to be compared with, so shifts {consequence}."
            )
        faults |= audit_editions(snapshot, names, length_profile, context.workers, context.progress)
    return faults


def _commit_repairs(
    context: Context, snapshot: Snapshot, faults: dict[str, list[Finding]]
) -> tuple[Snapshot, list[Defect]]:
    """Commit the safe repairs. Return the resulting snapshot and the repaired defects."""
    from verseweave.catalog.change import Change

    repaired_defects: list[Defect] = []
    with Change(snapshot) as change:
        for name, edition_faults in faults.items():
            repaired_faults = apply_repairs(snapshot, change, name, edition_faults)
            repaired_defects += (
                replace(defect, repair="made")
                for defect in convert_to_defects(snapshot, name, repaired_faults)
            )
        if not repaired_defects:
            return snapshot, []
        version = change.commit(f"Make the audit's {len(repaired_defects):,} safe repairs")
    context.progress.note(
        f"Made {len(repaired_defects):,} repairs as version {version}. "
        f"`corpus diff {snapshot.version}` shows the text that changed, and "
        f"`corpus revert {snapshot.version}` undoes them."
    )
    return Snapshot.open(snapshot.root, version), repaired_defects
