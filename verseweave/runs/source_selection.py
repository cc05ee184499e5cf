"""Load a target's seed and select its sources: the first step of rank, export, draft and train."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from verseweave.catalog.copies import find_copies
from verseweave.catalog.requested_verses import resolve_requested_spans
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.span_index import read_spans_by_edition
from verseweave.errors import InputError, format_list
from verseweave.rank import selection
from verseweave.runs.context import Context
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.licences import ANY_LICENCE, LicenceFilter, identify_licence
from verseweave.schemas.passages import Passages
from verseweave.schemas.records import Ranking
from verseweave.schemas.refs import BOOK, FIRST_SEGMENT
from verseweave.schemas.verses import Spans, Verses

if TYPE_CHECKING:
    from verseweave.audit.reference_editions import TypicalLengthLookup
    from verseweave.catalog.change import Change
    from verseweave.rank.pipeline import RankJob


@dataclass(kw_only=True)
class SourceSelector:
    """Loads the seed of `target`, and selects sources by name or by ranking.

    Attributes:
        seed_passages: The passages of the seed. None means all verses of `target`.
        named_sources: Editions, or sets such as `family:NAME`, which are expanded to editions.
            If empty, sources are selected by ranking.
        method: The ranking method.
        top: The number of top-ranked sources to select.
        held_out: Passages to exclude from the seed.
        licence_filter: The licences that a source may have.
    """

    context: Context
    snapshot: Snapshot
    target: str
    seed_passages: str | None
    random_seed: int
    named_sources: Sequence[str] = ()
    method: str = "auto"
    top: int = 10
    held_out: Passages | None = None
    licence_filter: LicenceFilter = ANY_LICENCE

    def __post_init__(self) -> None:
        if self.top < 1:
            raise InputError(f"Cannot use the top {self.top} sources. Give 1 or more.")
        source_sets = [
            name for name in self.named_sources if selection.is_source_set(self.snapshot, name)
        ]
        named_editions = [name for name in self.named_sources if name not in source_sets]
        selection.check_sources(self.snapshot, self.target, named_editions)
        check_licences(self.snapshot, named_editions, self.licence_filter)
        self.seed: Verses = read_seed(
            self.snapshot,
            self.target,
            self.seed_passages,
            held_out=self.held_out,
            random_seed=self.random_seed,
        )
        for name, reason in find_copies(self.snapshot, self.seed, named_editions).items():
            self.context.progress.note(
                f"The source {name} is {reason}. It is used because it was named, so scores will "
                "be far higher than for new text. Leave it out of --sources for a fair test."
            )
        self._is_ranked = bool(source_sets) or not self.named_sources
        editions_by_name = (
            self._expand_source_set(name) if name in source_sets else [name]
            for name in self.named_sources
        )
        self.named_sources = list(
            dict.fromkeys(source for editions in editions_by_name for source in editions)
        )

    def _expand_source_set(self, name: str) -> list[str]:
        """Return the editions of the source set `name`, and report those that are excluded."""
        ranking = selection.exclude_language(
            self._ranking, self.snapshot.get_edition(self.target).language
        )
        is_sparse = name.lower().startswith("sparse:")
        candidates = (
            set(self.snapshot.editions)
            if is_sparse
            else set(selection.list_related_editions(self.snapshot, name))
        )
        exclusion_reasons = {
            source: reason for source, reason in ranking.passed_over.items() if source in candidates
        }
        self._report_excluded_sources(Ranking([], exclusion_reasons))
        if not is_sparse and not any(map(self._has_allowed_licence, candidates - {self.target})):
            check_licences(self.snapshot, sorted(candidates - {self.target}), self.licence_filter)
        return selection.list_set_members(self.snapshot, ranking, name, self.random_seed)

    def find_source_in_language(self, language: str, requested_spans: Spans) -> list[str]:
        """Return a list of the top-ranked source in `language`; empty if sources were named."""
        ranked_sources = (
            []
            if self.named_sources
            else selection.filter_by_coverage(
                self._ranking, requested_spans, self.spans_by_edition
            ).sources
        )
        return [candidate.source for candidate in ranked_sources if candidate.language == language][
            :1
        ]

    @cached_property
    def spans_by_edition(self) -> dict[str, Spans]:
        """The verse spans of the target and of each candidate source."""
        names = (
            [self.target, *self.named_sources]
            if self.named_sources
            else self.snapshot.list_parallel_editions(self.target)
        )
        return read_spans_by_edition(
            self.snapshot, names, self.context.workers, self.context.progress
        )

    @cached_property
    def _ranker(self) -> "RankJob":
        from verseweave.rank.pipeline import RankJob

        return RankJob(
            self.snapshot,
            self.target,
            self.seed,
            self.seed_passages or "all",
            RankJob.resolve_method(self.method),
        )

    @cached_property
    def _unfiltered_ranking(self) -> Ranking:
        """The ranking of all candidates. It is stored, so it serves every `licence_filter`."""
        return self._ranker.get_or_compute_ranking(self.context.workers, self.context.progress)

    @cached_property
    def _ranking(self) -> Ranking:
        ranking, reason = self._unfiltered_ranking, f"outside --licence {self.licence_filter.text}"
        exclusion_reasons = {
            candidate.source: reason
            for candidate in ranking.sources
            if not self._has_allowed_licence(candidate.source)
        }
        remaining_sources = (
            candidate for candidate in ranking.sources if candidate.source not in exclusion_reasons
        )
        return Ranking(
            [replace(candidate, rank=rank) for rank, candidate in enumerate(remaining_sources, 1)],
            ranking.passed_over | exclusion_reasons,
        )

    def _has_allowed_licence(self, edition: str) -> bool:
        return self.licence_filter.allows(self.snapshot.get_edition(edition).licence)

    def resolve_passages(self, passages: Passages, seed: Spans | None = None) -> Spans:
        """Resolve `passages` to verse spans. `rest` and `random:N` exclude the seed."""
        return resolve_requested_spans(
            passages,
            self.spans_by_edition,
            self.target,
            self.seed if seed is None else seed,
            self.random_seed,
        )

    def find_misaligned_spans(
        self, sources: Sequence[str], requested_spans: Spans | None
    ) -> dict[str, Spans]:
        """Return and report the misaligned verses of each edition that has any.

        The target is checked within the seed. `sources` are checked within the seed and
        `requested_spans`, or in their whole text if that is None.
        """
        import pyarrow as pa

        from verseweave.audit.pipeline import find_misaligned_spans
        from verseweave.audit.reference_editions import EditionText

        target_spans = self.spans_by_edition[self.target]
        seed = EditionText(
            self.target,
            self.seed,
            pa.array(self.seed.texts, pa.string()),
            target_spans.filter_rows(~target_spans.mask_overlapping(self.seed)),
        )
        used_spans = None if requested_spans is None else Spans.union([self.seed, requested_spans])
        with self.context.progress.working("Looking for misaligned verses"):
            length_profile = get_length_profile(self.snapshot, self.target)
            book_spans = _expand_to_books(used_spans) if used_spans else None
            misaligned_spans = find_misaligned_spans(
                self.snapshot, seed, sources, book_spans, length_profile, self.context.workers
            )
        if used_spans:
            misaligned_spans = {
                name: spans.filter_rows(spans.mask_overlapping(used_spans))
                for name, spans in misaligned_spans.items()
            }
        misaligned_spans = {name: spans for name, spans in misaligned_spans.items() if spans}
        if len(misaligned_spans.get(self.target, ())) == len(self.seed):
            raise InputError(
                f"No verse of the seed of {self.target} matches the sources'. "
                f"See `corpus audit {self.target}`, or give --keep-misaligned."
            )
        if misaligned_spans:
            counts = ", ".join(
                f"{len(spans):,} of {name}" for name, spans in misaligned_spans.items()
            )
            self.context.progress.note(
                f"Left out {sum(map(len, misaligned_spans.values())):,} misaligned verses: "
                f"{counts}. `corpus audit` explains them, and --keep-misaligned keeps them."
            )
        return misaligned_spans

    def store_ranking(self, change: "Change") -> None:
        """Add the ranking to `change`, if the sources were selected from one."""
        if self._is_ranked:
            self._ranker.store_ranking(self._unfiltered_ranking, change)

    def rank_sources(self, passages: str | None, *, store: bool) -> Ranking:
        """Return the `top` sources that have `passages`, including the target's language."""
        from verseweave.catalog.change import Change

        requested_spans = (
            self.resolve_passages(self.snapshot.parse_passages(self.target, passages))
            if passages
            else None
        )
        ranking = (
            selection.filter_by_coverage(self._ranking, requested_spans, self.spans_by_edition)
            if requested_spans
            else self._ranking
        )
        if store:
            with Change(self.snapshot) as change:
                self.store_ranking(change)
                change.commit(f"Rank sources for {self.target}")
        self._report_excluded_sources(ranking)
        return Ranking(ranking.sources[: self.top], ranking.passed_over)

    def select_sources(self, requested_spans: Spans | None) -> list[str]:
        """Return the named sources, or else the top-ranked ones that have `requested_spans`."""
        if self.named_sources:
            return list(self.named_sources)
        ranking = self._select_top_sources(requested_spans)
        if not ranking.sources:
            raise InputError(
                f"No edition can be a source for {self.target}: "
                f"{selection.format_passed_over(ranking.passed_over)}. "
                "Name sources with --sources."
            )
        self._report_excluded_sources(ranking)
        return [candidate.source for candidate in ranking.sources]

    def partition_spans(self, requested_spans: Spans) -> list[tuple[Spans, list[str]]]:
        """Partition `requested_spans` into groups of books, and return each with its sources.

        Editions in related languages often lack a testament, so no single list of sources fits.
        """
        if self.named_sources or not self._select_top_sources(requested_spans).sources:
            return [(requested_spans, self.select_sources(requested_spans))]
        spans_by_sources: dict[tuple[str, ...], list[Spans]] = {}
        exclusion_reasons: dict[str, str] = {}
        for remaining_spans in _split_by_testament(requested_spans):
            while (
                remaining_spans and (ranking := self._select_top_sources(remaining_spans)).sources
            ):
                exclusion_reasons |= ranking.passed_over
                sources = tuple(candidate.source for candidate in ranking.sources)
                coverage_mask = remaining_spans.mask_overlapping(
                    Spans.union(self.spans_by_edition[source] for source in sources)
                )
                book_mask = np.isin(
                    remaining_spans.keys // BOOK, remaining_spans.keys[coverage_mask] // BOOK
                )
                spans_by_sources.setdefault(sources, []).append(
                    remaining_spans.filter_rows(book_mask)
                )
                remaining_spans = remaining_spans.filter_rows(~book_mask)
        used_sources = {source for sources in spans_by_sources for source in sources}
        self._report_excluded_sources(
            Ranking(
                [],
                {
                    name: reason
                    for name, reason in exclusion_reasons.items()
                    if name not in used_sources
                },
            )
        )
        return [(Spans.union(spans), list(sources)) for sources, spans in spans_by_sources.items()]

    def _select_top_sources(self, requested_spans: Spans | None) -> Ranking:
        ranking = selection.exclude_language(
            self._ranking, self.snapshot.get_edition(self.target).language
        )
        return selection.select_top_sources(
            selection.filter_by_coverage(ranking, requested_spans, self.spans_by_edition)
            if requested_spans
            else ranking,
            self.top,
        )

    def _report_excluded_sources(self, ranking: Ranking) -> None:
        if ranking.passed_over:
            self.context.progress.note(
                f"Passed over: {selection.format_passed_over(ranking.passed_over)}."
            )


