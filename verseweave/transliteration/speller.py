"""Proposed spellings for the names that a target's text lacks. See docs/spelling.md."""

from collections.abc import Mapping, Sequence

import numpy as np

from verseweave.text.tokenise import fold_case
from verseweave.transliteration.alphabet import UNIT_ROW_WIDTH, Alphabet, encode_source_forms
from verseweave.transliteration.capitalisation import Capitaliser, strip_lowercase_prefix
from verseweave.transliteration.character_model import (
    build_transducer_ensemble,
    fit_character_model,
)
from verseweave.transliteration.transducer import TransducerEnsemble, decode_greedily

_MAX_EXAMPLES = 400
_MAX_ENSEMBLE_SIZE = 7
_MIN_RELATIVE_WEIGHT = 0.03
# A source whose fit score is 0.1 nats higher has e^0.8 times the weight.
_FIT_INVERSE_TEMPERATURE = 8.0
# Foreign names deviate from the vocabulary's trigram model, so its weight is small. The penalty on
# very rare unit-class bigrams, such as a final consonant in Maori, has a large weight.
_TRIGRAM_WEIGHT, _RARE_CLASS_WEIGHT, _RARE_CLASS_PROBABILITY = 0.03, 1.0, 0.01
# Many of the seed's forms are inflected, so ending a name gets a bonus over adding a suffix.
_END_BONUS = 1.0


