"""`corpus dictionary` and `corpus augment`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import (
    At,
    Catalog,
    Encoding,
    Json,
    RandomSeed,
    Seed,
    Target,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_records

Name = Annotated[str | None, typer.Option("--name", metavar="NAME", help="The dictionary's name.")]
SetName = Annotated[str, typer.Option("--name", metavar="NAME", help="A name, for --mix.")]


def list_dictionaries(
    context: typer.Context, at: At = None, as_json: Json = False, catalog: Catalog = None
) -> None:
    """List the dictionaries."""
    print_records(open_corpus(context, catalog, at).dictionaries(), as_json)


def import_dictionary(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="LIFT, CSV, TSV or XLSX.")],
    name: Name = None,
    language: Annotated[
        str | None,
        typer.Option(
            "--language", metavar="CODE", help="The headwords' language, if not in the file."
        ),
    ] = None,
    gloss_language: Annotated[
        str | None,
        typer.Option(
            "--gloss-language", metavar="CODE", help="The glosses' language, if not in the file."
        ),
    ] = None,
    encoding: Encoding = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Store a dictionary. Drafts of its language then use it."""
    resource = open_corpus(context, catalog).import_dictionary(
        file, name=name, language=language, gloss_language=gloss_language, encoding=encoding
    )
    print_records([resource], as_json)


def induce_dictionary(
    context: typer.Context,
    target: Target,
    source: Annotated[str, typer.Argument(metavar="SOURCE", help="The edition of the glosses.")],
    passages: Annotated[str, typer.Option("--passages", metavar="PASSAGES", help="What to align.")],
    entries: Annotated[
        int, typer.Option("--entries", metavar="N", help="Maximum number of entries.")
    ] = 2000,
    name: Name = None,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Make a dictionary from other books of TARGET, to measure what a real one would add."""
    corpus = open_corpus(context, catalog, workers=workers)
    resource = corpus.induce_dictionary(
        target, source, passages=passages, entries=entries, name=name
    )
    print_records([resource], as_json)


def list_sets(
    context: typer.Context, at: At = None, as_json: Json = False, catalog: Catalog = None
) -> None:
    """List the sets of synthetic pairs."""
    print_records(open_corpus(context, catalog, at).synthetic_sets(), as_json)


def augment_from_dictionary(
    context: typer.Context,
    dictionary: Annotated[str, typer.Argument(metavar="DICTIONARY")],
    name: SetName,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Store a dictionary's entries as pairs."""
    print_records(
        [open_corpus(context, catalog).augment_dictionary(dictionary, name=name)], as_json
    )


def augment_by_pivot(
    context: typer.Context,
    edition: Annotated[str, typer.Argument(metavar="EDITION", help="The side that is kept.")],
    via: Annotated[
        str, typer.Option("--via", metavar="EDITION", help="The side that is translated.")
    ],
    model: Annotated[
        str, typer.Option("--model", metavar="RUN", help="A run, or a pretrained model.")
    ],
    name: SetName,
    into: Annotated[
        str | None,
        typer.Option("--into", metavar="CODE", help="The language. Default: the run's target."),
    ] = None,
    passages: Annotated[str, typer.Option("--passages", metavar="PASSAGES")] = "all",
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Pair EDITION with a machine translation of another edition of its collection."""
    resource = open_corpus(context, catalog, workers=workers).augment_pivot(
        edition, via=via, model=model, name=name, into=into, passages=passages
    )
    print_records([resource], as_json)


def augment_by_substitution(
    context: typer.Context,
    target: Target,
    source: Annotated[
        str, typer.Option("--source", metavar="EDITION", help="In the glosses' language.")
    ],
    dictionary: Annotated[str, typer.Option("--dictionary", metavar="NAME")],
    name: SetName,
    seed: Seed = None,
    top: Annotated[
        int, typer.Option("--top", metavar="K", help="Candidates from each language model.")
    ] = 3,
    ignore: Annotated[
        int, typer.Option("--ignore", metavar="N", help="Skip the N most frequent words.")
    ] = 0,
    filtering: Annotated[
        bool, typer.Option("--filtering", help="Only dictionary words that the seed lacks.")
    ] = False,
    less_repeat: Annotated[
        bool, typer.Option("--less-repeat", help="Filter, and make one pair from a verse.")
    ] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Train on the new pairs in place of the originals.")
    ] = False,
    steps: Annotated[
        int, typer.Option("--steps", metavar="N", help="Training steps of the language models.")
    ] = 2000,
    size: Annotated[
        int, typer.Option("--size", metavar="N", help="Hidden size of the language models.")
    ] = 256,
    random_seed: RandomSeed = 0,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Make new pairs from the seed, by swapping words on both sides."""
    resource = open_corpus(context, catalog).augment_substitute(
        target,
        source=source,
        dictionary=dictionary,
        name=name,
        seed=seed,
        top=top,
        ignore=ignore,
        filtering=filtering,
        less_repeat=less_repeat,
        replace=replace,
        steps=steps,
        size=size,
        random_seed=random_seed,
    )
    print_records([resource], as_json)
