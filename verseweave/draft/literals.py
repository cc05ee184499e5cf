"""Drafting with the literals masked, and restoring them in the drafts."""

from collections.abc import Sequence

from verseweave.draft.decoding.search import SearchConfig
from verseweave.draft.decoding_cache import DecodingCache
from verseweave.draft.drafter import DEFAULT_CONFIG, Drafter
from verseweave.draft.model.state import EntityIdsByVerse, TextsBySource
from verseweave.literals.editing import apply_edits
from verseweave.literals.enforcement import enforce_literals
from verseweave.literals.masking import MASK_PATTERN, list_restorations
from verseweave.literals.protection import LiteralProtector, VersePlan
from verseweave.progress import SILENT, Progress
from verseweave.schemas.records import Hypothesis, Word
from verseweave.workers import Workers


def draft_with_literals(
    drafter: Drafter,
    protector: LiteralProtector,
    sources: TextsBySource,
    *,
    entity_ids_by_verse: EntityIdsByVerse = (),
    is_continuation: Sequence[bool] = (),
    search_config: SearchConfig = DEFAULT_CONFIG.search_config,
    workers: Workers = None,
    progress: Progress = SILENT,
    cache: DecodingCache | None = None,
) -> list[Hypothesis]:
    """Translate `sources` with their literals masked. The hypotheses have an empty `ref`."""
    plans, masked_verses = [], []
    for texts in zip(*sources, strict=True):
        plan, masked_texts = mask_verse(drafter, protector, texts)
        plans.append(plan)
        masked_verses.append(masked_texts)
    masked_sources = [[verse[index] for verse in masked_verses] for index in range(len(sources))]
    hypotheses = []
    drafts = drafter.draft_verses(
        masked_sources,
        entity_ids_by_verse=entity_ids_by_verse,
        is_continuation=is_continuation,
        search_config=search_config,
        workers=workers,
        progress=progress,
        cache=cache,
    )
    for plan, draft in zip(plans, drafts, strict=True):
        words = [_drop_literal_alternatives(protector, word) for word in draft.words]
        hypothesis = Hypothesis(
            "",
            draft.text,
            draft.confidence,
            list(draft.unattested_words),
            words,
            draft.expected_chrf3,
        )
        if draft.text:
            restorations = list_restorations(draft.text, protector.format_expected(plan))
            hypothesis = enforce_literals(protector, plan, apply_edits(hypothesis, restorations))
        hypotheses.append(hypothesis)
    return hypotheses


def mask_verse(
    drafter: Drafter, protector: LiteralProtector, texts: Sequence[str]
) -> tuple[VersePlan, list[str]]:
    """Plan a verse's literals from its text in each source, and return those texts masked."""
    selected_texts = _select_sources(texts, set(drafter.seed_model.state.source_indices))
    plan = protector.plan_verse(selected_texts)
    # An unselected source keeps its text, from which the drafter predicts the initial capital.
    text_variants = zip(protector.mask_sources(plan), selected_texts, texts, strict=True)
    return plan, [
        masked_text if selected_text else text for masked_text, selected_text, text in text_variants
    ]


def _drop_literal_alternatives(protector: LiteralProtector, word: Word) -> Word:
    """The review page must not offer a mask, or a number from another verse, as an alternative."""
    if not word.alternatives:
        return word
    alternatives = tuple(
        form
        for form in word.alternatives
        if not MASK_PATTERN.search(form) and not protector.conventions.find_literals(form)
    )
    return word._replace(alternatives=alternatives)


def _select_sources(texts: Sequence[str], indices: set[int]) -> Sequence[str]:
    """Blank the texts outside `indices`, unless no other text remains."""
    selected_texts = [text if index in indices else "" for index, text in enumerate(texts)]
    return selected_texts if any(selected_texts) else texts