def propose_forms(
    spellings: Mapping[str, Sequence[str]],
    known_forms: Sequence[Sequence[str]],
    words: Sequence[str],
    requested_indices: Sequence[int],
) -> list[tuple[str, float]]:
    """Return a (form, confidence from 0 to 1) for each requested name, or ("", 0.0) on failure.

    `spellings[edition][name]` is a source's primary form, or "". `known_forms[name]` lists the
    target's forms, best first. A proposal uses only letters from those forms and from `words`, the
    target's vocabulary.
    """
    training_indices = [name_index for name_index, forms in enumerate(known_forms) if forms]
    alphabet = Alphabet([known_forms[name_index][0] for name_index in training_indices], words)
    if not len(requested_indices) or not spellings or not alphabet.letters:
        return [("", 0.0) for _ in requested_indices]
    training_indices = training_indices[:: len(training_indices) // _MAX_EXAMPLES + 1]
    base_forms = [
        strip_lowercase_prefix(_select_base_form(known_forms[name_index]))
        for name_index in training_indices
    ]
    target_rows, unigram_probabilities = (
        alphabet.encode_forms(base_forms),
        compute_unigram_probabilities(
            alphabet.count_trigrams(base_forms) + 0.01 * alphabet.word_trigrams
        ),
    )
    source_forms = [
        [edition_forms[name_index] for name_index in requested_indices]
        for edition_forms in spellings.values()
    ]
    character_models, requested_rows = [], []
    for edition_forms, requested_forms in zip(spellings.values(), source_forms, strict=True):
        units, unit_rows = encode_source_forms(
            [edition_forms[name_index] for name_index in training_indices] + requested_forms
        )
        character_models.append(
            fit_character_model(
                units,
                unit_rows[: len(training_indices)],
                alphabet.units,
                target_rows,
                unigram_probabilities,
            )
        )
        requested_rows.append(unit_rows[len(training_indices) :])
    fit_scores = np.array([character_model.fit_score for character_model in character_models])
    proposals = Transliterator(alphabet, _END_BONUS).transliterate_forms(
        build_transducer_ensemble(character_models, np.array(requested_rows)),
        fit_scores,
        source_forms,
    )
    capitaliser = Capitaliser.from_alphabet(alphabet)
    return [(capitaliser.capitalise_form(form), confidence) for form, confidence in proposals]


class Transliterator:
    """Decodes into `alphabet`. `end_bonus` is the log-score for ending a form, in nats."""

    def __init__(self, alphabet: Alphabet, end_bonus: float) -> None:
        self.alphabet, self._language_model_factors = (
            alphabet,
            _compute_language_model_factors(alphabet, end_bonus),
        )

    def transliterate_forms(
        self,
        ensemble: TransducerEnsemble,
        fit_scores: np.ndarray,
        source_forms: Sequence[Sequence[str]],
    ) -> list[tuple[str, float]]:
        """Return lower-case forms and confidences. `source_forms` is the ensemble's input text."""
        unit_rows, confidences = _decode_ensemble(
            ensemble, fit_scores, self.alphabet, self._language_model_factors
        )
        ranked_source_forms = [
            source_forms[source_index] for source_index in np.argsort(-fit_scores, kind="stable")
        ]
        return list(
            zip(
                self.alphabet.decode_forms(unit_rows, ranked_source_forms),
                confidences.tolist(),
                strict=True,
            )
        )


def _select_base_form(forms: Sequence[str]) -> str:
    """Return the primary form, or one of the next four forms if that is a substring of it."""
    base_form = forms[0]
    for form in forms[1:5]:
        if 2 < len(form) < len(base_form) and fold_case(form) in fold_case(base_form):
            base_form = form
    return base_form


def compute_unigram_probabilities(trigram_counts: np.ndarray) -> np.ndarray:
    unigram_counts = trigram_counts.sum(axis=(0, 1)) + 0.5
    return unigram_counts / unigram_counts.sum()


def _compute_language_model_factors(alphabet: Alphabet, end_bonus: float) -> np.ndarray:
    """Return the target language model's factor for each unit trigram: [unit, unit, unit]."""
    trigram_counts = alphabet.word_trigrams + alphabet.name_trigrams
    unigram_probabilities, bigrams = (
        compute_unigram_probabilities(trigram_counts),
        trigram_counts.sum(axis=0),
    )
    class_membership = np.eye(4)[alphabet.unit_classes]
    class_bigram_counts = class_membership.T @ bigrams @ class_membership + 1
    rarity_penalties = np.log(
        class_bigram_counts
        / class_bigram_counts.sum(axis=1, keepdims=True)
        / _RARE_CLASS_PROBABILITY
    ).clip(max=0)
    rarity_penalties[:, 3] = 0
    bigrams = (bigrams + 5 * unigram_probabilities) / (bigrams.sum(axis=1, keepdims=True) + 5)
    trigram_probabilities = (trigram_counts + 8 * bigrams) / (
        trigram_counts.sum(axis=2, keepdims=True) + 8
    )
    log_factors = (
        _TRIGRAM_WEIGHT * np.log(trigram_probabilities / unigram_probabilities)
        + _RARE_CLASS_WEIGHT * rarity_penalties[alphabet.unit_classes][:, alphabet.unit_classes]
    )
    log_factors[:, :, 0] += end_bonus
    return np.exp(log_factors, dtype=np.float32)


def _decode_ensemble(
    ensemble: TransducerEnsemble,
    fit_scores: np.ndarray,
    alphabet: Alphabet,
    language_model_factors: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Decode each name from its best-fitting sources. Return unit rows and confidences."""
    source_weights = np.exp(_FIT_INVERSE_TEMPERATURE * (fit_scores - fit_scores.max())) * (
        ensemble.source_rows[:, :, 0].T > 0
    )
    source_indices = np.ascontiguousarray(
        np.argsort(-source_weights, axis=1, kind="stable")[:, :_MAX_ENSEMBLE_SIZE]
    )
    source_weights = np.take_along_axis(source_weights, source_indices, axis=1)
    source_weights *= source_weights >= _MIN_RELATIVE_WEIGHT * source_weights[:, :1]
    normalised_weights = (
        source_weights / source_weights.sum(axis=1, keepdims=True).clip(1e-300)
    ).astype(np.float32)
    unit_rows, mean_log_probabilities = (
        np.zeros((len(source_weights), UNIT_ROW_WIDTH), np.uint8),
        np.full(len(source_weights), -np.inf),
    )
    unit_count = len(alphabet.units)
    decode_greedily(
        ensemble=ensemble,
        source_indices=source_indices,
        source_weights=normalised_weights,
        language_model_factors=language_model_factors,
        transitions=alphabet.transitions,
        output_rows=unit_rows,
        mean_log_probabilities=mean_log_probabilities,
        position_posteriors=np.zeros((_MAX_ENSEMBLE_SIZE + 1, UNIT_ROW_WIDTH), np.float32),
        edit_weights=np.zeros(
            (_MAX_ENSEMBLE_SIZE + 1, UNIT_ROW_WIDTH, 2 * unit_count + 2), np.float32
        ),
        unit_probabilities=np.zeros((_MAX_ENSEMBLE_SIZE + 1, unit_count), np.float32),
    )
    unit_rows[np.isinf(mean_log_probabilities)] = 0
    return unit_rows, np.exp(mean_log_probabilities).clip(max=1) * (unit_rows[:, 0] > 0)
