"""Translate free text, such as headings or a leaflet, from one source with a run's drafter."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import regex

from verseweave.catalog.runs import list_drafter_entries
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.drafter import DEFAULT_CONFIG, FAST_CONFIG
from verseweave.draft.literals import draft_with_literals
from verseweave.draft.model.phrase_matcher import PhraseMatcher
from verseweave.draft.model.state import SeedModelState
from verseweave.draft.serialisation import TrainedDrafter
from verseweave.errors import InputError, format_list
from verseweave.literals.editing import Edit, apply_edits
from verseweave.pipelines.drafter_cache import train_drafters
from verseweave.pipelines.run_drafters import RunDrafters
from verseweave.runs.context import Context
from verseweave.runs.literals import build_protector
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.verses import NO_SPANS, Spans
from verseweave.text.normalise import normalise_text

_VERSES_PER_WORD = 8
"""The number of source verses from which a word of the texts can be recognised as a name."""
_MIN_FORM_PRECISION = 0.5
_WORD = regex.compile(r"[\p{L}\p{M}]+")
_FINAL_PUNCTUATION = regex.compile(r"(?r)\p{Terminal_Punctuation}+$")
_SENTENCE_END = regex.compile(r"(?r)[\p{Terminal_Punctuation}…]\p{P}*$")


def translate_texts(
    context: Context,
    snapshot: Snapshot,
    run_name: str,
    texts: Sequence[str],
    source: str,
    *,
    updates_cache: bool = False,
) -> list[Hypothesis]:
    """Return a hypothesis for each of `texts`, which are in the language of the edition `source`.

    `run_name` is a run of `corpus draft` or `corpus redraft`. Its cached drafter is used if that
    kept a source in the language and script of `source`. Otherwise a drafter is trained on the
    run's seed and `source` alone, and is not stored, so pass all texts in one call. With
    `updates_cache`, a cache that had to be trained again is committed.

    A hypothesis has an empty `ref`. A text without a letter or digit is returned unchanged.
    """
    translator = _TextTranslator(context, snapshot, run_name, source, updates_cache)
    texts = list(map(normalise_text, texts))
    unique_texts = [text for text in dict.fromkeys(texts) if any(map(str.isalnum, text))]
    hypotheses = translator.draft_texts(unique_texts) if unique_texts else []
    hypotheses_by_text = dict(zip(unique_texts, hypotheses, strict=True))
    return [hypotheses_by_text.get(text) or Hypothesis("", text, None, []) for text in texts]


@dataclass
class _TextTranslator:
    context: Context
    snapshot: Snapshot
    run_name: str
    source: str
    updates_cache: bool

    def __post_init__(self) -> None:
        self._drafters = RunDrafters(self.context, self.snapshot, self.run_name)
        self._run = self._drafters.run
        if self._run.kind != "draft":
            raise InputError(
                f"The run {self.run_name} has no model. Name a run of `corpus draft`, "
                "`corpus redraft` or `corpus train`."
            )
        self.snapshot.get_edition(self.source)
        if self.source == self._run.target:
            raise InputError(f"{self.source} cannot be translated into itself.")
        self._settings = self._drafters.settings

    def draft_texts(self, texts: Sequence[str]) -> list[Hypothesis]:
        trained_drafter, source = self._find_cached_drafter() or self._train_drafter(texts)
        run, index = self._run, trained_drafter.sources.index(source)
        seed = self._drafters.select_training_verses(trained_drafter)
        name_spans = self._find_name_spans(texts, source, trained_drafter.spans)
        [(drafter, _, _)] = self._drafters.restore_drafter(
            trained_drafter, Spans.union([trained_drafter.spans, name_spans]), source
        )
        texts_by_source = {
            name: texts if name == source else [""] * len(texts) for name in trained_drafter.sources
        }
        hypotheses = draft_with_literals(
            drafter,
            build_protector(self.snapshot, run.target, seed, texts_by_source),
            list(texts_by_source.values()),
            entity_ids_by_verse=_match_entities(drafter.seed_model.state, index, texts),
            search_config=(FAST_CONFIG if self._settings.fast else DEFAULT_CONFIG).search_config,
            workers=self.context.workers,
            progress=self.context.progress,
        )
        return list(map(_drop_added_punctuation, texts, hypotheses))

    def _list_equivalent_sources(self) -> list[str]:
        """Return the run's sources in the language and script of `source`, with itself first."""
        editions = self.snapshot.editions
        edition = editions[self.source]
        names = [
            name
            for name in self._run.sources
            if name in editions
            and (editions[name].language, editions[name].script)
            == (edition.language, edition.script)
        ]
        return sorted(names, key=lambda name: name != self.source)

    def _find_cached_drafter(self) -> tuple[TrainedDrafter, str] | None:
        """Return a drafter of the run that kept an equivalent of `source`, and that equivalent."""
        sources = self._list_equivalent_sources()
        if not sources or not list_drafter_entries(self.snapshot, self.run_name):
            return None
        drafters = self._drafters.load_drafters(updates_cache=self.updates_cache)
        for source in sources:
            for drafter in drafters:
                if source in (drafter.sources[index] for index in drafter.state.source_indices):
                    return drafter, source
        return None

    def _train_drafter(self, texts: Sequence[str]) -> tuple[TrainedDrafter, str]:
        """Train a drafter on `source` alone or, if it is in another collection, an equivalent."""
        parallel_editions = self.snapshot.list_parallel_editions(self._run.target)
        candidates = [self.source, *self._list_equivalent_sources()]
        if not (source := next((name for name in candidates if name in parallel_editions), None)):
            raise InputError(
                f"The run {self.run_name} has no source in the language of {self.source}, which is "
                f"not parallel to {self._run.target}. Its sources are "
                f"{format_list(self._run.sources)}."
            )
        self.context.progress.note(
            f"The run {self.run_name} has no drafter that uses {source}. "
            "Training one on that edition alone, which is not stored."
        )
        spans = Spans.union([self._run.seed, self._find_name_spans(texts, source, NO_SPANS)])
        drafters = train_drafters(
            self._drafters.build_selector([source]),
            replace(self._settings, fallback_source=source),
            spans,
        )
        if not drafters:
            raise InputError(f"{source} has no verse of the seed of {self.run_name}.")
        return drafters[0], source

    def _find_name_spans(self, texts: Sequence[str], source: str, known_spans: Spans) -> Spans:
        """Return verses of `source` with the words of `texts` that the drafter has not seen.

        Names are detected by comparing editions, so a drafter knows only those of the seed and of
        `known_spans`. These verses add the other names of `texts`, with their approved forms.
        """
        verses = self.snapshot.read_verses(source)
        is_known = verses.mask_overlapping(Spans.union([self._run.seed, known_spans]))
        unseen_words = set(_WORD.findall(" ".join(texts))).difference(
            _WORD.findall(" ".join(verses.filter_rows(is_known).texts))
        )
        verse_counts, is_selected = Counter[str](), np.zeros(len(verses), bool)
        for index, text in enumerate(verses.texts if unseen_words else ()):
            words = unseen_words.intersection(_WORD.findall(text))
            verse_counts.update(words)
            is_selected[index] = any(verse_counts[word] <= _VERSES_PER_WORD for word in words)
        return verses.filter_rows(is_selected)


def _match_entities(
    state: SeedModelState, source_index: int, texts: Sequence[str]
) -> list[list[int]]:
    """Return the entities of each text, which has no verse reference to look them up by."""
    tokeniser = state.source_tokenisers[source_index]
    matcher = PhraseMatcher(
        (entity_id, tokeniser.split_tokens(form), precision)
        for entity_id, entity in enumerate(state.entities)
        for form, precision in entity.source_forms[source_index].items()
        if precision >= _MIN_FORM_PRECISION
    )
    return [
        sorted({match[0] for match in matcher.find_matches(tokeniser.split_tokens(text))})
        for text in texts
    ]


def _drop_added_punctuation(text: str, hypothesis: Hypothesis) -> Hypothesis:
    """Delete the final punctuation that the seed's verses teach, if `text` is a title or label."""
    match = _FINAL_PUNCTUATION.search(hypothesis.text)
    if not match or not match.start() or _SENTENCE_END.search(text):
        return hypothesis
    return apply_edits(hypothesis, [Edit(match.start(), match.end(), "")])
