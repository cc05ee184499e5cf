"""Wrong names: by co-occurrence for a frequent name, and by spelling for a rare one."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from verseweave.check.evidence import Candidates, describe_missing_stem, describe_unexpected_token
from verseweave.check.model import VerseModel
from verseweave.check.replacements import compute_replacement_features
from verseweave.check.statistics import Maxima, compute_held_out_means, find_maxima
from verseweave.check.words import Words
from verseweave.text.romanise import romanise

_SPELLING_SOURCE_COUNT = 4
_MIN_SIMILARITY, _MIN_BIGRAM_COUNT = 0.5, 5
_MIN_SURPRISAL = 0.7
_CONTEXT_VERSES, _MAX_NAME_DISTANCE = 3, 50
# A name is compared with this many words of a verse at most, so that cost stays linear.
_MAX_COMPARED_WORDS = 300
_SOUND_CLASSES = str.maketrans("cqgzxyjwvbfdleo", "kkkssiiuppptriu", "h")


def find_wrong_names(model: VerseModel) -> Candidates:
    words = model.words
    sources = [source for source in model.sources if source.capitalises_names]
    sources = sources[:_SPELLING_SOURCE_COUNT]
    is_name = model.is_name_stem[model.token_stems] | words.is_name[words.form_ids]
    missing = model.find_missing_stems(model.is_name_stem)
    # Translations often name a participant of the nearby verses where the sources have a pronoun.
    is_new = ~model.mask_nearby(words.rows, model.token_stems, _CONTEXT_VERSES)
    unexpected = model.find_unexpected_tokens(is_name)
    surprisals = _score_unmatched_names(
        words, is_name, [source.words for source in sources], words.is_evidence
    )
    unmatched = find_maxima(words.rows, surprisals * np.where(is_new, 1, 0.4), model.verse_count)
    absences = [_find_absent_names(source.words, words) for source in sources]
    absent = np.mean([item.values for item in absences] or [np.zeros(model.verse_count)], axis=0)
    distant = _find_distant_names(words, [source.words for source in sources])
    token_counts = np.sqrt(words.form_counts[words.form_ids])
    lost = np.maximum(missing.values, absent)
    intruding = np.maximum(model.find_unexpected_tokens(is_name & is_new).values, unmatched.values)

    def describe_name(row: int) -> str:
        sentences = []
        if missing.values[row] >= max(_MIN_SURPRISAL, 0.5 * absent[row]):
            sentences.append(describe_missing_stem(model, row, missing.indices[row]))
        elif absent[row] >= _MIN_SURPRISAL:
            index = int(np.argmax([absence.values[row] for absence in absences]))
            name = sources[index].words.quote_tokens(absences[index].indices[row])
            sentences.append(f"No word resembles {name} ({sources[index].edition}).")
        best = max(unexpected, unmatched, distant, key=lambda maxima: maxima.values[row])
        if best.values[row] >= _MIN_SURPRISAL:
            sentences.append(describe_unexpected_token(model, best.indices[row]))
        return " ".join(sentences)

    return Candidates(
        rows=np.arange(model.verse_count),
        features={
            **compute_replacement_features(model, "name", model.is_name_stem, is_name),
            "distant_name": distant.values,
            "new_name": find_maxima(words.rows, is_name & is_new, model.verse_count).values,
            "rare_name": find_maxima(
                words.rows, (surprisals > 0) * is_name * is_new / token_counts, model.verse_count
            ).values,
            "unmatched_names": np.bincount(words.rows, surprisals, model.verse_count) ** 0.5,
            "most_absent_name": np.min([item.values for item in absences] or [absent], axis=0),
            "missing_name": missing.values,
            "absent_name": absent,
            "unexpected_name": unexpected.values,
            "unmatched_name": unmatched.values,
            "intruding_name": intruding,
            "replaced_name": np.sqrt(lost * intruding),
        },
        is_possible=np.max([lost, unexpected.values, unmatched.values], axis=0) >= _MIN_SURPRISAL,
        describe=describe_name,
    )


def _find_distant_names(words: Words, sources: Sequence[Words]) -> Maxima:
    """Score each verse's name by the log distance to the nearest source verse with a similar word.

    A name counts in so far as its other occurrences are next to such a verse.
    """
    tokens = np.flatnonzero(words.is_name[words.form_ids])
    name_ids, groups = np.unique(words.form_ids[tokens], return_inverse=True)
    rows_by_bigrams: dict[frozenset[str], set[int]] = defaultdict(set)
    for source in sources:
        mask = source.is_name[source.form_ids]
        for form_id, row in zip(
            source.form_ids[mask].tolist(), source.rows[mask].tolist(), strict=True
        ):
            rows_by_bigrams[_extract_sound_bigrams(source.forms[form_id])].add(row)
    names_by_bigram = defaultdict(list)
    for bigrams in rows_by_bigrams:
        for bigram in bigrams:
            names_by_bigram[bigram].append(bigrams)
    distances = np.full(len(tokens), np.inf)
    for group, form_id in enumerate(name_ids.tolist()):
        bigrams = _extract_sound_bigrams(words.forms[form_id])
        shared_counts = Counter(name for bigram in bigrams for name in names_by_bigram[bigram])
        rows = [
            row
            for name, count in shared_counts.items()
            if _is_similar(count, len(name), len(bigrams))
            for row in rows_by_bigrams[name]
        ]
        bounds, mask = np.r_[-np.inf, np.unique(rows), np.inf], groups == group
        token_rows = words.rows[tokens[mask]]
        indices = np.searchsorted(bounds, token_rows)
        distances[mask] = np.minimum(bounds[indices] - token_rows, token_rows - bounds[indices - 1])
    rates = compute_held_out_means(
        groups, distances <= 1, words.is_evidence[words.rows[tokens]], 0, 0.2
    )
    scores = np.zeros(len(words.rows))
    scores[tokens] = rates**2 * np.log1p(distances.clip(max=_MAX_NAME_DISTANCE))
    return find_maxima(words.rows, scores, len(words.texts))


def _find_absent_names(source_words: Words, words: Words) -> Maxima:
    is_name = source_words.is_name[source_words.form_ids]
    surprisals = _score_unmatched_names(source_words, is_name, [words], words.is_evidence)
    return find_maxima(source_words.rows, surprisals, len(words.texts))


def _score_unmatched_names(
    words: Words, is_name: np.ndarray, other_editions: Sequence[Words], is_evidence: np.ndarray
) -> np.ndarray:
    """Return, for each name token, the surprisal that `other_editions` have no similar word."""
    surprisals = np.zeros(len(is_name))
    if not other_editions:
        return surprisals
    has_text = np.any([other.has_text for other in other_editions], axis=0)
    tokens = np.flatnonzero(is_name & has_text[words.rows])
    form_ids = words.form_ids[tokens]
    is_matched = np.array(
        [
            any(_has_similar_word(words.forms[form_id], other, row) for other in other_editions)
            for form_id, row in zip(form_ids.tolist(), words.rows[tokens].tolist(), strict=True)
        ],
        float,
    )
    is_rare = words.form_counts[form_ids] <= 2
    prior = is_matched[is_rare].sum() / (is_rare.sum() + 1)
    rates = compute_held_out_means(form_ids, is_matched, is_evidence[words.rows[tokens]], prior)
    surprisals[tokens] = -np.log1p(-rates.clip(max=0.98)) * (1 - is_matched)
    return surprisals


def _has_similar_word(name: str, words: Words, row: int) -> bool:
    start, stop = words.verse_starts[row : row + 2]
    bigrams = _extract_sound_bigrams(name)
    for form_id in words.form_ids[start:stop][:_MAX_COMPARED_WORDS].tolist():
        other_bigrams = _extract_sound_bigrams(words.forms[form_id])
        if _is_similar(len(bigrams & other_bigrams), len(bigrams), len(other_bigrams)):
            return True
    return False


def _is_similar(shared_count: int, first_count: int, second_count: int) -> bool:
    """Compare two words by the number of their shared bigrams, and of each word's bigrams."""
    if shared_count < _MIN_SIMILARITY * _MIN_BIGRAM_COUNT:
        return False
    # Suffixes make an inflected name long, so the longer word's length counts only in part.
    shorter, longer = sorted([first_count, second_count])
    return shared_count >= _MIN_SIMILARITY * (0.7 * shorter + 0.3 * longer)


@lru_cache(maxsize=1 << 17)
def _extract_sound_bigrams(form: str) -> frozenset[str]:
    sounds = " " + re.sub(r"(.)\1+", r"\1", romanise(form).translate(_SOUND_CLASSES))
    return frozenset(sounds[index : index + 2] for index in range(len(sounds)))
