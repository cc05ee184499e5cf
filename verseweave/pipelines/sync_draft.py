"""The drafting step of `corpus sync`: reuse the project's run, redraft it, or train a drafter."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verseweave.catalog.files import extract_spans
from verseweave.catalog.requested_verses import drop_stray_verses, resolve_requested_spans
from verseweave.catalog.resources import select_dictionaries
from verseweave.catalog.runs import has_drafts, list_drafter_entries, read_run_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.span_index import read_spans_by_edition
from verseweave.pipelines.draft import DraftRequest, run_draft
from verseweave.pipelines.draft_settings import DraftSettings, SyncSettings
from verseweave.pipelines.redraft import RedraftRequest, run_redraft
from verseweave.runs.context import Context
from verseweave.schemas.licences import LicenceFilter
from verseweave.schemas.refs import BOOK, format_ref
from verseweave.schemas.relations import MACHINE, Kind
from verseweave.schemas.verses import Mask, Spans


@dataclass(frozen=True, kw_only=True)
class SyncDraftOptions:
    """The drafting options of `Corpus.sync`. None keeps the value of the last sync."""

    sources: Sequence[str] | None = None
    licence: str | None = None
    fast: bool | None = None
    fallback_source: str | None = None
    redraft_all: bool = False


class SyncDrafter:
    """Keeps the run `EDITION-sync` up to date for the verses of `passages`.

    Attributes:
        run_name: The name of that run.
        passage_spans: The verses of `passages` that any parallel edition has.
    """

    def __init__(
        self,
        context: Context,
        snapshot: Snapshot,
        edition: str,
        passages: str,
        options: SyncDraftOptions,
    ) -> None:
        self._context, self._snapshot, self._edition = context, snapshot, edition
        self._passages, self._options = passages, options
        self.run_name = f"{edition[:100]}-sync"
        self._last_settings = self._read_last_settings()
        self._spans_by_edition = read_spans_by_edition(
            snapshot, snapshot.list_parallel_editions(edition), context.workers, context.progress
        )
        rows = snapshot.read_table(
            snapshot.get_entry(Kind.EDITION, edition), ["key", "last_key", "text", "origin"]
        )
        self._human_rows = rows.filter(np.array(rows["origin"]) != MACHINE)
        human_spans = extract_spans(self._human_rows)
        self.passage_spans = resolve_requested_spans(
            snapshot.parse_passages(edition, passages),
            self._spans_by_edition,
            edition,
            human_spans,
            0,
        )
        self._is_untranslated = ~self.passage_spans.mask_overlapping(human_spans)

    def update_run(self) -> bool:
        """Draft the verses that no person has written, unless that is done. Tell if it drafted."""
        settings, last_settings = self._build_settings(), self._last_settings
        spans = drop_stray_verses(self.passage_spans.filter_rows(self._is_untranslated))
        if last_settings and not spans:
            return False
        if not (last_settings and self._can_redraft(last_settings, settings, spans)):
            self._train_and_draft(settings)
            return True
        sources = self._snapshot.get_run_attributes(self.run_name).sources
        source_spans = Spans.union(self._spans_by_edition[source] for source in sources)
        spans = spans.filter_rows(spans.mask_overlapping(source_spans))
        if not spans or self._is_current(last_settings, settings, spans):
            return False
        request = RedraftRequest(
            base_run=self.run_name,
            seed_passages="all",
            passages=self._format_passages(),
            run_name=self.run_name,
            output_path=None,
            fallback_source=self._options.fallback_source,
            sync_settings=settings,
            clears_decoding_cache=self._options.redraft_all,
        )
        run_redraft(self._context, self._snapshot, request)
        return True

    def _read_last_settings(self) -> DraftSettings | None:
        snapshot, name = self._snapshot, self.run_name
        if name not in snapshot.entries[Kind.RUN] or not has_drafts(snapshot, name):
            return None
        attributes = snapshot.get_run_attributes(name)
        is_usable = (attributes.kind, attributes.target) == ("draft", self._edition)
        return DraftSettings.from_json(attributes.settings) if is_usable else None

    def _build_settings(self) -> SyncSettings:
        options, last_settings = self._options, self._last_settings
        defaults = (last_settings and last_settings.sync) or SyncSettings()
        dictionaries = select_dictionaries(self._snapshot, self._edition, None)
        # An ingested draft changes the edition's file but nothing that is learned from, so the
        # run's recorded inputs cannot tell whether the text has changed.
        human_text = (
            self._human_rows.to_pydict(),
            self._spans_by_edition[self._edition].keys.tolist(),
        )
        return SyncSettings(
            sources=list(defaults.sources if options.sources is None else options.sources),
            licence=defaults.licence if options.licence is None else options.licence,
            fallback_source=options.fallback_source or defaults.fallback_source,
            dictionaries=sorted(entry.name for entry in dictionaries),
            text_digest=hashlib.sha256(ascii(human_text).encode()).hexdigest()[:16],
        )

    def _list_changed_inputs(self) -> set[str]:
        """List the ids of the run's changed inputs, other than the project's own edition."""
        entry = self._snapshot.get_entry(Kind.RUN, self.run_name)
        return set(self._snapshot.list_changed_inputs(entry)) - {f"{Kind.EDITION}/{self._edition}"}

    def _can_redraft(self, last: DraftSettings, settings: SyncSettings, spans: Spans) -> bool:
        """Tell whether the run's drafter has these options, and sources for `spans`."""
        last_sync = last.sync or SyncSettings(dictionaries=settings.dictionaries)
        if (
            not list_drafter_entries(self._snapshot, self.run_name)
            or self._options.fast not in (None, last.fast)
            or (last_sync.sources, last_sync.licence, last_sync.dictionaries)
            != (settings.sources, settings.licence, settings.dictionaries)
            or any(name.startswith(f"{Kind.EDITION}/") for name in self._list_changed_inputs())
        ):
            return False
        top_source = self._snapshot.get_run_attributes(self.run_name).sources[0]
        known_keys = np.r_[
            read_run_spans(self._snapshot, self.run_name)[1].keys,
            self._spans_by_edition[top_source].keys,
        ]
        return bool(np.isin(spans.keys // BOOK, known_keys // BOOK).all())

    def _is_current(self, last: DraftSettings, settings: SyncSettings, spans: Spans) -> bool:
        return (
            not self._options.redraft_all
            and last.sync == settings
            and not self._list_changed_inputs()
            and bool(spans.mask_overlapping(read_run_spans(self._snapshot, self.run_name)[1]).all())
        )

    def _train_and_draft(self, settings: SyncSettings) -> None:
        was_fast = bool(self._last_settings and self._last_settings.fast)
        request = DraftRequest(
            target=self._edition,
            seed_passages=None,
            passages=self._format_passages(),
            sources=settings.sources,
            run_name=self.run_name,
            fast=was_fast if self._options.fast is None else self._options.fast,
            fallback_source=settings.fallback_source,
            licence_filter=LicenceFilter.parse(settings.licence),
            sync_settings=settings,
        )
        run_draft(self._context, self._snapshot, request)

    def _format_passages(self) -> str:
        """Return the passages without the verses that people wrote, unless they wrote them all."""
        spans = drop_stray_verses(self.passage_spans)
        is_untranslated = ~spans.mask_overlapping(extract_spans(self._human_rows))
        if is_untranslated.all() or not is_untranslated.any():
            return self._passages
        all_spans = drop_stray_verses(Spans.union_finest(self._spans_by_edition.values()))
        return _format_ranges(
            all_spans, all_spans.mask_overlapping(spans.filter_rows(is_untranslated))
        )


def _format_ranges(spans: Spans, is_selected: Mask) -> str:
    """Format each series of consecutive selected `spans` in one book as a range of verses."""
    books = spans.keys // BOOK
    continues_range = is_selected[:-1] & is_selected[1:] & (books[:-1] == books[1:])
    keys = spans.keys[is_selected & ~np.r_[False, continues_range]]
    last_keys = spans.last_keys[is_selected & ~np.r_[continues_range, False]]
    return ",".join(map(format_ref, keys.tolist(), last_keys.tolist()))
