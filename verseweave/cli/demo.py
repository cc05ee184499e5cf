"""`corpus demo`: the whole job, as the commands that a user would type."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from verseweave.cli.options import Force

_SAMPLE_QUERY = (
    "select h.ref, unnest(['draft', 'Wycliffe']) as version, unnest([h.text, v.text]) as text "
    "from hypotheses h join verses v using (ref) "
    "where run = '{run}' and edition = '{target}' and chapter = 1 and verse between 16 and 18 "
    "order by v.key, version desc"
)
_ALIGNMENT_QUERY = (
    "select target_word, count(*) as times from alignments where source_word = 'jesus' "
    "group by all order by times desc limit 3"
)


def run_demo(
    context: typer.Context,
    directory: Annotated[Path, typer.Argument(metavar="[DIR]", help="Where its files go.")] = Path(
        "demo"
    ),
    force: Force = False,
) -> None:
    """Do the whole job on installed public-domain Bibles, offline."""
    from verseweave.catalog.output import OutputPath
    from verseweave.pipelines.demo import DEMO, write_bibles
    from verseweave.shards.directory import check_shard_directory

    target, seed, passages, run = DEMO.target, DEMO.seed, DEMO.passages, DEMO.run
    catalog = directory / "catalog.corpus"
    output = OutputPath(directory, catalog.resolve(), force)
    check_shard_directory(output / "shards")
    (output / "mark.tsv").check_writable()
    force_option = ["--force"] if force else []
    print("Imagine that Wycliffe's team has finished only Luke, and wants a draft of Mark.")
    print(
        "His own Mark is in the catalog for the score alone: `--seed LUK` hides it from the rest."
    )
    print(f"\n$ export CORPUS_CATALOG={shlex.quote(str(catalog))}", flush=True)
    bible_paths = write_bibles(output / "bibles")
    # Ingest the directory only if it has no other file than the demo's Bibles.
    if set((directory / "bibles").iterdir()) == set(bible_paths):
        bible_paths = [directory / "bibles"]
    shared_options = ["--seed", seed, "--sources", DEMO.sources]
    for arguments in (
        ["ingest", *map(str, bible_paths), "--licence", DEMO.licence],
        ["rank", target, "--seed", seed],
        ["align", "eng-asv", target, "--seed", seed],
        ["sql", _ALIGNMENT_QUERY],
        [
            "export",
            "--config",
            "star",
            "--target",
            target,
            *shared_options,
            "--test",
            passages,
            "--out",
            str(directory / "shards"),
            *force_option,
        ],
        [
            "draft",
            target,
            *shared_options,
            "--passages",
            passages,
            "--run",
            run,
            "--out",
            str(directory / "mark.tsv"),
            *force_option,
        ],
        ["sql", _SAMPLE_QUERY.format(run=run, target=target)],
        ["score", run],
    ):
        print(f"\n$ corpus {' '.join(map(_quote_argument, arguments))}", flush=True)
        command = context.find_root().command
        if status := command.main(
            [*arguments, "--catalog", str(catalog)], "corpus", standalone_mode=False
        ):
            raise typer.Exit(status)
    print(f"\nThe whole draft is in {directory / 'mark.tsv'}.")
    print("The sources here are English too, which makes the job easier than a real one.")
    print("For figures across languages, see docs/benchmarks.md.")


def _quote_argument(argument: str) -> str:
    """Quote for a shell, in double quotes where that keeps SQL readable."""
    return f'"{argument}"' if argument.startswith("select ") else shlex.quote(argument)
