"""`corpus log`, `diff`, `revert`, `remove`, `verify` and `gc`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from verseweave.cli.options import At, Catalog, Json, open_corpus
from verseweave.cli.output import print_message, print_records, print_rows
from verseweave.errors import InputError

if TYPE_CHECKING:
    from verseweave.schemas.records import RunDifference


def list_versions(
    context: typer.Context, at: At = None, as_json: Json = False, catalog: Catalog = None
) -> None:
    """List the versions, newest first."""
    print_records(open_corpus(context, catalog, at).log(), as_json)


def diff_versions(
    context: typer.Context,
    before: Annotated[int | None, typer.Argument(metavar="[A]", help="A version.")] = None,
    after: Annotated[int | None, typer.Argument(metavar="[B]", help="Default: the latest.")] = None,
    edition: Annotated[
        str | None, typer.Option("--edition", metavar="NAME", help="Only this edition.")
    ] = None,
    runs: Annotated[
        str | None,
        typer.Option("--runs", metavar="A,B", help="Compare two runs, largest difference first."),
    ] = None,
    passages: Annotated[
        str | None,
        typer.Option("--passages", metavar="PASSAGES", help="With --runs, only these verses."),
    ] = None,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Show what differs between two versions or two runs, verse by verse."""
    corpus = open_corpus(context, catalog)
    differences: Sequence[object]
    if runs is not None and before is None and edition is None:
        differences = run_differences = corpus.diff_runs(runs, passages=passages)
        if as_json:
            print_records(run_differences, as_json)
        elif run_differences:
            _print_run_differences(run_differences)
    elif before is not None and runs is None and passages is None:
        differences = corpus.diff(before, after, edition)
        print_records(differences, as_json)
    else:
        raise InputError(
            "Compare versions with `corpus diff A [B] [--edition NAME]`, "
            "or runs with `corpus diff --runs A,B [--passages PASSAGES]`."
        )
    if not differences:
        print_message("Nothing differs.")


def _print_run_differences(differences: Sequence["RunDifference"]) -> None:
    """Print each verse's texts one below another, without the columns that have no value."""
    rows = [row for difference in differences for row in _iterate_text_rows(difference)]
    columns = [name for name in rows[0] if any(row.get(name) is not None for row in rows)]
    print_rows(columns, ([row.get(name) for name in columns] for row in rows), False)


def _iterate_text_rows(difference: "RunDifference") -> Iterator[dict[str, object]]:
    yield {
        "ref": difference.ref,
        "difference": difference.difference,
        "distance": difference.distance,
        "run": difference.first_run,
        "chrf++": difference.first_chrf,
        "bleu": difference.first_bleu,
        "text": difference.first_text,
    }
    yield {
        "run": difference.second_run,
        "chrf++": difference.second_chrf,
        "bleu": difference.second_bleu,
        "text": difference.second_text,
    }
    if difference.reference is not None:
        yield {"run": "(reference)", "text": difference.reference}


def revert_catalog(
    context: typer.Context,
    version: Annotated[int, typer.Argument(metavar="VERSION", help="See `corpus log`.")],
    catalog: Catalog = None,
) -> None:
    """Make a new version that equals an earlier one, and list what that undoes."""
    print(
        f"Version {open_corpus(context, catalog).revert(version)} is the same as version {version}."
    )


def remove_entries(
    context: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[NAME]...", help="Editions, runs, dictionaries or sets."),
    ] = None,
    run: Annotated[
        str | None,
        typer.Option("--run", metavar="A,B", help="Runs, where an edition has the same name."),
    ] = None,
    stale: Annotated[
        bool, typer.Option("--stale", help="Stale alignments, rankings and scores.")
    ] = False,
    catalog: Catalog = None,
) -> None:
    """Remove editions or runs. Earlier versions keep them."""
    version = open_corpus(context, catalog).remove(",".join(names or []), runs=run, stale=stale)
    print(f"The catalog is at version {version}.")


def verify_catalog(
    context: typer.Context, at: At = None, as_json: Json = False, catalog: Catalog = None
) -> None:
    """Check every file, and list stale results."""
    findings = open_corpus(context, catalog, at).verify()
    print_records(findings, as_json)
    if any(finding.problem != "stale" for finding in findings):
        raise typer.Exit(1)
    print_message("Every file is whole.")


def collect_garbage(
    context: typer.Context,
    keep: Annotated[
        int | None,
        typer.Option(
            "--keep",
            metavar="N",
            help="How many of the latest versions stay readable. Default: those of the last "
            "30 days.",
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List what would be deleted, and delete nothing.")
    ] = False,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Delete old versions for good, and free their space."""
    corpus = open_corpus(context, catalog)
    result = corpus.gc(keep, dry_run=dry_run)
    if dry_run and not as_json:
        version_numbers = set(result.version_numbers)
        print_records(
            [
                version_record
                for version_record in corpus.log()
                if version_record.version in version_numbers
            ],
            False,
        )
        for path in result.paths:
            print(path)
    print_records([result], as_json, hidden=["version_numbers", "paths"])
    if dry_run:
        print_message("Nothing was deleted. Run it without --dry-run to delete this.")
