"""The `Corpus` facade. Each method imports its pipeline lazily, to keep start-up fast."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from verseweave.api.alignment_mixin import AlignmentMixin
from verseweave.api.backtranslation_mixin import BacktranslationMixin
from verseweave.api.catalog_mixin import Names, PathLike
from verseweave.api.check_mixin import CheckMixin
from verseweave.api.combination_mixin import CombinationMixin
from verseweave.api.draft_mixin import DraftMixin
from verseweave.api.ingest_mixin import IngestMixin
from verseweave.api.lexicon_mixin import LexiconMixin
from verseweave.api.review_mixin import ReviewMixin
from verseweave.api.source_mixin import SourceMixin
from verseweave.api.study_mixin import StudyMixin
from verseweave.api.sync_mixin import SyncMixin
from verseweave.api.tables import TableLike
from verseweave.api.training_mixin import TrainingMixin
from verseweave.schemas.diagnosis import Diagnosis
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import (
    Score,
    StudyTable,
)


class Corpus(
    IngestMixin,
    SourceMixin,
    DraftMixin,
    AlignmentMixin,
    CheckMixin,
    CombinationMixin,
    LexiconMixin,
    StudyMixin,
    SyncMixin,
    ReviewMixin,
    BacktranslationMixin,
    TrainingMixin,
):
    """The Python API of one catalog. Every `corpus` command has an equivalent method.

    Passages are written as on the command line, such as `LUK,MRK 1`. A parameter of type `Names`
    takes a list or a comma-separated string.

    Besides the errors that each method lists, a method that reads the catalog raises
    `CatalogError` if it is missing or damaged, and one that must write to it raises `InputError`
    if `at` is set.
    """

    def align_pairs(self, path: PathLike | TableLike) -> list[str]:
        """Compute the word alignment of sentence pairs. No catalog is needed.

        Args:
            path: A UTF-8 file of tokenised `source ||| target` lines, an iterable of
                `(source, target)` pairs, or an Arrow-compatible table with those columns. A
                sentence is a tokenised string or a list of tokens.

        Returns:
            One line of Pharaoh `i-j` links per pair.

        Raises:
            InputError: The file is unreadable, a line does not have exactly one separator, or a row
                is not a pair of sentences.
        """
        from verseweave.pipelines.pair_alignment import align_sentence_pairs

        return align_sentence_pairs(self._context, path)

    def study(
        self,
        file: PathLike,
        *,
        out: PathLike | None = None,
        tables: Names = None,
        quick: bool = False,
        dry_run: bool = False,
        force: bool = False,
    ) -> list[StudyTable]:
        """Execute a study's missing runs, and write its tables and plots.

        Args:
            file: The TOML file that defines the study.
            out: The output directory. Default: `studies/` and the stem of `file`, with `-quick` if
                `quick` is set.
            tables: The tables to compute. Default: all.
            quick: Scale the study down for a laptop.
            dry_run: Only list the runs.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            One record per table, with its files and any failed runs.

        Raises:
            InputError: `file` is invalid, a table is unknown, or an output may not be overwritten.
        """
        from verseweave.study.runner import run_study

        if not dry_run:
            self._open_writable_snapshot()
        directory = out or Path("studies", Path(file).stem + "-quick" * quick)
        return run_study(
            self,
            Path(file),
            directory=self._resolve_output(directory, force),
            table_names=parse_name_list(tables),
            quick=quick,
            dry_run=dry_run,
        )

    def doctor(self, *, train: bool = False) -> Diagnosis:
        """Report versions, devices and which neural engines can run. No catalog is needed.

        Args:
            train: Also train and decode with each engine on each device, on a generated language.
                This installs OpenNMT-py if it is missing.

        Returns:
            The diagnosis. A failed check raises no error, and makes its `passed` false.

        Raises:
            OSError: `train` is set, and no temporary directory can be created.
        """
        from verseweave.adapters.doctor.checks import run_checks
        from verseweave.adapters.doctor.inventory import inspect_installation

        diagnosis = inspect_installation()
        if not train:
            return diagnosis
        return replace(diagnosis, checks=run_checks(diagnosis, self._context.progress))

    def demo(self, folder: PathLike = "demo", *, force: bool = False) -> list[Score]:
        """Ingest the Bibles of the `demo` extra, draft Wycliffe's Mark from Luke, and score it.

        Args:
            folder: The directory to write the Bibles to.
            force: Overwrite files that are not unmodified output of verseweave.

        Returns:
            The scores of the draft.

        Raises:
            CorpusError: The `demo` extra is not installed.
            InputError: A file in `folder` may not be overwritten.
        """
        from verseweave.pipelines.demo import run_demo

        return run_demo(
            self._context, self._open_or_create_snapshot, self._resolve_output(folder, force)
        )
