"""`corpus combine` and `corpus hypotheses`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.draft import print_draft_summary
from verseweave.cli.options import (
    BookNumbering,
    Catalog,
    Encoding,
    Force,
    Json,
    RandomSeed,
    RunName,
    TextColumn,
    TsvOut,
    Workers,
    open_corpus,
)


def combine_runs(
    context: typer.Context,
    runs: Annotated[list[str], typer.Argument(metavar="RUN...", help="Runs of one target.")],
    method: Annotated[
        str,
        typer.Option(
            "--method", metavar="NAME", help="consensus, or central: Zhou and Waibel's method."
        ),
    ] = "consensus",
    weights: Annotated[
        str | None,
        typer.Option("--weights", metavar="2,1", help="One for each run. Default: estimated."),
    ] = None,
    run: RunName = None,
    out: TsvOut = None,
    force: Force = False,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Make one draft from all the hypotheses of some runs."""
    try:
        run_weights = [float(weight) for weight in weights.split(",")] if weights else []
    except ValueError:
        raise typer.BadParameter("give --weights as numbers, such as 2,1.") from None
    result = open_corpus(context, catalog, workers=workers).combine(
        ",".join(runs), method=method, weights=run_weights, run=run, out=out, force=force
    )
    print_draft_summary(result, out, as_json)


def import_hypotheses(
    context: typer.Context,
    file: Annotated[
        Path,
        typer.Argument(metavar="FILE", help="A table of verses, or lines that answer a shard."),
    ],
    target: Annotated[
        str, typer.Option("--target", metavar="EDITION", help="What it translates into.")
    ],
    seed: Annotated[
        str,
        typer.Option(
            "--seed", metavar="PASSAGES", help="What the system saw of the target, or none."
        ),
    ],
    refs: Annotated[
        Path | None,
        typer.Option(
            "--refs", metavar="FILE", help="For plain lines. Default: FILE's name, ending in .refs."
        ),
    ] = None,
    held_out: Annotated[
        Path | None,
        typer.Option(
            "--held-out",
            metavar="FILE",
            help="Its output for seed verses that it did not train on.",
        ),
    ] = None,
    run: RunName = None,
    format: Annotated[
        str | None, typer.Option("--format", metavar="NAME", help="As for ingest.")
    ] = None,
    encoding: Encoding = None,
    text_column: TextColumn = None,
    book_numbering: BookNumbering = None,
    versification: Annotated[
        str | None,
        typer.Option(
            "--versification", metavar="NAME", help="The file's numbering. Default: the target's."
        ),
    ] = None,
    random_seed: RandomSeed = 0,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Store another system's output as a run, to be scored and combined."""
    result = open_corpus(context, catalog, workers=workers).import_hypotheses(
        file,
        target=target,
        seed=seed,
        refs=refs,
        held_out=held_out,
        run=run,
        format=format,
        encoding=encoding,
        versification=versification,
        text_column=text_column,
        book_numbering=book_numbering,
        random_seed=random_seed,
    )
    print_draft_summary(result, None, as_json, can_write=False)
