"""`corpus ingest` and `corpus languages`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.ingest_output import print_ingest_results
from verseweave.cli.options import (
    At,
    BookNumbering,
    Catalog,
    Encoding,
    Json,
    Scheduler,
    TextColumn,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_records


def ingest_paths(
    context: typer.Context,
    paths: Annotated[
        list[Path], typer.Argument(metavar="PATH...", help="Files, directories or archives.")
    ],
    edition: Annotated[
        str | None,
        typer.Option(
            "--edition", metavar="NAME", help="Default: the file's name without extensions."
        ),
    ] = None,
    language: Annotated[
        str | None,
        typer.Option(
            "--language",
            metavar="CODE",
            help="Default: the file's metadata, or a clear ISO 639 code in the name.",
        ),
    ] = None,
    collection: Annotated[
        str | None,
        typer.Option("--collection", metavar="NAME", help="The closed text. Default: bible."),
    ] = None,
    licence: Annotated[
        str | None, typer.Option("--licence", metavar="TEXT", help="Kept with the edition.")
    ] = None,
    format: Annotated[
        str | None,
        typer.Option("--format", metavar="NAME", help="Default: recognised from the content."),
    ] = None,
    versification: Annotated[
        str | None,
        typer.Option(
            "--versification",
            metavar="NAME",
            help="eng, org, lxx, vul, rsc, rso, a .vrs file, or auto to forget an earlier choice. "
            "Default: the earlier choice, or else declared or inferred.",
        ),
    ] = None,
    replace: Annotated[
        bool,
        typer.Option(
            "--replace",
            help="Make the edition equal the input, removing what the input lacks. "
            "Default: replace only the chapters that the input has.",
        ),
    ] = False,
    prefer: Annotated[
        str | None,
        typer.Option(
            "--prefer", metavar="file|catalog", help="Resolve the verses that both sides changed."
        ),
    ] = None,
    text_column: TextColumn = None,
    book_numbering: BookNumbering = None,
    encoding: Encoding = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Add editions from files, directories or archives."""
    results = open_corpus(context, catalog, workers=workers, scheduler=scheduler).ingest(
        paths,
        edition=edition,
        language=language,
        collection=collection,
        licence=licence,
        format=format,
        encoding=encoding,
        versification=versification,
        text_column=text_column,
        book_numbering=book_numbering,
        replace=replace,
        prefer=prefer,
    )
    print_ingest_results(results, as_json)


def list_languages(
    context: typer.Context, at: At = None, as_json: Json = False, catalog: Catalog = None
) -> None:
    """List the languages, or import their families."""
    if context.invoked_subcommand is None:
        print_records(open_corpus(context, catalog, at).languages(), as_json)


def import_languages(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table of codes, families and genera.")
    ],
    encoding: Encoding = None,
    catalog: Catalog = None,
) -> None:
    """Load families and genera from a CSV, TSV or XLSX table."""
    language_count = open_corpus(context, catalog).import_languages(file, encoding=encoding)
    print(f"Imported {language_count:,} languages.")
