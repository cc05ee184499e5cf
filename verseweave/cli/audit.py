"""`corpus audit`."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from verseweave.cli.options import At, Catalog, Json, Workers, open_corpus
from verseweave.cli.output import print_message, print_records, print_rows

if TYPE_CHECKING:
    from verseweave.schemas.records import Defect

_MAX_LISTED_DEFECTS = 60


def audit_editions(
    context: typer.Context,
    edition: Annotated[
        str | None, typer.Argument(metavar="EDITION", help="Default: every edition.")
    ] = None,
    fix: Annotated[
        bool, typer.Option("--fix", help="Make the safe repairs, as a new version.")
    ] = False,
    list_all: Annotated[
        bool, typer.Option("--all", help="List every finding, however many there are.")
    ] = False,
    workers: Workers = None,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Find misaligned, missing and damaged verses."""
    defects = open_corpus(context, catalog, at, workers).audit(edition, fix=fix)
    if as_json or list_all or len(defects) <= _MAX_LISTED_DEFECTS:
        print_records(defects, as_json)
    else:
        _print_summary(defects)
        print_message(f"That sums up {len(defects):,} findings. --all lists them.")
    if not defects:
        print_message("Nothing was found.")
    if repairable_count := sum(defect.repair == "safe" for defect in defects):
        print_message(f"--fix can safely repair {repairable_count:,}.")


def _print_summary(defects: Sequence["Defect"]) -> None:
    groups: dict[tuple[str, str], list[Defect]] = {}
    for defect in defects:
        groups.setdefault((defect.edition, defect.kind), []).append(defect)
    rows = []
    for (edition, kind), group_defects in sorted(groups.items()):
        repair_counts = Counter(defect.repair for defect in group_defects)
        largest_defect = max(group_defects, key=lambda defect: defect.verses)
        counts = [
            len(group_defects),
            sum(defect.verses for defect in group_defects),
            repair_counts["safe"],
            repair_counts["made"],
        ]
        rows.append([edition, kind, *counts, f"{largest_defect.ref}: {largest_defect.detail}"])
    print_rows(["edition", "kind", "findings", "verses", "safe", "made", "example"], rows, False)
