"""`corpus backtranslate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import At, Catalog, Force, Json, Workers, open_corpus
from verseweave.cli.output import print_rows


def backtranslate_passages(
    context: typer.Context,
    edition: Annotated[str, typer.Argument(metavar="EDITION", help="The team's edition.")],
    into: Annotated[
        str,
        typer.Option("--into", metavar="EDITION", help="An edition in the consultant's language."),
    ],
    passages: Annotated[
        str, typer.Option("--passages", metavar="PASSAGES", help="The verses to render.")
    ] = "all",
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="An .html or .tsv file to write.")
    ] = None,
    force: Force = False,
    at: At = None,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Render a team's text word for word, for a consultant."""
    verses = open_corpus(context, catalog, at, workers).backtranslate(
        edition, into, passages=passages, out=out, force=force
    )
    if as_json:
        records = list(map(asdict, verses))
        print_rows(list(records[0]), (list(record.values()) for record in records), as_json)
    elif out:
        print(out)
    else:
        print_rows(["ref", "literal"], ([verse.ref, verse.literal] for verse in verses), as_json)
