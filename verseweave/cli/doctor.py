"""`corpus doctor`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from verseweave.cli.options import Catalog, Json, open_corpus
from verseweave.cli.output import escape_controls, print_message, print_records, print_rows
from verseweave.schemas.diagnosis import Diagnosis

_CHECK_COLUMNS = {
    **{name: name for name in ("engine", "device", "passed", "precision", "decoder", "bleu")},
    "agreement": "cpu_agreement",
    "train tokens/s": "training_tokens_per_second",
    "decode tokens/s": "decoding_tokens_per_second",
}


def diagnose_installation(
    context: typer.Context,
    train: Annotated[
        bool, typer.Option("--train", help="Train and decode with each engine on each device.")
    ] = False,
    as_json: Json = False,
    catalog: Catalog = None,
) -> None:
    """Report versions, devices and which neural engines can run."""
    diagnosis = open_corpus(context, catalog).doctor(train=train)
    if as_json:
        print(json.dumps({**asdict(diagnosis), "passed": diagnosis.passed}, indent=2))
    else:
        _print_diagnosis(diagnosis)
    if not diagnosis.passed:
        failure_count = sum(not check.passed for check in diagnosis.checks)
        print_message(f"Error: {failure_count} of {len(diagnosis.checks)} checks failed.")
        raise typer.Exit(1)


def _print_diagnosis(diagnosis: Diagnosis) -> None:
    versions = [[name, version or "not installed"] for name, version in diagnosis.versions.items()]
    print_rows(["component", "version"], versions, as_json=False)
    for records in (diagnosis.devices, diagnosis.engines):
        print()
        print_records(records, as_json=False)
    if checks := diagnosis.checks:
        print()
        rows = [[getattr(check, field) for field in _CHECK_COLUMNS.values()] for check in checks]
        print_rows(list(_CHECK_COLUMNS), rows, as_json=False)
        for check in checks:
            if check.note:
                print(escape_controls(f"{check.engine} on {check.device}: {check.note}"))
