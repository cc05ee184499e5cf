"""Named entities: their mentions in a verse's sources, and their forms in the target."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from verseweave.draft.model.phonetic_similarity import compute_bigram_dice
from verseweave.draft.model.phrase_matcher import PhraseMatcher, split_at_apostrophes
from verseweave.draft.model.target import TargetSeed
from verseweave.text.tokenise import Tokeniser, fold_case

MIN_REQUIRED_SUPPORT = 0.5
"""A mention with at least this total source weight must appear in the draft."""

_MIN_EXCLUSIVE_FRACTION = 0.5
"""A word that is a name in this fraction of its seed verses is generated only as a name."""

_MIN_SIMILARITY = 0.45
_MIN_FORM_PRECISION = 0.3
"""A source form with a lower precision matches only in verses known to contain the entity."""


@dataclass(frozen=True)
class Entity:
    """The known forms of one name, or of a key term."""

    source_forms: Sequence[Mapping[str, float]]
    """Each source's forms, with their precision: the fraction of their verses that have the
    entity."""
    seed_forms: Mapping[str, int]
    """The forms in the seed, rejected ones included, with their verse counts, most frequent
    first."""
    approved_forms: Sequence[str] = ()
    rejected_forms: Sequence[str] = ()
    proposed_form: str = ""
    is_term: bool = False
    renderings: Sequence[str] = ()
    """A term's approved renderings, with the wildcards that `approved_forms` expand."""
    substitutions: Mapping[str, str] = field(default_factory=dict)
    """The approved form that replaces each of a term's `seed_forms`."""


@dataclass(frozen=True)
class EntityList:
    """A partition's entities, and the indices in `entities` of those known to be in each verse."""

    entities: Sequence[Entity]
    seed_entity_ids: Sequence[Sequence[int]]
    requested_entity_ids: Sequence[Sequence[int]]


def add_seed_forms(
    entities: Sequence[Entity],
    verses: Iterable[tuple[Sequence[int], Sequence[str]]],
    known_tokens: set[str],
) -> list[Entity]:
    """Give a seed form to each entity that has none, if a new token is spelled like it.

    `verses` has the entity ids and target tokens of each new seed verse.
    """
    entities = list(entities)
    for entity_ids, tokens in verses:
        for entity_id in entity_ids:
            if (entity := entities[entity_id]).is_term:
                continue
            spellings = [
                entity.proposed_form,
                *(form for forms in entity.source_forms for form in forms),
            ]
            similarities = {
                token: max(compute_bigram_dice(token, form) for form in spellings)
                for token in tokens
                if token not in known_tokens and not token.islower()
            }
            if not entity.seed_forms and max(similarities.values(), default=0) >= _MIN_SIMILARITY:
                entities[entity_id] = replace(
                    entity, seed_forms={max(similarities, key=similarities.__getitem__): 1}
                )
    return entities


class EntityMention(NamedTuple):
    """One entity in one verse."""

    entity_id: int
    positions: list[int]
    """Its positions in the verse's `SourceLayout`."""
    support: float
    """The total weight of the sources that mention it."""


