"""`corpus editions`, `runs`, `show` and `sql`."""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.alignment_output import print_aligned_verses
from verseweave.cli.options import At, Catalog, Force, Json, open_corpus
from verseweave.cli.output import WIDTH_SAMPLE_ROWS, print_records, print_rows


def list_editions(
    context: typer.Context, at: At = None, as_json: Json = False, catalog: Catalog = None
) -> None:
    """List the editions."""
    print_records(open_corpus(context, catalog, at).editions(), as_json)


def list_runs(
    context: typer.Context, at: At = None, as_json: Json = False, catalog: Catalog = None
) -> None:
    """List the runs, and whether their text has changed since."""
    print_records(
        open_corpus(context, catalog, at).runs(), as_json, hidden=["settings", "libraries"]
    )


def show_passage(
    context: typer.Context,
    ref: Annotated[
        list[str], typer.Argument(metavar="REF", help="A verse or passage, such as MRK 1:16.")
    ],
    editions: Annotated[
        str | None, typer.Option("--editions", "--edition", metavar="A,B", help="Default: all.")
    ] = None,
    alignment: Annotated[
        str | None,
        typer.Option("--alignment", metavar="SOURCE", help="Draw the word links from SOURCE."),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="With --alignment, draw in an .html file."),
    ] = None,
    force: Force = False,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Show a verse or passage in every edition."""
    corpus, passages = open_corpus(context, catalog, at), " ".join(ref)
    if not alignment:
        if out:
            raise typer.BadParameter("--out needs --alignment SOURCE.")
        print_records(corpus.show(passages, editions), as_json)
        return
    verses = corpus.show_alignment(passages, alignment, editions, out=out, force=force)
    if as_json:
        print_records(verses, as_json)
    elif not out:
        print_aligned_verses(verses)


def run_sql(
    context: typer.Context,
    query: Annotated[
        str, typer.Argument(metavar="QUERY", help="One DuckDB statement. Try: show tables.")
    ],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Write a .csv, .tsv or .parquet file."),
    ] = None,
    force: Force = False,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Run read-only SQL."""
    corpus = open_corpus(context, catalog, at)
    if out:
        corpus.save_sql(query, out, force=force)
        return
    with corpus.sql_result(query) as result:
        with corpus.progress.working("Querying"):
            rows = result.iter_rows()
            first_rows = list(islice(rows, WIDTH_SAMPLE_ROWS))
        print_rows(result.columns, chain(first_rows, rows), as_json)