def check_licences(
    snapshot: Snapshot, sources: Sequence[str], licence_filter: LicenceFilter
) -> None:
    """Raise `InputError` if `licence_filter` excludes one of `sources`."""
    excluded_sources = [
        f"{name} ({identify_licence(statement) or 'no known licence'})"
        for name in sources
        if not licence_filter.allows(statement := snapshot.get_edition(name).licence)
    ]
    if excluded_sources:
        raise InputError(
            f"--licence {licence_filter.text} excludes {format_list(excluded_sources)}. "
            "Name other sources, or record a licence with `corpus ingest PATH --licence TEXT`."
        )


def _expand_to_books(spans: Spans) -> Spans | None:
    """Expand `spans` to whole books, because detecting a shift needs the adjacent verses.

    Outside Scripture, return None, which selects the whole text.
    """
    books = np.unique(spans.keys // BOOK) * BOOK
    return Spans(books, books + (BOOK - 1)) if spans.keys[0] < FIRST_SEGMENT else None


def _split_by_testament(spans: Spans) -> Iterator[Spans]:
    boundaries = [BOOK_NUMBERS["MAT"] * BOOK, BOOK_NUMBERS["TOB"] * BOOK, FIRST_SEGMENT]
    testament_indices = np.searchsorted(boundaries, spans.keys, side="right")
    return (
        spans.filter_rows(testament_indices == testament_index)
        for testament_index in np.unique(testament_indices)
    )


def get_length_profile(snapshot: Snapshot, edition: str) -> "TypicalLengthLookup | None":
    """Return the built-in verse length profile, or None if `edition` is not Scripture."""
    from verseweave.numbering.profile import compute_expected_lengths

    return compute_expected_lengths if snapshot.get_edition(edition).versification else None
