"""Checking a catalog's files."""

from verseweave.catalog.checksums import find_file_problem
from verseweave.catalog.snapshot import Snapshot
from verseweave.progress import Progress
from verseweave.schemas.records import Finding
from verseweave.schemas.relations import Kind
from verseweave.workers import map_parallel


def verify_snapshot(snapshot: Snapshot, progress: Progress) -> list[Finding]:
    """Report each missing or damaged file of `snapshot`, and each stale entry."""
    entry_files = [
        (entry, file) for entry in snapshot.entries_by_id.values() for file in entry.files
    ]
    problems = map_parallel(
        lambda entry_file: find_file_problem(snapshot.root, entry_file[1]), entry_files
    )
    findings = []
    for problem, (entry, file) in zip(
        progress.track(problems, "Verifying", len(entry_files)), entry_files, strict=True
    ):
        if problem:
            remedy = "Ingest it again" if entry.kind == Kind.EDITION else "Make it again"
            detail = f"{snapshot.root / file}: {remedy}, or restore it from a backup."
            findings.append(Finding(entry.kind.value, entry.name, problem, detail))
        elif changed_ids := snapshot.list_changed_inputs(entry):
            detail = f"Changed since it was made: {', '.join(changed_ids)}."
            findings.append(Finding(entry.kind.value, entry.name, "stale", detail))
    return findings
