"""A trained drafter's completers for its verses, with the recent verses that they learn from."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from verseweave.draft.completion.candidates import CandidateScorer, MixtureWeights
from verseweave.draft.completion.recent_verses import RecentVerses
from verseweave.draft.completion.verse_completer import VerseCompleter
from verseweave.draft.completion.vocabulary import SeedVocabulary
from verseweave.draft.decoding.batching import TokenisedVerse, map_batches, tokenise_verses
from verseweave.draft.drafter import Drafter
from verseweave.draft.inputs import DraftInputs
from verseweave.draft.literals import mask_verse
from verseweave.draft.model.orthography import compute_initial_capital_level
from verseweave.literals.masking import MASKS
from verseweave.literals.protection import LiteralProtector

_MAX_CACHED_VERSES = 16

Rows = tuple[int, int]
"""The start and stop of a verse's rows in `DraftInputs`. A verse bridge has several rows."""


class Completer:
    """Not thread-safe.

    Attributes:
        spans: The verses that it can complete.
    """

    def __init__(self, drafter: Drafter, protector: LiteralProtector, inputs: DraftInputs) -> None:
        self._drafter, self._protector, self._inputs = drafter, protector, inputs
        self.spans, self.weights = inputs.spans, MixtureWeights()
        self._vocabulary = SeedVocabulary(drafter.seed_model)
        self._recent_verses = RecentVerses(drafter.seed_model)
        self._recent_texts: Mapping[Rows, str] = {}
        self._thread_pools = ThreadpoolController()
        self.open_verse = lru_cache(_MAX_CACHED_VERSES)(self._open_verse)

    def set_recent_verses(self, texts: Mapping[Rows, str]) -> None:
        """Learn from `texts`, the checked verses that the drafter was not trained on."""
        model = self._drafter.seed_model
        if self._recent_texts.items() - texts.items():
            self._recent_verses, self._recent_texts = RecentVerses(model), {}
            self.open_verse.cache_clear()
        for rows, text in texts.items():
            if rows not in self._recent_texts:
                for segment in self._tokenise_verse(self._read_sources(rows)).segments[:1]:
                    self._recent_verses.add_verse(model.orthography.tokenise_text(text), segment)
        self._recent_texts = dict(texts)

    def _open_verse(self, rows: Rows, draft: str) -> VerseCompleter | None:
        """Return None if no selected source has the verse, or if it is drafted in segments."""
        model, scorer = self._drafter.seed_model, self._drafter.scorer
        plan, sources = mask_verse(self._drafter, self._protector, self._read_sources(rows))
        tokens, segments = self._tokenise_verse(sources)
        if len(segments) != 1:
            return None
        entity_ids_by_row = self._inputs.entity_list.requested_entity_ids[slice(*rows)]
        entity_ids = [entity_id for row in entity_ids_by_row for entity_id in row]
        with self._thread_pools.limit(limits=1):
            (batch,) = map_batches(lambda batch: [batch], model, segments, [entity_ids], 1)
        candidate_scorer = CandidateScorer(
            batch,
            scorer,
            literals=dict(zip(MASKS, self._protector.format_expected(plan), strict=False)),
            vocabulary=self._vocabulary,
            recent_verses=self._recent_verses,
            weights=self.weights,
        )
        return VerseCompleter(
            candidate_scorer,
            model.orthography,
            model.state.target_tokeniser,
            draft=draft,
            capital_level=compute_initial_capital_level(tokens),
        )

    def _read_sources(self, rows: Rows) -> list[str]:
        return [
            " ".join(filter(None, source.requested_texts[slice(*rows)]))
            for source in self._inputs.sources
        ]

    def _tokenise_verse(self, sources: Sequence[str]) -> TokenisedVerse:
        return tokenise_verses(self._drafter.seed_model, [[text] for text in sources])[0]
