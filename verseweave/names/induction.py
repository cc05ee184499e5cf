"""Lexicon induction: find one edition's forms of the detected names. See docs/lexicon.md."""

from dataclasses import dataclass

import numpy as np

from verseweave.names import linking
from verseweave.names.boundaries import score_boundaries
from verseweave.names.candidates import Candidates
from verseweave.names.inflection import pool_inflection_counts
from verseweave.names.records import InducedForm, InductionResult, NameTable
from verseweave.names.words import WordSequence
from verseweave.schemas.verses import Spans
from verseweave.transliteration.character_similarity import (
    LETTER_CODE_COUNT,
    estimate_log_odds,
    get_default_log_odds,
    score_spellings,
)

# Scores approximate log-odds. These are the thresholds for making a link, for a confidence of 0.5,
# and for using a link as training data in the next iteration.
_MIN_LINK_SCORE, _EVEN_ODDS_SCORE, _CONFIDENT_SCORE = 3.5, 4.5, 7.0
_SPELLING_EDITION_COUNT = 3
_REFINEMENT_ITERATIONS = 2
_DISTANCE_PENALTY = 3.0
_BOUNDARY_WEIGHT = 1.5
# Lift is how many times more frequent a form is in the name's verses than in all verses.
_MIN_LIFT = 4


def induce_forms(
    names: NameTable, spans: Spans, words: WordSequence, edition: str = "", refine: bool = True
) -> InductionResult:
    """Link each mention of a name to an n-gram in the edition's verses, and collect the forms.

    Editions are independent of each other. `edition` is excluded from the reference editions. If
    `refine` is false, there is a single pass with language-independent character log-odds.
    """
    verse_indices, end_indices = spans.find_overlap_bounds(
        Spans(names.verse_keys, names.verse_keys)
    )
    has_verse = end_indices > verse_indices
    form_indices = np.full(len(has_verse), -1, np.int32)
    if not has_verse.any() or not len(words.tokens):
        return InductionResult([], has_verse, form_indices)
    name_indices = names.name_indices[has_verse]
    candidates = Candidates.from_mentions(
        names, words, name_indices, verse_indices[has_verse], names.relative_positions[has_verse]
    )
    linker = _MentionLinker(
        names, words, candidates, np.bincount(name_indices, minlength=len(names))
    )
    reference_editions = [
        other_edition
        for other_edition in names.spellings
        if other_edition not in (names.pivot, edition)
    ]
    links = linker.compute_initial_links()
    for _ in range(_REFINEMENT_ITERATIONS if refine else 0):
        links = linker.refine_links(links, reference_editions)
    forms, linked_form_indices = linker.extract_forms(links)
    form_indices[np.flatnonzero(has_verse)[candidates.mention_indices[links.candidate_indices]]] = (
        linked_form_indices
    )
    return InductionResult(forms, has_verse, form_indices)


@dataclass(frozen=True)
class _MentionLinks:
    """The selected candidates and their scores; for each pair, its log-odds and link count."""

    candidate_indices: np.ndarray
    scores: np.ndarray
    spelling_log_odds: np.ndarray
    link_counts: np.ndarray


