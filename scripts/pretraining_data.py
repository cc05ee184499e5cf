"""Simulated drafting tasks with reference translations: the training data of `pretrain.py`."""

import pickle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from verseweave import Corpus
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.inputs import DraftInputs, VersePartition, load_draft_inputs
from verseweave.progress import SILENT
from verseweave.runs.source_selection import SourceSelector
from verseweave.schemas.licences import LicenceFilter

# The languages that the drafter is evaluated on are neither targets nor sources here.
EXCLUDED_LANGUAGES = {
    *("daa", "kqw", "cwe", "zat", "taj", "yut", "mal", "pan"),
    *("eng", "enm", "usp", "swe", "tgl", "swh", "swa", "fin", "hin"),
}
OPEN_LICENCES = LicenceFilter.parse("derivatives,commercial")
# Romans is not drafted either.
NEW_TESTAMENT_PASSAGES = "MAT 1-16,ACT 13-20,1CO-REV"
OLD_TESTAMENT_PASSAGES = "GEN 16-50,EXO 1-20,1SA,PSA 40-90,ISA 40-55"
VERSES_PER_TASK = 250


class Task(NamedTuple):
    target: str
    source_count: int
    seed: str = "MRK"
    passages: str = NEW_TESTAMENT_PASSAGES


TASKS = [
    *(Task(name, 24) for name in ("kiz", "bfz", "ena", "gof-ab", "tam-irv", "ghn-ab", "tgj")),
    *(Task(name, 24, "LUK") for name in ("nob-1930", "ztp-ab", "wbi")),
    *(Task(name, 16) for name in ("bhu", "peg", "juy", "csy", "dif", "row", "jnj-ab", "amo")),
    *(Task(name, 16) for name in ("gux-ab", "klg-ab", "mar-irv", "ces-bkr", "tur-bss", "lth-ab")),
    *(Task(name, 8) for name in ("cmn-cuvs", "kor-rv", "hwo-ab", "sby")),
    Task("xnj", 16, "MAT-ACT", "1CO-REV"),
    Task("lga-ab", 12, "MAT-ACT", "1CO-REV"),
    Task("mni", 12, "MAT-ACT", "1CO-REV"),
    Task("sna", 12, "MAT-ACT", OLD_TESTAMENT_PASSAGES),
    Task("deu-luther1912", 12, "LUK", OLD_TESTAMENT_PASSAGES),
    Task("por-blivre", 3),
    *(Task(name, 1) for name in ("dan-1871", "hau-ohcb", "bhd", "poy", "wlo-ab", "kff-ab")),
    Task("ita-diodati", 12, "LUK 4-5"),
    Task("lyn-ab", 16, "LUK 4-6"),
    Task("ben-irv", 4, "LUK 4-10"),
    Task("rmy-ab", 5, "LUK 15"),
]


class TaskData(NamedTuple):
    seed: list[str]
    inputs: DraftInputs
    references: list[str]
    """The reference translation of each verse of `inputs`, or ""."""


def select_open_editions(snapshot: Snapshot) -> Snapshot:
    """Keep the editions under CC BY, CC BY-SA or in the public domain, in no excluded language."""
    return snapshot.filter_editions(
        {
            name
            for name, edition in snapshot.editions.items()
            if OPEN_LICENCES.allows(edition.licence) and edition.language not in EXCLUDED_LANGUAGES
        }
    )


def load_task_data(catalog_path: Path, cache_directory: Path, task: Task) -> TaskData:
    """Load the inputs of `task` as `corpus draft` would, and cache them in `cache_directory`."""
    if not (path := cache_directory / f"{task.target}.data").exists():
        corpus = Corpus(catalog_path, workers=1)
        snapshot = select_open_editions(corpus._open_snapshot())
        selector = SourceSelector(
            context=corpus._context,
            snapshot=snapshot,
            target=task.target,
            seed_passages=task.seed,
            random_seed=0,
            top=task.source_count,
        )
        references = snapshot.read_verses(task.target)
        spans = references.filter_rows(
            references.mask_overlapping(
                selector.resolve_passages(snapshot.parse_passages(task.target, task.passages))
            )
        )
        sources = selector.select_sources(spans)
        spans = spans.filter_rows(np.arange(len(spans)) % (len(spans) // VERSES_PER_TASK) == 0)
        inputs = load_draft_inputs(
            snapshot,
            target=task.target,
            seed=selector.seed,
            partition=VersePartition(spans, sources),
            misaligned={},
            workers=1,
            progress=SILENT,
        )
        task_data = TaskData(selector.seed.texts, inputs, references.get_texts(inputs.spans))
        path.write_bytes(pickle.dumps(task_data))
    return pickle.loads(path.read_bytes())
