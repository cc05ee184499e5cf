"""`corpus export`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import (
    At,
    Catalog,
    Force,
    Json,
    KeepMisaligned,
    Licence,
    Lower,
    Method,
    Mix,
    RandomSeed,
    Seed,
    Sources,
    Top,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_records


def export_shard(
    context: typer.Context,
    config: Annotated[
        str,
        typer.Option(
            "--config", metavar="NAME", help="star (into the target), centred or complete."
        ),
    ] = "star",
    target: Annotated[
        str | None,
        typer.Option(
            "--target", metavar="EDITION", help="Default: the one with the fewest verses."
        ),
    ] = None,
    seed: Seed = None,
    test: Annotated[
        str | None, typer.Option("--test", metavar="PASSAGES", help="The test split, such as MRK.")
    ] = None,
    sources: Sources = None,
    licence: Licence = None,
    top: Top = 10,
    method: Method = "auto",
    asymmetric: Annotated[
        bool,
        typer.Option(
            "--asymmetric", help="Use the sources' whole text, and repeat the seed to their size."
        ),
    ] = False,
    strict: Annotated[
        bool | None,
        typer.Option(
            "--strict/--no-strict",
            help="With --asymmetric, withhold the sources' test verses too.",
            show_default="strict with --config complete",
        ),
    ] = None,
    tags: Annotated[
        str, typer.Option("--tags", metavar="STYLE", help="opt, family, genus, 2xx or none.")
    ] = "opt",
    tokenise: Annotated[
        bool, typer.Option("--tokenise", "--tokenize", help="Split off punctuation, reversibly.")
    ] = False,
    names: Annotated[
        bool, typer.Option("--names", help="Replace names with __NE0, __NE1 and so on.")
    ] = False,
    name_subset: Annotated[
        str | None,
        typer.Option("--name-subset", metavar="all|once|approved", help="Tag only these names."),
    ] = None,
    valid: Annotated[
        float,
        typer.Option("--valid", metavar="SHARE", help="The share of the seed for validation."),
    ] = 0.05,
    random_seed: RandomSeed = 0,
    keep_misaligned: KeepMisaligned = False,
    lower: Lower = False,
    normalise: Annotated[
        bool,
        typer.Option("--normalise", "--normalize", help="Normalise punctuation, as Moses does."),
    ] = False,
    bpe: Annotated[
        int | None,
        typer.Option("--bpe", metavar="N", help="Split words by one BPE vocabulary of this size."),
    ] = None,
    max_words: Annotated[
        int | None, typer.Option("--max-words", metavar="N", help="Drop longer pairs.")
    ] = None,
    max_ratio: Annotated[
        float | None,
        typer.Option(
            "--max-ratio", metavar="X", help="Drop pairs with one side X times the other."
        ),
    ] = None,
    mix: Mix = None,
    output_format: Annotated[
        str,
        typer.Option(
            "--format", metavar="NAME", help="text, or jsonl or parquet with a dataset card."
        ),
    ] = "text",
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="Where the files go.")] = Path(
        "shards"
    ),
    force: Force = False,
    workers: Workers = None,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Write training shards."""
    result = open_corpus(context, catalog, at, workers).export(
        config,
        target=target,
        seed=seed,
        test=test,
        sources=sources,
        licence=licence,
        top=top,
        method=method,
        asymmetric=asymmetric,
        strict=strict,
        tags=tags,
        tokenise=tokenise,
        names=names,
        name_subset=name_subset,
        valid=valid,
        keep_misaligned=keep_misaligned,
        random_seed=random_seed,
        lower=lower,
        normalise=normalise,
        bpe=bpe,
        max_words=max_words,
        max_ratio=max_ratio,
        mix=mix or (),
        format=output_format,
        out=out,
        force=force,
    )
    print_records([result], as_json)
