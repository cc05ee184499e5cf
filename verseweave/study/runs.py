"""One run of a study: its name, its training and test verses, and its creation if it is missing."""

import json
import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from verseweave.adapters import ENGINES, find_engine
from verseweave.catalog.change import Change
from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.output import OutputPath
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CorpusError, build_unknown_error
from verseweave.runs.context import Context
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.refs import compute_stable_hash
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Verses
from verseweave.study.protocol import StudyCorpus, open_snapshot
from verseweave.study.schema import DRAFTER, RunSpec
from verseweave.train.recipe import Recipe, RecipeOverrides, read_recipe, resolve_engine_settings
from verseweave.workers import map_distributed

# The study resolves these keys itself. The others go unchanged to `Corpus.draft` or `Corpus.train`.
_STUDY_KEYS = {"target", "engine", "split", "fraction", "sample", "parent", "seed", "passages"}


def compute_digest(*parts: object) -> str:
    """Hash the JSON form of `parts` to 12 hexadecimal digits."""
    return f"{compute_stable_hash(json.dumps(parts, sort_keys=True, default=str), 48):012x}"


def compute_run_name(run: RunSpec, test_passages: Mapping[str, str]) -> str:
    """Hash the run's keys and the files that they name, so that all studies share equal runs.

    `test_passages` are the table's test sets by label. If there are any, they replace `passages`.
    """
    if test_passages:
        run = run.model_copy(update={"passages": ",".join(test_passages.values())})
    passages = map(str.strip, f"{run.seed or ''},{run.passages or ''}".split(","))
    paths = [*(Path(text[1:]) for text in passages if text.startswith("@")), Path(run.recipe or "")]
    contents = [path.read_bytes() for path in paths if path.is_file()]
    return f"study-{compute_digest(run.to_json(), contents)}"


def is_run_current(snapshot: Snapshot, run_name: str) -> bool:
    """Tell whether the run is finished and none of its inputs has changed since."""
    entry = snapshot.entries[Kind.RUN].get(run_name)
    return bool(
        entry
        and snapshot.get_run_attributes(run_name).state == "finished"
        and not snapshot.list_changed_inputs(entry)
    )


def read_run_recipe(run: RunSpec) -> Recipe:
    """Read the recipe of a neural run, with the keys that the run overrides."""
    return read_recipe(
        "ipml" if run.recipe is None else run.recipe,
        RecipeOverrides(
            tags=run.tags, names=run.names, lower=run.lower, valid=run.valid, mix=run.mix
        ),
    )


def check_run(run: RunSpec) -> None:
    """Raise `InputError` for an invalid method, engine, recipe or setting. It reads no catalog."""
    from verseweave.rank.pipeline import RankJob

    RankJob.resolve_method("auto" if run.method is None else run.method)
    if run.engine not in (DRAFTER, *ENGINES):
        raise build_unknown_error("engine", run.engine, (DRAFTER, *ENGINES))
    if run.engine != DRAFTER:
        resolve_engine_settings(
            find_engine(run.engine),
            run.preset,
            {**read_run_recipe(run).setting_overrides, **(run.settings or {})},
        )
    if run.parent:
        check_run(run.parent)


