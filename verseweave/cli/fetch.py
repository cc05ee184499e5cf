"""`corpus fetch`."""

from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.ingest_output import print_ingest_results
from verseweave.cli.options import Catalog, Json, Licence, open_corpus
from verseweave.cli.output import print_records

BaseUrl = Annotated[
    str | None,
    typer.Option("--base-url", metavar="URL", help="A mirror: the directory that holds the files."),
]
Cache = Annotated[
    Path | None,
    typer.Option(
        "--cache", metavar="DIR", help="Default: $CORPUS_CACHE, else the user's cache directory."
    ),
]


def fetch_ebible(
    context: typer.Context,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID]...", help="Such as engwebp.")
    ] = None,
    language: Annotated[
        str | None,
        typer.Option("--language", metavar="A,B", help="ISO 639 codes, or English names."),
    ] = None,
    family: Annotated[
        str | None,
        typer.Option("--family", metavar="A,B", help="Families or genera that the catalog knows."),
    ] = None,
    fetch_all: Annotated[
        bool, typer.Option("--all", help="Take every redistributable translation.")
    ] = False,
    licence: Licence = None,
    list_only: Annotated[
        bool, typer.Option("--list", help="Show the translations, and download none.")
    ] = False,
    base_url: BaseUrl = None,
    cache: Cache = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Download redistributable translations from eBible.org, and ingest them."""
    corpus, id_list = open_corpus(context, catalog), ",".join(ids or [])
    if list_only and licence:
        raise typer.BadParameter(
            "--list cannot apply --licence: each licence is inside its translation's archive."
        )
    if list_only:
        translations = corpus.list_ebible(
            id_list, language=language, family=family, base_url=base_url, cache=cache
        )
        print_records(translations, as_json, hidden=["edition", "redistributable"])
    else:
        results = corpus.fetch_ebible(
            id_list,
            language=language,
            family=family,
            all=fetch_all,
            licence=licence,
            base_url=base_url,
            cache=cache,
        )
        print_ingest_results(results, as_json)


def fetch_glottolog(
    context: typer.Context, base_url: BaseUrl = None, cache: Cache = None, catalog: Catalog = None
) -> None:
    """Load the name, family and genus of every language from Glottolog."""
    language_count = open_corpus(context, catalog).fetch_glottolog(base_url=base_url, cache=cache)
    print(f"Imported {language_count:,} languages from Glottolog (CC BY 4.0).")
