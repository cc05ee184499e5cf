"""`corpus study`, `directions`, `overlap` and `embeddings`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import (
    At,
    Catalog,
    Force,
    Json,
    RandomSeed,
    Scheduler,
    TrainedRun,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_message, print_records, print_rows


def run_study(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The study, in TOML.")],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="Default: studies/ and the file's name."),
    ] = None,
    tables: Annotated[
        str | None, typer.Option("--tables", metavar="A,B", help="Only these tables.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Scale it down for a laptop.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only list the runs.")] = False,
    force: Force = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Run a grid of experiments, and write its tables and plots."""
    corpus = open_corpus(context, catalog, workers=workers, scheduler=scheduler)
    study_tables = corpus.study(
        file, out=out, force=force, tables=tables, quick=quick, dry_run=dry_run
    )
    if as_json:
        print_records(study_tables, as_json)
    for table in [] if as_json else study_tables:
        print(f"\n{table.title}\n")
        print_rows(table.columns, table.rows, as_json)
        for line in [*table.notes, *table.files]:
            print(line)
    if failures := [failure for table in study_tables for failure in table.failures]:
        print_message("\n".join(["These failed:", *failures]))
        raise typer.Exit(1)


def score_directions(
    context: typer.Context,
    run: TrainedRun,
    passages: Annotated[
        str | None, typer.Option("--passages", metavar="PASSAGES", help="Default: the run's.")
    ] = None,
    pivot: Annotated[
        str | None,
        typer.Option("--pivot", metavar="EDITION", help="Also translate by way of this one."),
    ] = None,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Score a model in every direction: trained, zero-shot and through a pivot."""
    corpus = open_corpus(context, catalog, workers=workers)
    print_records(corpus.directions(run, passages=passages, pivot=pivot), as_json)


def count_overlap(
    context: typer.Context,
    editions: Annotated[list[str], typer.Argument(metavar="EDITION...")],
    seed: Annotated[str, typer.Option("--seed", metavar="PASSAGES", help="The training set.")],
    passages: Annotated[
        str, typer.Option("--passages", metavar="PASSAGES", help="The test set.")
    ] = "rest",
    random_seed: RandomSeed = 0,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Count the words that a training set and a test set share."""
    overlaps = open_corpus(context, catalog, at).overlap(
        ",".join(editions), seed=seed, passages=passages, random_seed=random_seed
    )
    print_records(overlaps, as_json)


def plot_embeddings(
    context: typer.Context,
    run: TrainedRun,
    out: Annotated[
        Path, typer.Option("--out", metavar="FILE", help="A .png, .svg or .pdf to write.")
    ],
    words: Annotated[
        int, typer.Option("--words", metavar="N", help="How many of each language.")
    ] = 150,
    force: Force = False,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Plot a model's embeddings of common words by t-SNE, coloured by language."""
    word_count = open_corpus(context, catalog).plot_embeddings(run, out, words=words, force=force)
    print_rows(["file", "words"], [[str(out), word_count]], as_json)
