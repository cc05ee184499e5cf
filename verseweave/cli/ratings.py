"""`corpus ratings`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import (
    At,
    Catalog,
    Encoding,
    Force,
    Json,
    RandomSeed,
    open_corpus,
)
from verseweave.cli.output import print_records, print_rows


def export_ratings(
    context: typer.Context,
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Runs of one target.")],
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="An .xlsx, .csv or .tsv to write.")
    ],
    source: Annotated[
        str | None,
        typer.Option("--source", metavar="EDITION", help="What raters read. Default: the first."),
    ] = None,
    sample: Annotated[int, typer.Option("--sample", metavar="N", help="How many verses.")] = 100,
    random_seed: RandomSeed = 0,
    force: Force = False,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Write a shuffled sheet of drafts that does not say whose they are."""
    row_count = open_corpus(context, catalog, at).export_ratings(
        ",".join(runs), out, source=source, sample=sample, force=force, random_seed=random_seed
    )
    print_rows(["file", "rows"], [[str(out), row_count]], as_json)


def import_ratings(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A sheet that has been filled in.")],
    rater: Annotated[
        str | None,
        typer.Option("--rater", metavar="NAME", help="For rows that name none. Default: you."),
    ] = None,
    encoding: Encoding = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Store a sheet's answers in the relation `ratings`."""
    corpus = open_corpus(context, catalog)
    print_records(corpus.import_ratings(file, rater=rater, encoding=encoding), as_json)


def summarise_ratings(
    context: typer.Context,
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUN]...")] = None,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Give each run's percentages of accurate, almost accurate and inaccurate verses."""
    print_records(open_corpus(context, catalog, at).ratings(",".join(runs or [])), as_json)
