"""Converts decoded slots to units, and resolves names, unknown words and omitted words."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from verseweave.draft.decoding import attention
from verseweave.draft.decoding.batch import VerseBatch
from verseweave.draft.decoding.search import SearchResult
from verseweave.draft.decoding.slots import FIRST_NAME_SLOT
from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.model.loanwords import OMISSION_MARK
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.source_positions import SourceLayout
from verseweave.draft.model.target import UNKNOWN
from verseweave.draft.postprocess.name_constraints import (
    OutputUnit,
    apply_name_constraints,
    insert_unit,
    select_name_form,
)
from verseweave.draft.postprocess.omissions import (
    OmissionFinder,
    UntranslatedWord,
    get_fallback_rank,
)
from verseweave.draft.postprocess.term_constraints import apply_term_constraints
from verseweave.text.tokenise import fold_case

MAX_ALTERNATIVES = 3
_CARRIED_CONFIDENCE = 0.05
_MIN_ALTERNATIVE_SCORE = 0.02
_VERBATIM_ORIGINS = ("approved", "dictionary")


class OovResolver:
    """Converts decoded slots to units, and inserts omitted names and content words."""

    def __init__(self, seed_model: SeedModel) -> None:
        self._words, self._entity_index = seed_model.target.words, seed_model.sources.entity_index
        self._is_word, self._transliterator = seed_model.target.is_word, seed_model.transliterator
        self._seed_model, self._fallback_source = seed_model, get_fallback_rank(seed_model.state)
        self._verbatim_words: set[str] = set()

    def resolve_batch(
        self, batch: VerseBatch, results: Sequence[SearchResult]
    ) -> list[list[OutputUnit]]:
        """Return the units of each verse of the batch."""
        alignments, coverages = _replay_alignments(batch, [result.slots for result in results])
        verses = list(map(self._resolve_verse, batch.contexts, results, alignments, coverages))
        transliterations = iter(
            self._transliterator.transliterate_words(
                [unit.text for units in verses for unit in units]
            )
        )
        return [
            [
                unit._replace(text=unit.text if self._is_verbatim(unit) else text, alignment=None)
                for unit, text in zip(units, transliterations, strict=False)
            ]
            for units in verses
        ]

    def _is_verbatim(self, unit: OutputUnit) -> bool:
        return unit.origin in _VERBATIM_ORIGINS or unit.text in self._verbatim_words

    def _is_invariant_name(self, layout: SourceLayout, word: str) -> bool:
        """Return whether `word` is a name that all sources spell alike, in the target's script."""
        lengths = np.diff(layout.source_starts) - 2
        sources = set(layout.source_indices[[token == word for token in layout.tokens]].tolist())
        return (
            word[0].isupper()
            and len(sources) == int(np.count_nonzero(lengths > 0)) > 1
            and 2 * sum(map(self._transliterator.is_spellable, word)) > len(word)
        )

    def _resolve_verse(
        self,
        context: VerseContext,
        result: SearchResult,
        alignments: np.ndarray,
        coverage: np.ndarray,
    ) -> list[OutputUnit]:
        layout, position_count = context.layout, len(context.oov_weights)
        alignments = alignments[: len(result.slots), :position_count]
        weighted_alignments = alignments * layout.weights[layout.source_indices]
        name_forms = [
            select_name_form(self._entity_index, name, layout, self._fallback_source)
            for name in context.names
        ]
        finder = OmissionFinder(self._seed_model, context, result.slots, coverage[:position_count])
        relative_positions = (weighted_alignments @ layout.relative_positions).tolist()
        alternatives = self._list_alternatives(context, result.slots, weighted_alignments)
        units = []
        for step, (slot, probability) in enumerate(
            zip(result.slots.tolist(), result.match_probabilities.tolist(), strict=True)
        ):
            if FIRST_NAME_SLOT <= slot < FIRST_NAME_SLOT + len(context.oov_names):
                name = name_forms[context.slot_to_name[slot]]
                units.append(name._replace(confidence=max(name.confidence * probability, 0.01)))
            elif slot != UNKNOWN:
                unit = self._build_unit(context, slot, relative_positions[step], probability)
                units.append(
                    unit._replace(
                        alignment=weighted_alignments[step], alternatives=alternatives[step]
                    )
                )
            elif omission := finder.resolve_unknown_token(alignments[step]):
                unit = self._carry_word(layout, omission)
                units.append(unit._replace(alternatives=alternatives[step]))
        for translation in finder.find_dropped_translations():
            insert_unit(units, self._build_unit(context, *translation))
        for omission in finder.find_untranslated_words():
            insert_unit(units, self._carry_word(layout, omission))
        apply_name_constraints(self._seed_model, context.names, name_forms, layout, units)
        apply_term_constraints(self._seed_model, context, name_forms, units)
        return [unit for unit in units if unit.text] or self._copy_verse(layout)

    def _build_unit(
        self, context: VerseContext, slot: int, relative_position: float, confidence: float
    ) -> OutputUnit:
        origin = "built" if slot in context.generated_forms else "seed"
        return OutputUnit(
            text=self._get_slot_text(context, slot),
            origin="dictionary" if slot in context.dictionary_slots else origin,
            relative_position=relative_position,
            confidence=confidence,
        )

    def _get_slot_text(self, context: VerseContext, slot: int) -> str:
        return context.generated_forms.get(slot) or self._words[context.word_ids[slot]]

    def _list_alternatives(
        self, context: VerseContext, slots: np.ndarray, alignments: np.ndarray
    ) -> list[tuple[str, ...]]:
        """List, for each token, the best other translations of its aligned source tokens."""
        scores = alignments @ context.translation_weights.T * self._is_word[context.word_ids]
        scores[:, : FIRST_NAME_SLOT + len(context.oov_names)] = scores[:, slots] = 0
        top_slots = np.argsort(-scores, axis=1)[:, :MAX_ALTERNATIVES]
        is_above_threshold = np.take_along_axis(scores, top_slots, axis=1) > _MIN_ALTERNATIVE_SCORE
        return [
            tuple(self._get_slot_text(context, slot) for slot in compress(row_slots, row_mask))
            for row_slots, row_mask in zip(
                top_slots.tolist(), is_above_threshold.tolist(), strict=True
            )
        ]

    def _carry_word(self, layout: SourceLayout, omission: UntranslatedWord) -> OutputUnit:
        """Return the fallback source's word, or `OMISSION_MARK` if that source lacks the verse."""
        word = OMISSION_MARK
        if omission.fallback_position is not None:
            word = layout.tokens[omission.fallback_position]
            # A capital may only start a sentence, and German capitalises every noun.
            if not omission.is_proper_noun:
                word = fold_case(word)
            elif self._is_invariant_name(layout, word):
                # A drug or product name must keep a letter that a small seed happens to lack.
                self._verbatim_words.add(word)
        return OutputUnit(
            word, "borrowed", omission.relative_position, confidence=_CARRIED_CONFIDENCE
        )

    def _copy_verse(self, layout: SourceLayout) -> list[OutputUnit]:
        """Return the fallback source's tokens, to replace an empty hypothesis."""
        start, end = layout.source_starts[self._fallback_source : self._fallback_source + 2]
        tokens = layout.tokens[start + 1 : end - 1] or [OMISSION_MARK]
        return [OutputUnit(token, "borrowed", 0.0, confidence=0.0) for token in tokens]


def _replay_alignments(
    batch: VerseBatch, slots_by_verse: Sequence[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Force-decode the slots. Return alignments [verse, step, position] and the final coverage."""
    lengths = np.array([len(slots) for slots in slots_by_verse])
    alignments = np.zeros((len(batch), lengths.max(), batch.fertility.shape[1]), np.float32)
    beam, coverages = attention.initialise_beam(batch), np.zeros_like(batch.fertility)
    for step in range(lengths.max()):
        active_indices = np.flatnonzero(lengths[beam.verse_indices] > step)
        verses = beam.verse_indices[active_indices]
        slots = np.array([slots_by_verse[verse][step] for verse in verses])
        beam = attention.extend_beam(
            batch, beam, active_indices, slots, batch.word_ids[verses, slots]
        )
        alignments[verses, step], coverages[verses] = beam.alignment, beam.coverage
    return alignments, coverages
