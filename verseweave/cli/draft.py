"""`corpus draft`, `redraft`, `suggest` and `score`."""

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from verseweave.cli.options import (
    At,
    Catalog,
    Force,
    Json,
    KeepMisaligned,
    Licence,
    Method,
    RandomSeed,
    RunName,
    Scheduler,
    Seed,
    Sources,
    Target,
    TsvOut,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_message, print_records, print_rows

if TYPE_CHECKING:
    from verseweave.schemas.records import Draft

_MAX_LISTED_REFS = 20

FallbackSource = Annotated[
    str | None,
    typer.Option(
        "--fallback-source",
        metavar="EDITION",
        help="The edition that the team reads. Untranslatable words are carried from it.",
    ),
]


def draft_passages(
    context: typer.Context,
    target: Target,
    seed: Seed = None,
    passages: Annotated[
        str, typer.Option("--passages", metavar="PASSAGES", help="What to draft, such as MRK.")
    ] = "rest",
    sources: Sources = None,
    licence: Licence = None,
    top: Annotated[
        int | None,
        typer.Option(
            "--top", metavar="N", help="How many of the best-ranked sources. Default: 32."
        ),
    ] = None,
    method: Method = "auto",
    run: RunName = None,
    out: TsvOut = None,
    fast: Annotated[
        bool, typer.Option("--fast", help="Use fewer sources and a narrower search.")
    ] = False,
    dictionary: Annotated[
        str | None,
        typer.Option(
            "--dictionary", metavar="A,B", help="Or `none`. Default: all of its language."
        ),
    ] = None,
    fallback_source: FallbackSource = None,
    keep_misaligned: KeepMisaligned = False,
    per_source: Annotated[
        bool, typer.Option("--per-source", help="Draft from each source alone, and combine those.")
    ] = False,
    random_seed: RandomSeed = 0,
    force: Force = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Draft passages of TARGET from many sources, on the CPU."""
    result = open_corpus(context, catalog, workers=workers, scheduler=scheduler).draft(
        target,
        seed=seed,
        passages=passages,
        sources=sources,
        licence=licence,
        top=top,
        method=method,
        run=run,
        keep_misaligned=keep_misaligned,
        per_source=per_source,
        fast=fast,
        dictionary=dictionary,
        fallback_source=fallback_source,
        random_seed=random_seed,
        out=out,
        force=force,
    )
    print_draft_summary(result, out, as_json)


def redraft_run(
    context: typer.Context,
    base_run: Annotated[str, typer.Argument(metavar="RUN", help="A run of `corpus draft`.")],
    seed: Annotated[
        str | None, typer.Option("--seed", metavar="PASSAGES", help="Default: as for that run.")
    ] = None,
    passages: Annotated[
        str | None,
        typer.Option("--passages", metavar="PASSAGES", help="Default: what that run drafted."),
    ] = None,
    fallback_source: FallbackSource = None,
    run: RunName = None,
    out: TsvOut = None,
    force: Force = False,
    workers: Workers = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Draft again after corrections, with the drafter that RUN trained."""
    corpus = open_corpus(context, catalog, workers=workers)
    result = corpus.redraft(
        base_run,
        seed=seed,
        passages=passages,
        fallback_source=fallback_source,
        run=run,
        out=out,
        force=force,
    )
    print_draft_summary(result, out, as_json)


def suggest_passages(
    context: typer.Context,
    target: Target,
    seed: Annotated[
        str | None,
        typer.Option(
            "--seed",
            metavar="PASSAGES",
            help="What is translated, or `none`. Default: all the target has.",
        ),
    ] = None,
    passages: Annotated[
        str, typer.Option("--passages", metavar="PASSAGES", help="What is to be drafted later.")
    ] = "rest",
    among: Annotated[
        str | None,
        typer.Option("--among", metavar="PASSAGES", help="Where to choose. Default: --passages."),
    ] = None,
    words: Annotated[
        int, typer.Option("--words", metavar="N", help="The budget, in source words.")
    ] = 2000,
    chapters: Annotated[bool, typer.Option("--chapters", help="Choose whole chapters.")] = False,
    top: Annotated[int, typer.Option("--top", metavar="N", help="How many names, and words.")] = 20,
    sources: Sources = None,
    licence: Licence = None,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="FILE", help="Also list the passages, for use as @FILE."),
    ] = None,
    force: Force = False,
    workers: Workers = None,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """List the verses to translate next, and the names and words to ask about."""
    suggestions = open_corpus(context, catalog, at, workers).suggest(
        target,
        seed=seed,
        passages=passages,
        among=among,
        sources=sources,
        licence=licence,
        words=words,
        chapters=chapters,
        top=top,
        out=out,
        force=force,
    )
    if as_json:
        return print_records(suggestions, as_json)
    for group_index, (_, group) in enumerate(
        groupby(suggestions, lambda suggestion: suggestion.kind)
    ):
        print(end="\n" * bool(group_index))
        print_records(list(group), as_json)


def _print_unverified_refs(result: "Draft") -> None:
    from verseweave.literals.editing import UNVERIFIED

    refs = [
        hypothesis.ref
        for hypothesis in result.hypotheses
        if any(word.origin == UNVERIFIED for word in hypothesis.words)
    ]
    if refs:
        ref_list = ", ".join(refs[:_MAX_LISTED_REFS]) + " and others" * (
            len(refs) > _MAX_LISTED_REFS
        )
        print_message(
            f"Check the numbers of {ref_list}: their origin in `draft_words` is '{UNVERIFIED}'."
        )


def print_draft_summary(
    result: "Draft", out: Path | None, as_json: bool, can_write: bool = True
) -> None:
    from verseweave.schemas.verdicts import describe_verdicts

    carried_count = sum(len(hypothesis.carried) for hypothesis in result.hypotheses)
    row = [result.run, len(result.hypotheses), len(result.skipped), carried_count, result.sources]
    columns = ["run", "verses", "skipped", "carried_words", "sources"]
    if as_json:
        print_rows(
            [*columns, "expected_chrf", "expected_chrf3", "verdicts"],
            [[*row, result.expected, result.expected_chrf3, result.verdicts]],
            as_json,
        )
    else:
        print_rows(columns, [row], as_json)
    if result.expected and not as_json:
        print()
        book_rows = [
            [book, chrf, result.expected_chrf3.get(book), result.verdicts.get(book)]
            for book, chrf in result.expected.items()
        ]
        print_rows(["book", "expected_chrf++", "expected_chrf3", "verdict"], book_rows, as_json)
        for description in describe_verdicts(result.verdicts):
            print_message(description)
    for ref, reason in list(result.skipped.items())[:_MAX_LISTED_REFS]:
        print_message(f"Skipped {ref}: {reason}.")
    if len(result.skipped) > _MAX_LISTED_REFS:
        print_message("The relation `run_verses` lists all the skipped verses.")
    _print_unverified_refs(result)
    if can_write and not out:
        print_message(
            "The draft is in the relation `hypotheses`. --out FILE.tsv also writes it to a file."
        )


def score_runs(
    context: typer.Context,
    runs: Annotated[
        list[str], typer.Argument(metavar="RUN...", help="Each is tested against the first.")
    ],
    passages: Annotated[
        str | None,
        typer.Option(
            "--passages", metavar="PASSAGES", help="Default: what the runs were asked for."
        ),
    ] = None,
    similarity: Annotated[
        str | None,
        typer.Option(
            "--similarity",
            metavar="MODEL",
            help="Also compare sentence embeddings: `default`, or a name.",
        ),
    ] = None,
    at: At = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Score runs with BLEU and chrF++ against the target's own text."""
    scores = open_corpus(context, catalog, at).score(
        ",".join(runs), passages=passages, similarity=similarity
    )
    has_known_language = any(score.language_known for score in scores)
    print_records(
        scores, as_json, hidden=["signature", *["language_known"] * (not has_known_language)]
    )
    if not as_json:
        print()
        print_rows(
            ["metric", "signature"],
            {score.metric: score.signature for score in scores}.items(),
            False,
        )
