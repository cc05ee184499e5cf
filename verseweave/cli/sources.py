"""`corpus rank` and `corpus align`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import (
    At,
    Catalog,
    Json,
    Licence,
    Method,
    RandomSeed,
    Scheduler,
    Seed,
    Target,
    Top,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_records


def rank_sources(
    context: typer.Context,
    target: Target,
    seed: Seed = None,
    passages: Annotated[
        str | None,
        typer.Option("--passages", metavar="PASSAGES", help="Pass over sources that lack these."),
    ] = None,
    licence: Licence = None,
    method: Method = "auto",
    top: Top = 10,
    random_seed: RandomSeed = 0,
    workers: Workers = None,
    scheduler: Scheduler = None,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Rank the other editions as sources for TARGET."""
    corpus = open_corpus(context, catalog, at, workers, scheduler=scheduler)
    ranking = corpus.rank(
        target,
        seed=seed,
        passages=passages,
        licence=licence,
        method=method,
        top=top,
        random_seed=random_seed,
    )
    print_records(ranking.sources, as_json)


def align_editions(
    context: typer.Context,
    source: Annotated[str | None, typer.Argument(metavar="SOURCE")] = None,
    targets: Annotated[
        list[str] | None,
        typer.Argument(metavar="TARGETS", help="Editions, all, family:NAME or genus:NAME."),
    ] = None,
    seed: Seed = None,
    pairs: Annotated[
        Path | None,
        typer.Option(
            "--pairs",
            metavar="FILE",
            help="Align `source ||| target` lines, and print Pharaoh links.",
        ),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Align the words of SOURCE with each of TARGETS, and store the links."""
    corpus = open_corpus(context, catalog, workers=workers, scheduler=scheduler)
    if pairs and not (source or seed or as_json):
        for line in corpus.align_pairs(pairs):
            print(line)
    elif source and targets and not pairs:
        print_records(corpus.align(source, ",".join(targets).split(","), seed=seed), as_json)
    else:
        raise typer.BadParameter("give SOURCE and TARGETS, or --pairs FILE alone.")
