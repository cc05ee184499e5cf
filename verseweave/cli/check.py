"""`corpus check`."""

from typing import Annotated

import typer

from verseweave.cli.options import At, Catalog, Json, Sources, Workers, open_corpus
from verseweave.cli.output import print_message, print_records


def check_edition(
    context: typer.Context,
    edition: Annotated[str, typer.Argument(metavar="EDITION", help="The edition to check.")],
    passages: Annotated[
        str | None,
        typer.Option("--passages", metavar="PASSAGES", help="What to check. Default: all."),
    ] = None,
    sources: Sources = None,
    workers: Workers = None,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Find likely errors in a team's text, by comparing it with many sources."""
    corpus = open_corpus(context, catalog, at, workers)
    findings = corpus.check(edition, passages=passages, sources=sources)
    print_records(findings, as_json)
    if not findings:
        print_message("Nothing was found.")
