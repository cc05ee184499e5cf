"""Scoring the tokens that may come next in a verse, given the letters typed of that token."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from verseweave.draft.completion.prefix_model import PrefixModel
from verseweave.draft.completion.recent_verses import RecentVerses
from verseweave.draft.completion.vocabulary import SeedVocabulary, has_literal
from verseweave.draft.decoding.batch import VerseBatch
from verseweave.draft.decoding.slots import FIRST_NAME_SLOT
from verseweave.draft.model.target import END, UNKNOWN
from verseweave.draft.nn.scorer import Scorer
from verseweave.draft.postprocess.name_constraints import select_name_form
from verseweave.draft.postprocess.omissions import get_fallback_rank
from verseweave.text.tokenise import fold_case, is_word

END_TOKEN = ""
_MAX_CANDIDATES = 6
_END_LENGTH = 2.5
"""The end of a verse competes with other tokens as if it saved this many keystrokes."""


@dataclass(frozen=True, kw_only=True)
class MixtureWeights:
    """The weights of the scores that are added to the drafter's probability of a token."""

    seed_word: float = 0.05
    """For any word of the seed, times its relative frequency."""
    similar_word: float = 0.2
    """For a word that is spelled like the drafter's likely words, as another inflection is."""
    source_word: float = 0.001
    """For a word of the sources, such as a name or a loanword."""
    recent_word: float = 0.0002
    """For any word of the recent verses or of the prefix."""
    associated_word: float = 0.05
    """For a recent word, times its squared association with the verse's source words."""
    recent_ngram: float = 1.0
    """For a word that followed the same tokens in the recent verses."""
    ngram_smoothing: float = 2.0
    guessed_ending: float = 1e-6
    seed_bigram: float = 0.05
    """For any word of the seed, times its relative frequency after the previous token."""
    length_exponent: float = 0.6
    """A score is multiplied by this power of the number of keystrokes that the token saves."""


class CandidateScorer:
    """Mixes the drafter's distribution for one verse with that of words outside its slots.

    Attributes:
        prefix_model: The drafter, applied to the verse.
        surface_forms: The spelling of each name or literal whose capitals the seed does not show.
    """

    def __init__(
        self,
        batch: VerseBatch,
        scorer: Scorer,
        *,
        literals: Mapping[str, str],
        vocabulary: SeedVocabulary,
        recent_verses: RecentVerses,
        weights: MixtureWeights,
    ) -> None:
        """`batch` has one verse, and `literals` maps each of its masks to the literal's text."""
        self._vocabulary, self._recent_verses, self._weights = vocabulary, recent_verses, weights
        self._seed_model, self._context = model, context = batch.seed_model, batch.contexts[0]
        masks = {fold_case(text): mask for mask, text in literals.items()}
        self.prefix_model = PrefixModel(batch, scorer, masks)
        forms = [
            literals.get(text, "" if has_literal(text) else text) for text in context.slot_texts
        ]
        entity_index, layout = model.sources.entity_index, context.layout
        for slot, name in enumerate(context.oov_names, FIRST_NAME_SLOT):
            unit = select_name_form(entity_index, name, layout, get_fallback_rank(model.state))
            forms[slot] = unit.text.partition(" ")[0]
        self._slot_tokens = list(map(fold_case, forms))
        self.surface_forms = {fold_case(form): form for form in forms if form != fold_case(form)}
        self._rejected_tokens = {
            fold_case(form)
            for name in context.names
            for form in entity_index.entities[name.entity_id].rejected_forms
        }
        self._associations = recent_verses.associate_words(layout.tokens_by_source)
        self._source_weights: dict[str, float] = defaultdict(float)
        for token, weight in zip(
            layout.tokens, layout.weights[layout.source_indices].tolist(), strict=True
        ):
            if is_word(token) and not has_literal(token):
                self._source_weights[fold_case(token)] += weight

    def score_tokens(self, tokens: Sequence[str], letters: str) -> dict[str, float]:
        """Return the tokens after `tokens` that start with the lower-case `letters`, best first."""
        probabilities, weights = self.prefix_model.predict_slots(tokens), self._weights
        scores: dict[str, float] = defaultdict(float)
        for token, probability in zip(self._slot_tokens, probabilities.tolist(), strict=True):
            if token and token.startswith(letters):
                scores[token] += probability
        if letters:
            self._add_rare_words(scores, tokens, letters, probabilities)
        else:
            scores[END_TOKEN] = float(probabilities[END])
        for token, association in self._associations.items():
            if token.startswith(letters) and token not in tokens:
                scores[token] += weights.associated_word * association**2
        for counts in self._recent_verses.list_successors(tokens):
            scale = weights.recent_ngram / (counts.total() + weights.ngram_smoothing)
            for token, count in counts.items():
                if token.startswith(letters):
                    scores[token] += scale * count * (0.2 + self._associations.get(token, 0))
        for token in self._rejected_tokens:
            scores.pop(token, None)
        for token in scores:
            saved_length = _END_LENGTH if token == END_TOKEN else len(token) - len(letters) + 0.5
            scores[token] *= saved_length**weights.length_exponent
        best_tokens = sorted(scores, key=scores.__getitem__, reverse=True)[:_MAX_CANDIDATES]
        return {token: scores[token] for token in best_tokens}

    def _add_rare_words(
        self,
        scores: dict[str, float],
        tokens: Sequence[str],
        letters: str,
        probabilities: np.ndarray,
    ) -> None:
        """Add the words that are too unlikely to be the best until a letter is typed."""
        vocabulary, weights, target = self._vocabulary, self._weights, self._seed_model.target
        indices = vocabulary.find_words(letters)
        frequencies = target.frequencies[vocabulary.word_ids[indices]]
        likely_slots = np.flatnonzero(probabilities > 1e-3)
        cosines = vocabulary.vectors[indices] @ self._context.word_shapes.vectors[likely_slots].T
        word_scores = (
            weights.similar_word * np.maximum(cosines, 0) ** 4 @ probabilities[likely_slots]
        )
        word_scores += (
            weights.seed_word * (1 + 10 * probabilities[UNKNOWN]) * frequencies / len(target.tokens)
        )
        previous_id = target.word_ids.get(tokens[-1], UNKNOWN) if tokens else END
        successor_ids = target.successors[
            slice(*target.successor_offsets[previous_id : previous_id + 2]), 0
        ]
        bigram_counts = np.bincount(successor_ids, minlength=len(target.words))[
            vocabulary.word_ids[indices]
        ]
        word_scores += weights.seed_bigram * bigram_counts / (len(successor_ids) + 5)
        for index in np.argsort(-word_scores, kind="stable")[: 3 * _MAX_CANDIDATES].tolist():
            scores[vocabulary.words[indices.start + index]] += float(word_scores[index])
        for token, weight in self._source_weights.items():
            if token.startswith(letters):
                scores[token] += weights.source_word * weight
        for token in (*self._recent_verses.list_words(), *tokens):
            if token.startswith(letters):
                scores[token] += weights.recent_word
        ending = "" if has_literal(letters) else vocabulary.guess_ending(letters)
        scores[letters + ending] += weights.guessed_ending
