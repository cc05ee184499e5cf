"""`corpus train` and `corpus translate`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.draft import print_draft_summary
from verseweave.cli.options import (
    Catalog,
    Force,
    Json,
    KeepMisaligned,
    Licence,
    Lower,
    Method,
    Mix,
    RandomSeed,
    RunName,
    Seed,
    Sources,
    Top,
    TsvOut,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_rows
from verseweave.errors import InputError

Passages = Annotated[
    str, typer.Option("--passages", metavar="PASSAGES", help="What to translate, such as MRK.")
]


def train_model(
    context: typer.Context,
    target: Annotated[
        str | None, typer.Argument(metavar="TARGET", help="The edition being drafted.")
    ] = None,
    seed: Seed = None,
    passages: Passages = "rest",
    sources: Sources = None,
    licence: Licence = None,
    top: Top = 10,
    method: Method = "auto",
    recipe: Annotated[
        str,
        typer.Option(
            "--recipe",
            metavar="NAME",
            help="A shipped recipe, such as mls or bootstrap, or a .toml.",
        ),
    ] = "ipml",
    engine: Annotated[
        str, typer.Option("--engine", metavar="NAME", help="opennmt, huggingface or charword.")
    ] = "opennmt",
    preset: Annotated[
        str | None,
        typer.Option("--preset", metavar="NAME", help="The engine's settings, such as tiny."),
    ] = None,
    overrides: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Change one setting. Repeat it for more."),
    ] = None,
    tags: Annotated[
        str | None, typer.Option("--tags", metavar="STYLE", help="opt, family, genus or 2xx.")
    ] = None,
    names: Annotated[
        str | None,
        typer.Option("--names", metavar="WHICH", help="Tag all, once, approved or none."),
    ] = None,
    lower: Lower = False,
    valid: Annotated[
        float | None,
        typer.Option("--valid", metavar="SHARE", help="The share of the seed for validation."),
    ] = None,
    mix: Mix = None,
    parent: Annotated[
        str | None,
        typer.Option("--parent", metavar="RUN", help="Start from this charword run's weights."),
    ] = None,
    run: RunName = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Withhold the sources' verses of the passages too.")
    ] = False,
    keep_misaligned: KeepMisaligned = False,
    prepare: Annotated[
        Path | None,
        typer.Option(
            "--prepare", metavar="DIR", help="Only write a job directory, to run elsewhere."
        ),
    ] = None,
    collect: Annotated[
        Path | None,
        typer.Option(
            "--collect", metavar="DIR", help="Write back a job directory that has been run."
        ),
    ] = None,
    out: TsvOut = None,
    random_seed: RandomSeed = 0,
    force: Force = False,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Train a neural model for TARGET, translate from every source, and combine."""
    corpus = open_corpus(context, catalog, workers=workers)
    if collect and not prepare:
        print_draft_summary(corpus.collect(collect, out=out, force=force), out, as_json)
        return
    if not target or collect or not all("=" in override for override in overrides or []):
        raise typer.BadParameter("give TARGET, or --collect DIR alone. --set takes KEY=VALUE.")
    result = corpus.train(
        target,
        seed=seed,
        passages=passages,
        sources=sources,
        licence=licence,
        top=top,
        method=method,
        recipe=recipe,
        engine=engine,
        preset=preset,
        settings={
            key.strip(): value.strip()
            for key, _, value in (override.partition("=") for override in overrides or [])
        },
        tags=tags,
        names=names,
        lower=lower or None,
        valid=valid,
        mix=mix or None,
        parent=parent,
        run=run,
        strict=strict,
        keep_misaligned=keep_misaligned,
        random_seed=random_seed,
        prepare=prepare,
        out=out,
        force=force,
    )
    if prepare:
        print_rows(
            ["run", "folder", "next"], [[result.run, str(prepare), "python run.py"]], as_json
        )
    else:
        print_draft_summary(result, out, as_json)


def translate_with_model(
    context: typer.Context,
    model: Annotated[
        str,
        typer.Argument(
            metavar="RUN", help="A finished run of `corpus train` or, with --text, `corpus draft`."
        ),
    ],
    passages: Passages = "rest",
    sources: Annotated[
        str | None, typer.Option("--sources", "--source", metavar="A,B", help="Default: the run's.")
    ] = None,
    target: Annotated[
        str | None, typer.Option("--target", metavar="EDITION", help="Default: the run's.")
    ] = None,
    pivot: Annotated[
        str | None,
        typer.Option("--pivot", metavar="EDITION", help="Translate by way of this edition."),
    ] = None,
    text: Annotated[
        Path | None,
        typer.Option(
            "--text",
            metavar="FILE",
            help="Print these lines translated from one source. - is stdin.",
        ),
    ] = None,
    run: RunName = None,
    out: TsvOut = None,
    force: Force = False,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Translate other passages, directions or plain text with a trained run."""
    corpus = open_corpus(context, catalog, workers=workers)
    if not text:
        result = corpus.translate(
            model,
            passages=passages,
            sources=sources,
            target=target,
            pivot=pivot,
            run=run,
            out=out,
            force=force,
        )
        print_draft_summary(result, out, as_json)
        return
    if not sources or "," in sources or run or out or as_json:
        raise typer.BadParameter("--text takes one --source, and prints plain lines.")
    lines = _read_lines(text)
    for line in corpus.translate_text(model, lines, sources, target=target, pivot=pivot):
        print(line)


def _read_lines(path: Path) -> list[str]:
    try:
        content = sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()
        text = content.decode("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read {path} as UTF-8 text: {error}.") from None
    return text.removesuffix("\n").split("\n") if text else []
