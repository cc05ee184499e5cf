"""The options that several commands share, and the `Corpus` that they open."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from verseweave.api import Corpus

Catalog = Annotated[
    Path | None,
    typer.Option(
        "--catalog",
        metavar="DIR",
        help="The catalog. Default: $CORPUS_CATALOG, else ./catalog.corpus.",
    ),
]
At = Annotated[int | None, typer.Option("--at", metavar="VERSION", help="Read an earlier version.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON array of objects.")]
Workers = Annotated[
    int | None, typer.Option("--workers", metavar="N", help="Cores to use. Default: all.")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Send the work to this Dask scheduler."),
]
Encoding = Annotated[
    str | None, typer.Option("--encoding", metavar="NAME", help="The encoding, if it is not UTF-8.")
]
Target = Annotated[str, typer.Argument(metavar="TARGET", help="The edition being drafted.")]
TrainedRun = Annotated[str, typer.Argument(metavar="RUN", help="A finished run of `corpus train`.")]
Seed = Annotated[
    str | None,
    typer.Option(
        "--seed",
        metavar="PASSAGES",
        help="What may be learned from, such as LUK. Default: all the target has.",
    ),
]
Sources = Annotated[
    str | None,
    typer.Option(
        "--sources",
        metavar="A,B",
        help="Editions, family:NAME, genus:NAME or sparse:N. Default: the best-ranked.",
    ),
]
Licence = Annotated[
    str | None,
    typer.Option(
        "--licence",
        metavar="A,B",
        help="Use only texts whose licence allows derivatives or commercial use, or is one of "
        "public-domain, cc-by, cc-by-sa and so on.",
    ),
]
Top = Annotated[
    int, typer.Option("--top", metavar="N", help="How many of the best-ranked sources.")
]
Method = Annotated[
    str,
    typer.Option(
        "--method", metavar="NAME", help="How to rank: auto, famd, famp, famo or affinity."
    ),
]
KeepMisaligned = Annotated[
    bool, typer.Option("--keep-misaligned", help="Also use the verses that look misaligned.")
]
RunName = Annotated[str | None, typer.Option("--run", metavar="NAME", help="A name for the run.")]
TsvOut = Annotated[
    Path | None,
    typer.Option("--out", metavar="FILE", help="Also write a .tsv of references and text."),
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace files that are not verseweave's unmodified output.")
]
Lower = Annotated[bool, typer.Option("--lower", help="Put the text in lower case.")]
Mix = Annotated[
    list[str] | None,
    typer.Option(
        "--mix",
        metavar="NAME[*3]",
        help="Also train on a synthetic set or a collection. Repeat for more.",
    ),
]
RandomSeed = Annotated[
    int,
    typer.Option(
        "--random-seed", metavar="N", min=0, max=2**31 - 1, help="Fixes every random choice."
    ),
]
TextColumn = Annotated[
    str | None,
    typer.Option(
        "--text-column", metavar="HEADER", help="In a table, the only column of text to store."
    ),
]
BookNumbering = Annotated[
    str | None,
    typer.Option(
        "--book-numbering",
        metavar="standard|paratext|nt",
        help="In a table, whether Matthew is book 40, 41 or 1. Default: 40, unless ambiguous.",
    ),
]


def open_corpus(
    context: typer.Context,
    catalog: Path | None,
    at: int | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
) -> "Corpus":
    """Open the catalog that was named after the command, or else before it."""
    from verseweave.api import Corpus
    from verseweave.cli.progress import TerminalProgress

    parent_catalogs = (
        parent_context.params.get("catalog")
        for parent_context in (context.parent, context.find_root())
        if parent_context
    )
    directory = catalog or next(filter(None, parent_catalogs), None)
    progress = TerminalProgress()
    context.call_on_close(progress.close)
    return Corpus(directory, at=at, workers=workers, scheduler=scheduler, progress=progress)
