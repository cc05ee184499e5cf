"""`corpus lexicon`."""

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from verseweave.cli.options import (
    At,
    Catalog,
    Encoding,
    Force,
    Json,
    Scheduler,
    Workers,
    open_corpus,
)
from verseweave.cli.output import print_message, print_records, print_rows

if TYPE_CHECKING:
    from verseweave.schemas.records import NameEdit

Name = Annotated[str, typer.Argument(metavar="NAME", help="Its key or an alias, in any case.")]
Names = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Default: all.")]
Edition = Annotated[str, typer.Argument(metavar="EDITION")]
Form = Annotated[str | None, typer.Argument(metavar="[FORM]", help="Default: the one in use.")]
Editions = Annotated[
    str | None, typer.Option("--edition", metavar="A,B", help="Only these editions.")
]
Status = Annotated[
    str | None,
    typer.Option("--status", metavar="A,B", help="Only induced, proposed, approved or rejected."),
]
MinConfidence = Annotated[
    float | None,
    typer.Option("--min-confidence", metavar="P", help="Minimum confidence, from 0 to 1."),
]
MaxConfidence = Annotated[
    float | None,
    typer.Option("--max-confidence", metavar="P", help="Maximum confidence, from 0 to 1."),
]
MinFrequency = Annotated[
    int | None,
    typer.Option(
        "--min-frequency", metavar="N", help="Minimum number of verses that have the name."
    ),
]
MaxFrequency = Annotated[
    int | None,
    typer.Option(
        "--max-frequency", metavar="N", help="Maximum number of verses that have the name."
    ),
]
Passages = Annotated[
    str | None,
    typer.Option("--passages", metavar="REFS", help="Only the names in these, such as MRK."),
]
Best = Annotated[bool, typer.Option("--best", help="Only the form in use.")]
Sort = Annotated[
    str,
    typer.Option(
        "--sort", metavar="BY", help="name, confidence (lowest first) or frequency (highest)."
    ),
]
Limit = Annotated[int | None, typer.Option("--limit", metavar="N", help="Only the first N forms.")]
Examples = Annotated[
    int, typer.Option("--examples", metavar="N", help="Show up to N verses for each form.")
]


def build_lexicon(
    context: typer.Context,
    pivot: Annotated[
        str | None,
        typer.Option(
            "--pivot", metavar="EDITION", help="Whose spellings are the keys. Default: English."
        ),
    ] = None,
    collection: Annotated[
        str | None,
        typer.Option("--collection", metavar="NAME", help="The closed text. Default: bible."),
    ] = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Find the names, and their forms in every edition."""
    corpus = open_corpus(context, catalog, workers=workers, scheduler=scheduler)
    print_records([corpus.build_lexicon(pivot=pivot, collection=collection)], as_json)


def _collect_filters(context: typer.Context) -> Any:
    from verseweave.api.lexicon_mixin import LexiconFilters

    return {name: context.params[name] for name in LexiconFilters.__annotations__}


def list_forms(
    context: typer.Context,
    names: Names = None,
    edition: Editions = None,
    status: Status = None,
    min_confidence: MinConfidence = None,
    max_confidence: MaxConfidence = None,
    min_frequency: MinFrequency = None,
    max_frequency: MaxFrequency = None,
    passages: Passages = None,
    best: Best = False,
    sort: Sort = "name",
    limit: Limit = None,
    examples: Examples = 0,
    as_json: Json = False,
    at: At = None,
    catalog: Catalog = None,
) -> None:
    """List names and their forms."""
    forms = open_corpus(context, catalog, at).list_lexicon(names, **_collect_filters(context))
    if not forms:
        print_message("No form matches.")
    if as_json or not (examples and forms):
        print_records(forms, as_json, hidden=["language", "examples"])
        return
    columns = [name for name in vars(forms[0]) if name not in ("language", "examples")]
    rows = (
        [*(None if example_index else getattr(form, name) for name in columns), verse]
        for form in forms
        for example_index, verse in enumerate(form.examples or [""])
    )
    print_rows([*columns, "examples"], rows, as_json)


def export_forms(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .csv, .tsv, .xlsx or .xml.")],
    names: Names = None,
    format: Annotated[
        str | None,
        typer.Option(
            "--format", metavar="NAME", help="csv, tsv, xlsx, matrix or paratext. Default: by FILE."
        ),
    ] = None,
    edition: Editions = None,
    status: Status = None,
    min_confidence: MinConfidence = None,
    max_confidence: MaxConfidence = None,
    min_frequency: MinFrequency = None,
    max_frequency: MaxFrequency = None,
    passages: Passages = None,
    best: Best = False,
    sort: Sort = "name",
    limit: Limit = None,
    examples: Examples = 0,
    force: Force = False,
    at: At = None,
    catalog: Catalog = None,
) -> None:
    """Write the lexicon to a file that can be edited and imported again."""
    corpus = open_corpus(context, catalog, at)
    entry_count = corpus.export_lexicon(
        file, names, format=format, force=force, **_collect_filters(context)
    )
    print_message(f"Wrote {entry_count:,} {'entry' if entry_count == 1 else 'entries'} to {file}.")


def _print_edits(edits: "list[NameEdit]", as_json: bool) -> None:
    print_records(edits, as_json)
    if not edits:
        print_message("Nothing changed.")


def import_forms(
    context: typer.Context,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A table, or Paratext's TermRenderings.xml.")
    ],
    edition: Annotated[
        str | None,
        typer.Option("--edition", metavar="NAME", help="For forms whose edition is not given."),
    ] = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Let the file win its conflicts.")
    ] = False,
    encoding: Encoding = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Take in your own list of names, or the edits in an exported file."""
    corpus = open_corpus(context, catalog)
    edits = corpus.import_lexicon(file, edition=edition, encoding=encoding, overwrite=overwrite)
    _print_edits(edits, as_json)
    if outcome_counts := Counter(edit.outcome for edit in edits):
        print_message(
            ", ".join(
                f"{outcome}: {entry_count:,}" for outcome, entry_count in outcome_counts.items()
            )
        )
    if outcome_counts["conflict"]:
        print_message("In a conflict the catalog's decision stays. --overwrite takes the file's.")


def set_forms(
    context: typer.Context,
    name: Name,
    edition: Edition,
    forms: Annotated[list[str], typer.Argument(metavar="FORM...", help="The one to use first.")],
    new: Annotated[bool, typer.Option("--new", help="Add NAME as a term of your own.")] = False,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Give a name's approved forms, in place of any before."""
    _print_edits(open_corpus(context, catalog).set_name(name, edition, forms, new=new), as_json)


def approve_form(
    context: typer.Context,
    name: Name,
    edition: Edition,
    form: Form = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Approve a form of a name."""
    _print_edits(open_corpus(context, catalog).approve_name(name, edition, form), as_json)


def reject_form(
    context: typer.Context,
    name: Name,
    edition: Edition,
    form: Form = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Keep a form of a name from being used."""
    _print_edits(open_corpus(context, catalog).reject_name(name, edition, form), as_json)


def reset_decisions(
    context: typer.Context,
    name: Name,
    edition: Edition,
    form: Annotated[str | None, typer.Argument(metavar="[FORM]", help="Default: all.")] = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Withdraw decisions on a name."""
    _print_edits(open_corpus(context, catalog).reset_name(name, edition, form), as_json)
