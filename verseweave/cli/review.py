"""`corpus write`, `serve` and `report`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import At, Catalog, Force, Json, Workers, open_corpus
from verseweave.cli.output import print_message, print_records

NoHeadings = Annotated[
    bool,
    typer.Option("--no-headings", help="Leave out headings, introductions and cross-references."),
]
Footnotes = Annotated[bool, typer.Option("--footnotes", help="Draft the source's footnotes.")]
MarkWords = Annotated[
    bool, typer.Option("--mark-words", help="List doubtful and carried-over words in footnotes.")
]


def write_drafts(
    context: typer.Context,
    run: Annotated[str, typer.Argument(metavar="RUN")],
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="PATH", help="A file, or a directory for USFM and USX."),
    ] = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format",
            metavar="NAME",
            help="usfm, usx, tsv, csv, xlsx, vref, tmx, po or html. Default: by --out.",
        ),
    ] = None,
    project: Annotated[
        Path | None,
        typer.Option(
            "--project", metavar="DIR", help="Write into this project, in a copy at --out."
        ),
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Change the project itself.")
    ] = False,
    source: Annotated[
        str | None,
        typer.Option(
            "--source", metavar="EDITION", help="Whose paragraphs to follow, or text to set beside."
        ),
    ] = None,
    versification: Annotated[
        str | None,
        typer.Option(
            "--versification", metavar="NAME", help="A scheme or .vrs. Default: the target's."
        ),
    ] = None,
    no_headings: NoHeadings = False,
    footnotes: Footnotes = False,
    mark_words: MarkWords = False,
    force: Force = False,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Write a run's drafts for Paratext, or in another format."""
    result = open_corpus(context, catalog, workers=workers).write(
        run,
        out,
        format=format,
        project=project,
        in_place=in_place,
        force=force,
        source=source,
        versification=versification,
        headings=not no_headings,
        footnotes=footnotes,
        mark_words=mark_words,
    )
    if as_json:
        print_records([result], as_json)
    else:
        print(*result.files, sep="\n")
        print_message(f"Wrote {result.verses:,} verses.")


def serve_review_page(
    context: typer.Context,
    host: Annotated[
        str, typer.Option("--host", metavar="ADDRESS", help="Any but loopback gets a token.")
    ] = "127.0.0.1",
    port: Annotated[int, typer.Option("--port", metavar="N", help="0 takes any free one.")] = 8150,
    token: Annotated[
        str | None,
        typer.Option(
            "--token", metavar="TEXT", envvar="CORPUS_TOKEN", help="Default: a new one each time."
        ),
    ] = None,
    project: Annotated[
        Path | None,
        typer.Option("--project", metavar="DIR", help="A Paratext project that the page can sync."),
    ] = None,
    workers: Workers = None,
    catalog: Catalog = None,
) -> None:
    """Serve the page on which a team reviews drafts."""
    from verseweave.api import Corpus
    from verseweave.web.server import Server

    root = open_corpus(context, catalog).root
    server = Server(Corpus(root, workers=workers), host, port, token, project)
    print(server.url, flush=True)
    print_message("Open that address in a browser. Ctrl-C stops the server.")
    with suppress(KeyboardInterrupt):
        server.run()


def write_report(
    context: typer.Context,
    name: Annotated[str, typer.Argument(metavar="RUN", help="A run, or a target for its latest.")],
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The HTML file.")] = Path(
        "report.html"
    ),
    no_curve: Annotated[
        bool, typer.Option("--no-curve", help="Do not measure the drafter's learning curve.")
    ] = False,
    force: Force = False,
    at: At = None,
    workers: Workers = None,
    catalog: Catalog = None,
) -> None:
    """Write one page on a run's quality, sources, names and licences."""
    print(
        open_corpus(context, catalog, at, workers).report(
            name, out, curve=not no_curve, force=force
        )
    )