@dataclass(frozen=True)
class RunExecutor:
    """Creates runs in `corpus`, and writes their verse lists below the study's `directory`."""

    corpus: StudyCorpus
    directory: OutputPath

    def ensure_run(self, run: RunSpec, test_passages: Mapping[str, str]) -> str:
        """Draft or train the run unless it is current, and return its name."""
        name = compute_run_name(run, test_passages)
        if is_run_current(open_snapshot(self.corpus), name):
            return name
        seed, passages = self.split_verses(run, test_passages)
        options = run.model_dump(exclude_unset=True, exclude=_STUDY_KEYS)
        options |= {"seed": seed, "passages": ",".join(passages.values()), "run": name}
        if run.engine == DRAFTER:
            self.corpus.draft(run.target, **options)
            return name
        if split := run.split:
            options = {"valid": split[1] / (split[0] + split[1]), "strict": True} | options
        self.corpus.train(
            run.target,
            engine=run.engine,
            parent=self.ensure_run(run.parent, {}) if run.parent else None,
            **options,
        )
        return name

    def draft_on_cluster(self, runs: Sequence[RunSpec], test_passages: Mapping[str, str]) -> None:
        """Draft each missing drafter run on a worker, and commit the results in this process.

        A run that fails is skipped here, so `ensure_run` repeats it and reports the error.
        """
        snapshot = open_snapshot(self.corpus)
        runs_by_name = {compute_run_name(run, test_passages): run for run in runs}
        missing_runs = [
            run
            for name, run in runs_by_name.items()
            if run.engine == DRAFTER and not is_run_current(snapshot, name)
        ]
        executor = RunExecutor(self.corpus.open(self.corpus.root, workers=1), self.directory)
        prepare_change = partial(executor._prepare_draft_change, test_passages=test_passages)
        results = (
            map_distributed(prepare_change, missing_runs, self.corpus.workers)
            if missing_runs
            else []
        )
        for change, message in filter(
            None, self.corpus.progress.track(results, "Drafting on the cluster", len(missing_runs))
        ):
            with change:
                change.commit(message)

    def _prepare_draft_change(
        self, run: RunSpec, test_passages: Mapping[str, str]
    ) -> tuple[Change, str] | None:
        """Draft `run`, and return the uncommitted change and its message, or None on failure."""
        from verseweave.pipelines.draft import DraftRequest, prepare_draft_change

        context = Context(
            root=self.corpus.root,
            version=self.corpus.at,
            workers=self.corpus.workers,
            progress=self.corpus.progress,
        )
        try:
            seed, passages = self.split_verses(run, test_passages)
            request = DraftRequest(
                target=run.target,
                seed_passages=seed,
                passages=",".join(passages.values()),
                sources=parse_name_list(run.sources),
                run_name=compute_run_name(run, test_passages),
                top=run.top,
                method=run.method or "auto",
                random_seed=run.random_seed or 0,
                fast=bool(run.fast),
                dictionaries=None if run.dictionary is None else parse_name_list(run.dictionary),
            )
            return prepare_draft_change(context, open_snapshot(self.corpus), request)
        except CorpusError:
            return None

    def split_verses(
        self, run: RunSpec, test_passages: Mapping[str, str]
    ) -> tuple[str | None, dict[str, str]]:
        """Apply `split`, `fraction` and `sample`. Return the seed and each test set, as passages.

        Without `test_passages` there is one test set, whose label is empty.
        """
        seed = run.seed
        tests = dict(test_passages) or {"": "rest" if run.passages is None else run.passages}
        if not (run.split or run.fraction or run.sample):
            return seed, tests
        snapshot, random_seed = open_snapshot(self.corpus), run.random_seed or 0
        verses = snapshot.read_verses(run.target)
        numbering = EditionNumbering(snapshot, run.target)

        def select_rows(passages: str, seed_verses: Verses | None = None) -> list[int]:
            mask = verses.mask_passages(
                snapshot.parse_passages(run.target, passages),
                seed=seed_verses,
                random_seed=random_seed,
            )
            return np.flatnonzero(mask).tolist()

        rows = select_rows(seed or "all")
        random.Random(random_seed).shuffle(rows)
        test_count = round(len(rows) * run.split[-1] / 100) if run.split else 0
        full_seed = verses.filter_rows(np.isin(np.arange(len(verses)), rows))
        if test_count or run.fraction:
            # Each fraction is a prefix of one permutation, so the seeds of a curve are nested.
            train_count = max(1, round((len(rows) - test_count) * (run.fraction or 1)))
            seed = self._write_refs(numbering, verses, rows[test_count:][:train_count])
        rows_by_test = {
            label: sorted(rows[:test_count])
            if test_count and not label
            else select_rows(passages, full_seed)
            for label, passages in tests.items()
        }
        sample_size = run.sample or len(verses)
        return seed, {
            label: self._write_refs(
                numbering, verses, test_rows[:: math.ceil(len(test_rows) / sample_size) or 1]
            )
            for label, test_rows in rows_by_test.items()
        }

    def _write_refs(self, numbering: EditionNumbering, verses: Verses, rows: list[int]) -> str:
        """Write the references of `rows` to a file, and return it as the passage `@FILE`."""
        text = "".join(f"{numbering.format_native_ref(verses.refs[row])}\n" for row in sorted(rows))
        output = self.directory / "passages" / f"{compute_digest(text)}.txt"
        with output.write_file() as temporary_path:
            temporary_path.write_text(text, encoding="utf-8")
        return f"@{output.path.absolute()}"
