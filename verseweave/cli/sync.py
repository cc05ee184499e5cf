"""`corpus sync`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from verseweave.cli.draft import FallbackSource
from verseweave.cli.options import Catalog, Json, Licence, Sources, Workers, open_corpus
from verseweave.cli.output import print_message, print_records
from verseweave.errors import format_list

if TYPE_CHECKING:
    from verseweave.schemas.records import Synced


def sync_project(
    context: typer.Context,
    project: Annotated[
        Path, typer.Argument(metavar="PROJECT", help="The directory of a Paratext project.")
    ],
    passages: Annotated[
        str, typer.Option("--passages", metavar="PASSAGES", help="What to draft, such as ACT.")
    ],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would change, and change nothing.")
    ] = False,
    edition: Annotated[
        str | None,
        typer.Option("--edition", metavar="NAME", help="Default: the project's earlier edition."),
    ] = None,
    language: Annotated[
        str | None,
        typer.Option("--language", metavar="CODE", help="Default: from the project's settings."),
    ] = None,
    prefer: Annotated[
        str | None,
        typer.Option("--prefer", metavar="file|catalog", help="Resolve verses changed in both."),
    ] = None,
    sources: Sources = None,
    licence: Licence = None,
    fast: Annotated[
        bool | None,
        typer.Option("--fast/--no-fast", help="Use fewer sources. Default: as in the last sync."),
    ] = None,
    fallback_source: FallbackSource = None,
    redraft_all: Annotated[
        bool, typer.Option("--redraft-all", help="Redraft every verse, not only the most outdated.")
    ] = False,
    no_headings: Annotated[
        bool, typer.Option("--no-headings", help="Add no headings or cross-references.")
    ] = False,
    footnotes: Annotated[
        bool, typer.Option("--footnotes", help="Also draft a source's footnotes.")
    ] = False,
    mark_words: Annotated[
        bool, typer.Option("--mark-words", help="List doubtful words in footnotes.")
    ] = False,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Ingest a Paratext project, draft passages, and write them into it."""
    result = open_corpus(context, catalog, workers=workers).sync(
        project,
        passages=passages,
        dry_run=dry_run,
        edition=edition,
        language=language,
        prefer=prefer,
        sources=sources,
        licence=licence,
        fast=fast,
        fallback_source=fallback_source,
        redraft_all=redraft_all,
        headings=not no_headings,
        footnotes=footnotes,
        mark_words=mark_words,
    )
    if dry_run and result.changes and not as_json:
        print_records(result.changes, as_json, hidden=["old_text"])
        print()
    print_records([result], as_json, hidden=["files", "backups", "changes", "left_out"])
    if not as_json:
        _print_notes(result, dry_run)


def _print_notes(result: "Synced", dry_run: bool) -> None:
    for reason in dict.fromkeys(result.left_out.values()):
        refs = [ref for ref, ref_reason in result.left_out.items() if ref_reason == reason]
        print_message(f"Left out each verse that {reason}: {format_list(refs)}.")
    for file in result.files:
        print_message(f"{'Would write' if dry_run else 'Wrote'} {file}.")
    if result.backups:
        print_message(f"The previous files are in {Path(result.backups[0]).parent}.")
    if not result.files:
        print_message("No file of the project needs to change.")
