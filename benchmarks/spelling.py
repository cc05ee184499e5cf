"""Evaluate proposed spellings of the names that are not in Luke, against a copy baseline."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import pyarrow as pa
from harness import create_parser, print_table

from verseweave import Corpus
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.citation import rank_citation_forms
from verseweave.names.detection import detect_names
from verseweave.names.induction import induce_forms
from verseweave.names.records import InductionResult
from verseweave.names.reference_editions import EditionCache
from verseweave.names.words import WordSequence
from verseweave.text.tokenise import fold_case
from verseweave.transliteration.relatives import SpellingIndex
from verseweave.transliteration.speller import propose_forms

SEED, PASSAGES, PIVOT = "LUK", "GEN-MAL", "eng-web"
REFERENCE_EDITION_COUNT = 12
MIN_SOURCE_VERSES = 20_000
# Fixed before the speller was tuned, which was done on other languages.
TARGETS = "fin-1938,tgl-1905,hau-ohcb,tur-bss,hin-irv,rus-synodal"


@dataclass(frozen=True)
class SpellingTask:
    """The speller's inputs, and the gold forms induced from the target's complete text."""

    spellings: dict[str, list[str]]
    known_forms: list[list[str]]
    words: list[str]
    test_indices: list[int]
    gold_forms: list[list[str]]


class SpellingTaskBuilder:
    def __init__(self, catalog: Path) -> None:
        self.catalog, self.edition_cache = catalog, EditionCache(Snapshot.open(catalog))
        editions = self.edition_cache.sort_by_size(
            self.edition_cache.snapshot.list_parallel_editions(PIVOT)
        )
        languages = {edition[:3] for edition in TARGETS.split(",")}
        other_editions = [edition for edition in editions if edition[:3] not in languages]
        reference_editions = {
            edition: self.edition_cache.load_edition(edition)
            for edition in self.edition_cache.select_reference_editions(
                PIVOT, other_editions, REFERENCE_EDITION_COUNT
            )
        }
        self.names = detect_names(
            PIVOT, self.edition_cache.load_edition(PIVOT), reference_editions, None
        ).names
        self.get_forms = cache(self._induce_forms)

    def _induce_forms(self, edition: str) -> list[list[str]]:
        full_edition = EditionCache(self.edition_cache.snapshot).load_edition(edition)
        return self._group_forms(
            induce_forms(self.names, full_edition.spans, full_edition.words, edition)
        )

    def _group_forms(self, induction: InductionResult) -> list[list[str]]:
        """Return each name's forms as the lexicon has them, with the citation form first."""
        forms = rank_citation_forms(self.names, induction)
        return replace(induction, forms=forms).group_forms_by_name(len(self.names))

    def build_task(self, target: str) -> SpellingTask:
        snapshot = self.edition_cache.snapshot
        candidates = {
            edition: pa.array([(forms or [""])[0] for forms in self.get_forms(edition)])
            for edition in snapshot.list_parallel_editions(target)
            if snapshot.get_edition(edition).verses >= MIN_SOURCE_VERSES
            and snapshot.get_edition(edition).language != snapshot.get_edition(target).language
        }
        seed = read_seed(snapshot, target, SEED)
        words = WordSequence.from_texts(seed.texts)
        induction, gold_forms = (
            induce_forms(self.names, seed, words, target),
            self.get_forms(target),
        )
        seed_forms = [(forms or [""])[0] for forms in self._group_forms(induction)]
        missing_indices = [name_index for name_index, form in enumerate(seed_forms) if not form]
        spellings = SpellingIndex(candidates).select_sources(target, seed_forms, missing_indices)
        seed_name_indices = set(self.names.name_indices[induction.has_verse].tolist())
        return SpellingTask(
            spellings=spellings | {PIVOT: self.names.spellings[PIVOT]},
            known_forms=[[form] if form else [] for form in seed_forms],
            words=words.surface_forms,
            test_indices=[
                name_index
                for name_index, forms in enumerate(gold_forms)
                if forms and name_index not in seed_name_indices
            ],
            gold_forms=gold_forms,
        )