@dataclass(frozen=True)
class _MentionLinker:
    """Scores the candidates of one edition and links them by competitive linking."""

    names: NameTable
    words: WordSequence
    candidates: Candidates
    mention_counts: np.ndarray

    def compute_initial_links(self) -> _MentionLinks:
        pairs = self.candidates.pairs
        spelling_log_odds = score_spellings(
            self.names.letters[self.names.pivot],
            pairs.name_indices,
            pairs.letters,
            get_default_log_odds(),
        )
        verse_frequencies = self.candidates.ngrams.verse_frequencies[pairs.type_ids]
        return self._link_candidates(
            spelling_log_odds=spelling_log_odds,
            inflection_log_odds=spelling_log_odds,
            cooccurrence_counts=pairs.cooccurrence_counts,
            verse_frequencies=verse_frequencies,
            capitalisation_rate=0.9,
            boundary_scores=0.0,
        )

    def refine_links(self, links: _MentionLinks, reference_editions: list[str]) -> _MentionLinks:
        """Link again, with character log-odds and counts estimated from the confident `links`."""
        pairs, verse_frequencies = self.candidates.pairs, self.candidates.ngrams.verse_frequencies
        confident_candidates = links.candidate_indices[links.scores > _CONFIDENT_SCORE]
        confident_pairs = self.candidates.pair_indices[confident_candidates]
        confident_counts = np.bincount(confident_pairs, minlength=len(pairs.name_indices))
        ranked_pairs = np.argsort(-confident_counts, kind="stable")[
            : np.count_nonzero(confident_counts)
        ]
        primary_pairs = ranked_pairs[
            np.unique(pairs.name_indices[ranked_pairs], return_index=True)[1]
        ]
        spelling_log_odds = self._score_pair_spellings(primary_pairs, reference_editions)
        # Also compare with each name's attested primary form, to find inflections of a form that
        # does not resemble the pivot's.
        attested_letters = np.zeros_like(self.names.letters[self.names.pivot])
        attested_pairs = primary_pairs[confident_counts[primary_pairs] > 2]
        attested_letters[pairs.name_indices[attested_pairs]] = pairs.letters[attested_pairs]
        rarity_penalties = np.zeros(len(attested_letters))
        rarity_penalties[pairs.name_indices[attested_pairs]] = 5 / np.sqrt(
            confident_counts[attested_pairs]
        )
        attested_log_odds = score_spellings(
            attested_letters, pairs.name_indices, pairs.letters, get_default_log_odds()
        ).clip(max=9)
        inflection_log_odds = np.fmax(
            spelling_log_odds, attested_log_odds - rarity_penalties[pairs.name_indices]
        )
        # Discount the verses in which the n-gram is linked to another name, since one form may
        # translate two names (Jacob and James).
        other_name_counts = (
            np.bincount(pairs.type_ids, confident_counts, len(verse_frequencies))[pairs.type_ids]
            - confident_counts
        )
        adjusted_frequencies = (
            np.maximum(
                verse_frequencies[pairs.type_ids] - other_name_counts, pairs.cooccurrence_counts
            )
            + 0.05 * other_name_counts
        )
        cooccurrence_counts = pairs.cooccurrence_counts - self._count_competing_links(links)
        ngram_by_pair = np.zeros(len(confident_counts), np.int64)
        ngram_by_pair[confident_pairs] = self.candidates.ngram_indices[confident_candidates]
        boundary_scores = score_boundaries(
            self.words,
            self.candidates.ngrams,
            self.candidates.ngram_indices[confident_candidates],
            ngram_by_pair[primary_pairs],
            self.candidates.ngram_indices,
        )
        capitalised_count = (pairs.capitalisation_rates[primary_pairs] > 0.5).sum()
        return self._link_candidates(
            spelling_log_odds=spelling_log_odds,
            inflection_log_odds=inflection_log_odds,
            cooccurrence_counts=cooccurrence_counts,
            verse_frequencies=adjusted_frequencies,
            capitalisation_rate=(capitalised_count + 9) / (len(primary_pairs) + 10),
            boundary_scores=_BOUNDARY_WEIGHT * boundary_scores,
        )

    def _count_competing_links(self, links: _MentionLinks) -> np.ndarray:
        """Count, for each pair, the occurrences of its n-gram that another name links confidently.

        For example, Christ co-occurs with the name Jesus but is linked to the name Christ.
        """
        candidates, confident_candidates = (
            self.candidates,
            links.candidate_indices[links.scores > _CONFIDENT_SCORE],
        )
        pair_by_ngram = np.full(len(candidates.ngrams.type_ids), -1)
        pair_by_ngram[candidates.ngram_indices[confident_candidates]] = candidates.pair_indices[
            confident_candidates
        ]
        linked_pairs = pair_by_ngram[candidates.ngram_indices]
        competing_counts = np.bincount(
            candidates.pair_indices,
            (linked_pairs >= 0) & (linked_pairs != candidates.pair_indices),
            len(links.link_counts),
        )
        return np.minimum(
            competing_counts, candidates.pairs.cooccurrence_counts - links.link_counts
        )

    def _score_pair_spellings(
        self, primary_pairs: np.ndarray, reference_editions: list[str]
    ) -> np.ndarray:
        """Return each pair's spelling log-odds against the pivot and the most similar editions."""
        pairs, letters = self.candidates.pairs, self.names.letters
        name_indices, form_letters = pairs.name_indices[primary_pairs], pairs.letters[primary_pairs]

        def score_edition_similarity(edition: str) -> float:
            return float(
                np.nansum(
                    score_spellings(
                        letters[edition], name_indices, form_letters, get_default_log_odds()
                    ).clip(0)
                )
            )

        spelling_editions = [
            self.names.pivot,
            *sorted(reference_editions, key=score_edition_similarity, reverse=True)[
                : _SPELLING_EDITION_COUNT - 1
            ],
        ]
        letter_counts = np.bincount(
            self.candidates.ngrams.letters[:20_000].ravel(), minlength=LETTER_CODE_COUNT
        )
        log_odds = np.array(
            [
                score_spellings(
                    name_letters,
                    pairs.name_indices,
                    pairs.letters,
                    estimate_log_odds(name_letters[name_indices], form_letters, letter_counts),
                )
                for name_letters in map(letters.__getitem__, spelling_editions)
            ]
        )
        # The maximum has most weight, because an edition may follow any one spelling tradition.
        edition_counts = (~np.isnan(log_odds)).sum(axis=0).clip(1)
        return 0.75 * np.fmax.reduce(log_odds) + 0.25 * np.nansum(log_odds, axis=0) / edition_counts

    def _link_candidates(
        self,
        spelling_log_odds: np.ndarray,
        inflection_log_odds: np.ndarray,
        cooccurrence_counts: np.ndarray,
        verse_frequencies: np.ndarray,
        capitalisation_rate: float,
        boundary_scores: np.ndarray | float,
    ) -> _MentionLinks:
        """Score the candidates and link them greedily. The arrays have one element per pair.

        `inflection_log_odds` is `spelling_log_odds`, raised where the n-gram resembles an attested
        form. `capitalisation_rate` is the fraction of the edition's names that are capitalised.
        `boundary_scores` has one element per candidate.
        """
        candidates, pairs, inflection_log_odds = (
            self.candidates,
            self.candidates.pairs,
            np.nan_to_num(inflection_log_odds),
        )
        # Outside [-4, 11], spelling keeps a small weight to break ties between similar names.
        spelling_scores = 0.8 * inflection_log_odds.clip(-4, 11) + 0.2 * inflection_log_odds.clip(
            -12
        )
        precision = pairs.cooccurrence_counts / verse_frequencies
        dice = (
            2 * cooccurrence_counts / (verse_frequencies + self.mention_counts[pairs.name_indices])
        )
        association_scores = 3 * dice**2 * np.log1p(cooccurrence_counts)
        association_scores += (
            1.5
            * (cooccurrence_counts / verse_frequencies) ** 3
            * np.log(cooccurrence_counts.clip(1))
        )
        lowercase_score, uppercase_score = (
            max(np.log(1.001 - capitalisation_rate), -2.5),
            1.5 * capitalisation_rate,
        )
        case_scores = (
            np.interp(pairs.capitalisation_rates, [0, 0.9], [lowercase_score, uppercase_score])
            if self.words.is_cased
            else 0.5
        )
        # A user's term may be translated and not transliterated, so its spelling is not penalised.
        surface_scores = np.where(
            self.names.is_term[pairs.name_indices],
            spelling_scores.clip(0) + 1,
            spelling_scores + case_scores,
        )
        lift = precision * len(self.words.verse_starts) / self.mention_counts[pairs.name_indices]
        association_scores += 2 * np.log(lift / _MIN_LIFT).clip(max=0)
        scores = (surface_scores + np.log(precision) + association_scores)[
            candidates.pair_indices
        ] - _DISTANCE_PENALTY * candidates.position_distances
        # Boundary scores only choose between candidates, and do not decide whether there is a link.
        ranked_candidates = np.flatnonzero(scores > _MIN_LINK_SCORE)
        ranked_candidates = ranked_candidates[
            np.argsort(-(scores + boundary_scores)[ranked_candidates], kind="stable")
        ]
        rank_by_mention, is_token_linked = (
            np.full(self.mention_counts.sum(), -1),
            np.zeros(len(self.words.tokens), bool),
        )
        linking.link_greedily(
            candidates.ngrams,
            candidates.mention_indices[ranked_candidates],
            candidates.ngram_indices[ranked_candidates],
            rank_by_mention,
            is_token_linked,
        )
        selected_candidates = ranked_candidates[rank_by_mention[rank_by_mention >= 0]]
        # A dissimilar n-gram that is linked in under half of its co-occurrences is a title.
        is_title = (inflection_log_odds < 2) & (
            2
            * np.bincount(
                candidates.pair_indices[selected_candidates], minlength=len(inflection_log_odds)
            )
            < pairs.cooccurrence_counts
        )
        selected_candidates = selected_candidates[
            ~is_title[candidates.pair_indices[selected_candidates]]
        ]
        return _MentionLinks(
            candidate_indices=selected_candidates,
            scores=scores[selected_candidates],
            spelling_log_odds=np.nan_to_num(spelling_log_odds),
            link_counts=np.bincount(
                candidates.pair_indices[selected_candidates], minlength=len(spelling_log_odds)
            ),
        )

    def extract_forms(self, links: _MentionLinks) -> tuple[list[InducedForm], np.ndarray]:
        """Return the forms, in `InductionResult` order, and each link's form index."""
        pairs, linked_pairs = (
            self.candidates.pairs,
            self.candidates.pair_indices[links.candidate_indices],
        )
        mean_scores = np.bincount(
            linked_pairs, links.scores, len(pairs.name_indices)
        ) / links.link_counts.clip(1)
        form_pairs = np.flatnonzero(links.link_counts)
        form_pairs = form_pairs[
            np.lexsort(
                (
                    -mean_scores[form_pairs],
                    -links.link_counts[form_pairs],
                    pairs.name_indices[form_pairs],
                )
            )
        ]
        form_index_by_pair = np.zeros(len(mean_scores), np.int32)
        form_index_by_pair[form_pairs] = np.arange(len(form_pairs))
        name_indices, link_counts = (
            pairs.name_indices[form_pairs].tolist(),
            links.link_counts[form_pairs].tolist(),
        )
        surface_forms = self._select_surface_forms(
            self.candidates.ngram_indices[links.candidate_indices], form_index_by_pair[linked_pairs]
        )
        confidences = 1 / (1 + np.exp((_EVEN_ODDS_SCORE - mean_scores[form_pairs]) / 2))
        verse_frequencies = self.candidates.ngrams.verse_frequencies[pairs.type_ids[form_pairs]]
        forms = list(
            map(
                InducedForm,
                name_indices,
                surface_forms,
                link_counts,
                confidences.tolist(),
                pairs.capitalisation_rates[form_pairs].tolist(),
                links.spelling_log_odds[form_pairs].tolist(),
                (links.link_counts[form_pairs] / verse_frequencies).tolist(),
            )
        )
        form_order = np.lexsort(
            (
                np.negative(pool_inflection_counts(name_indices, surface_forms, link_counts)),
                name_indices,
            )
        )
        return [forms[form_index] for form_index in form_order.tolist()], np.argsort(form_order)[
            form_index_by_pair[linked_pairs]
        ]

    def _select_surface_forms(
        self, ngram_indices: np.ndarray, form_indices: np.ndarray
    ) -> list[str]:
        """Return each form's text, in the most frequent letter case of its first token."""
        first_tokens, lengths = self.candidates.ngrams.first_tokens, self.candidates.ngrams.lengths
        variant_keys = (
            form_indices.astype(np.int64) * len(self.words.surface_forms)
            + self.words.tokens[first_tokens[ngram_indices]]
        )
        _, link_indices, link_counts = np.unique(
            variant_keys, return_index=True, return_counts=True
        )
        link_indices = link_indices[np.lexsort((link_indices, -link_counts))]
        best_ngrams = ngram_indices[
            link_indices[np.unique(form_indices[link_indices], return_index=True)[1]]
        ]
        return list(
            map(
                self.words.get_ngram_text,
                first_tokens[best_ngrams].tolist(),
                lengths[best_ngrams].tolist(),
            )
        )
