"""`corpus accept`."""

from typing import Annotated

import typer

from verseweave.cli.options import Catalog, Json, open_corpus
from verseweave.cli.output import print_records


def accept_passages(
    context: typer.Context,
    edition: Annotated[str, typer.Argument(metavar="EDITION")],
    passages: Annotated[
        str,
        typer.Option("--passages", metavar="PASSAGES", help="The verses that were checked."),
    ],
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Record that a person has checked these drafts, so that they join the seed."""
    result = open_corpus(context, catalog).accept_passages(edition, passages)
    print_records([result], as_json, hidden=["left_out"])