@cache
def compute_edit_distance(hypothesis: str, reference: str) -> int:
    row = list(range(len(reference) + 1))
    for row_index, letter in enumerate(hypothesis, start=1):
        previous_row, row = row, [row_index]
        for column_index, reference_letter in enumerate(reference):
            row.append(
                min(
                    previous_row[column_index] + (letter != reference_letter),
                    previous_row[column_index + 1] + 1,
                    row[-1] + 1,
                )
            )
    return row[-1]


def count_errors(
    task: SpellingTask, forms: Sequence[str], max_gold_forms: int | None = None
) -> list[int]:
    """Return each form's edit distance to the nearest of its first `max_gold_forms` gold forms."""
    return [
        min(
            compute_edit_distance(fold_case(form), fold_case(gold_form))
            for gold_form in task.gold_forms[name_index][:max_gold_forms]
        )
        for name_index, form in zip(task.test_indices, forms, strict=True)
    ]


def select_copy_baseline(task: SpellingTask) -> tuple[str, list[str]]:
    """Return the source with the fewest test errors, and its forms, with gaps filled by others."""
    forms_by_source = {
        source: [forms[name_index] for name_index in task.test_indices]
        for source, forms in task.spellings.items()
    }
    ranked_sources = sorted(
        forms_by_source, key=lambda source: sum(count_errors(task, forms_by_source[source]))
    )
    forms_by_name = zip(*(forms_by_source[source] for source in ranked_sources), strict=True)
    return ranked_sources[0], [next(filter(None, forms), "") for forms in forms_by_name]


def evaluate_target(target: str, task: SpellingTask) -> list[object]:
    propose_forms(
        task.spellings, task.known_forms, task.words, task.test_indices[:1]
    )  # Loads the kernels.
    start_time = time.process_time()
    proposed_forms = [
        form
        for form, _ in propose_forms(
            task.spellings, task.known_forms, task.words, task.test_indices
        )
    ]
    seconds = time.process_time() - start_time
    source, copied_forms = select_copy_baseline(task)
    letter_count = sum(len(task.gold_forms[name_index][0]) for name_index in task.test_indices)
    copy_errors, proposal_errors = (
        count_errors(task, copied_forms),
        count_errors(task, proposed_forms),
    )
    primary_error_ratio = sum(count_errors(task, proposed_forms, 1)) / sum(
        count_errors(task, copied_forms, 1)
    )
    error_rates = [
        f"{sum(error_counts) / letter_count:.1%}" for error_counts in (copy_errors, proposal_errors)
    ]
    exact_match_rates = " → ".join(
        f"{error_counts.count(0) / len(error_counts):.0%}"
        for error_counts in (copy_errors, proposal_errors)
    )
    error_reductions = [
        f"{1 - error_ratio:.0%}"
        for error_ratio in (sum(proposal_errors) / sum(copy_errors), primary_error_ratio)
    ]
    return [
        target,
        f"{len(proposal_errors):,}",
        source,
        *error_rates,
        *error_reductions,
        exact_match_rates,
        f"{seconds:.2f}",
    ]


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--targets", default=TARGETS)
    parser.add_argument("--catalog", type=Path, help="one that already holds the data's Bibles")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        corpus = Corpus(options.catalog or Path(directory, "catalog"))
        if not options.catalog:
            corpus.ingest(options.data / "bibles")
            corpus.import_languages(options.data / "editions.tsv")
        task_builder = SpellingTaskBuilder(corpus.root)
        rows = [
            evaluate_target(target, task_builder.build_task(target))
            for target in options.targets.split(",")
        ]
    header = ["Target", "Names", "Best source", "Copied", "Proposed", "Fewer errors"]
    print_table([*header, "Against the citation form", "Exact", "CPU seconds"], rows)


if __name__ == "__main__":
    main()