class EntityIndex:
    """Looks up entities by source tokens and by target words."""

    def __init__(
        self,
        entities: Sequence[Entity],
        source_tokenisers: Mapping[int, Tokeniser],
        tokeniser: Tokeniser,
        target: TargetSeed,
    ) -> None:
        """`source_tokenisers` has the selected sources, by their index in `Entity.source_forms`."""
        self.entities, self.tokeniser = entities, tokeniser
        self._source_matchers = [
            PhraseMatcher(
                (entity_id, source_tokeniser.split_tokens(form), precision)
                for entity_id, entity in enumerate(entities)
                for form, precision in entity.source_forms[source_index].items()
            )
            for source_index, source_tokeniser in source_tokenisers.items()
        ]
        forms = [
            [
                form
                for form in (*entity.approved_forms, *entity.seed_forms)
                if self.is_permitted_form(entity_id, form)
            ]
            for entity_id, entity in enumerate(entities)
        ]
        self.accepted_matcher = self._build_matcher(forms)
        """Matches the approved forms and the seed's forms in a hypothesis."""
        self.rejected_matcher = self._build_matcher([entity.rejected_forms for entity in entities])
        self._word_ids = target.word_ids
        self._rejected_word_ids = _group_words_by_entity(self.rejected_matcher, target)
        self._accepted_word_ids = _group_words_by_entity(self.accepted_matcher, target)
        self._phrases = [
            [word_ids for form in entity_forms if len(word_ids := self._encode_form(form)) > 1]
            for entity_forms in forms
        ]
        self._is_exclusive = self._mask_exclusive_words(target)

    def _build_matcher(self, forms: Sequence[Sequence[str]]) -> PhraseMatcher:
        return PhraseMatcher(
            (entity_id, self.tokeniser.split_lowercase(form), 1.0)
            for entity_id, entity_forms in enumerate(forms)
            for form in entity_forms
        )

    def _encode_form(self, form: str) -> list[int]:
        """Return the word ids of `form`, or an empty list if the seed lacks any of its words."""
        word_ids = [self._word_ids.get(token, 0) for token in self.tokeniser.split_lowercase(form)]
        return word_ids if all(word_ids) else []

    def _mask_exclusive_words(self, target: TargetSeed) -> np.ndarray:
        entity_counts: Counter[tuple[str, ...]] = Counter()
        for entity in self.entities:
            for form, verse_count in () if entity.is_term else entity.seed_forms.items():
                entity_counts[split_at_apostrophes(form)] += verse_count
        matcher = PhraseMatcher((index, parts, 1.0) for index, parts in enumerate(entity_counts))
        counts, is_exclusive = list(entity_counts.values()), np.zeros(len(target.words), bool)
        # `Entity.seed_forms` counts verses, and a genealogy has each name twice in one verse.
        pair_keys = np.unique(
            target.verse_indices.astype(np.int64) * len(is_exclusive) + target.tokens
        )
        verse_counts = np.bincount(pair_keys % len(is_exclusive), minlength=len(is_exclusive))
        for index, word_ids in _group_words_by_entity(matcher, target).items():
            is_exclusive[word_ids] |= (
                counts[index] >= _MIN_EXCLUSIVE_FRACTION * verse_counts[word_ids].sum()
            )
        return is_exclusive

    def find_mentions(
        self,
        tokens_by_source: Sequence[Sequence[str]],
        expected_ids: Sequence[int],
        source_weights: np.ndarray,
    ) -> list[EntityMention]:
        """Return a verse's mentions, best supported first. A position has at most one entity.

        `expected_ids` are the entities known to be in the verse.
        """
        matches: dict[int, dict[int, int]] = {entity_id: {} for entity_id in expected_ids}
        votes: dict[int, dict[int, float]] = defaultdict(dict)
        offset = 1
        for source_index, (matcher, tokens) in enumerate(
            zip(self._source_matchers, tokens_by_source, strict=True)
        ):
            for entity_id, span, precision in matcher.find_matches(tokens):
                if precision >= _MIN_FORM_PRECISION or entity_id in expected_ids:
                    matches.setdefault(entity_id, {}).update(
                        {offset + position: source_index for position in span}
                    )
                    votes[entity_id][source_index] = source_weights[source_index] * (1 + precision)
            offset += len(tokens) + 2

        def compute_priority(entity_id: int) -> tuple[bool, float]:
            entity = self.entities[entity_id]
            return entity_id in expected_ids and bool(entity.approved_forms), sum(
                votes[entity_id].values()
            )

        mentions, assigned_positions = [], set[int]()
        for entity_id in sorted(matches, key=compute_priority, reverse=True):
            unassigned_positions = {
                position: source_index
                for position, source_index in matches[entity_id].items()
                if position not in assigned_positions
            }
            support = float(source_weights[list(set(unassigned_positions.values()))].sum())
            if self.entities[entity_id].is_term:
                support = float(entity_id in expected_ids and bool(unassigned_positions))
            if support > 0:
                mentions.append(EntityMention(entity_id, list(unassigned_positions), support))
                assigned_positions.update(unassigned_positions)
        return mentions

    def get_word_ids(self, entity_id: int) -> list[int]:
        """Return the seed words that are one-word forms of the entity, most frequent first."""
        rejected_ids = self._rejected_word_ids.get(entity_id, ())
        return [
            word_id
            for word_id in self._accepted_word_ids.get(entity_id, ())
            if word_id not in rejected_ids
        ]

    def get_unseen_form(self, entity_id: int) -> str:
        """Return the lower-case form of an entity whose words the seed lacks, or ""."""
        entity = self.entities[entity_id]
        forms = *entity.approved_forms, *entity.seed_forms, entity.proposed_form
        return fold_case(forms[0]).replace(" ", "")

    def is_entity_token(self, token: str, entity_id: int) -> bool:
        """Return whether `token` is in a form of the entity, or resembles its proposed form."""
        if word_id := self._word_ids.get(token):
            return word_id in self.get_word_ids(entity_id) or any(
                word_id in phrase for phrase in self._phrases[entity_id]
            )
        return compute_bigram_dice(token, self.entities[entity_id].proposed_form) >= _MIN_SIMILARITY

    def has_known_form(self, entity_id: int, word_counts: np.ndarray) -> bool:
        """Return whether some form of the entity has only words with non-zero `word_counts`."""
        forms = [
            *([word_id] for word_id in self.get_word_ids(entity_id)),
            *self._phrases[entity_id],
        ]
        return any(word_counts[form].all() for form in forms)

    def mask_forbidden_words(self, mentions: Sequence[EntityMention]) -> np.ndarray:
        """Return a mask of the words that are only ever names, and are no form of `mentions`."""
        is_forbidden = self._is_exclusive.copy()
        for mention in mentions:
            is_forbidden[self.get_word_ids(mention.entity_id)] = False
            for phrase in self._phrases[mention.entity_id]:
                is_forbidden[phrase] = False
        return is_forbidden

    def is_common_word(self, word: str) -> bool:
        """Return whether the seed has `word` as an ordinary word, not only as a name."""
        return word in self._word_ids and not self._is_exclusive[self._word_ids[word]]

    def is_permitted_form(self, entity_id: int, form: str) -> bool:
        return fold_case(form) not in map(fold_case, self.entities[entity_id].rejected_forms)


def _group_words_by_entity(matcher: PhraseMatcher, target: TargetSeed) -> dict[int, list[int]]:
    word_ids_by_entity = defaultdict(list)
    for word_id, word in enumerate(target.words):
        for entity_id in {entity_id for entity_id, _, _ in matcher.find_matches([word])}:
            word_ids_by_entity[entity_id].append(word_id)
    return dict(word_ids_by_entity)
