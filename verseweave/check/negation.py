"""Lost negations. The text's own negative words and affixes are learned from the sources'."""

import numpy as np
from scipy import sparse

from verseweave.check.evidence import Candidates, list_display_associations
from verseweave.check.model import VerseModel
from verseweave.check.sources import Source
from verseweave.check.statistics import find_maxima
from verseweave.check.words import Words

# By ISO 639-3 code. An entry that ends in an apostrophe is a prefix, and "n't" is a suffix.
_SCANDINAVIAN = "ikke ikkje ej ei ingen intet inkje ingenting aldrig aldri hverken"
NEGATORS = {
    "eng": "not no never neither nor none nothing nobody cannot n't",
    "spa": "no ni nunca jamás nadie ninguno ninguna ningún tampoco",
    "por": "não nem nunca jamais ninguém nenhum nenhuma",
    "fra": "ne n' non ni",
    "ita": "non né nè niuno nessuno",
    "deu": "nicht nichts kein keine keinen keinem keiner keines niemand nie niemals weder",
    "nld": "niet niets geen niemand nooit noch geenszins",
    "swe": "icke inte ej ingen intet inget inga aldrig varken",
    **dict.fromkeys(["dan", "nob", "nor", "nno"], _SCANDINAVIAN),
    "rus": "не нет ни",
    "ukr": "не немає нема ні ані",
    "ind": "tidak tiada bukan bukannya bukanlah jangan janganlah belum tak",
    "hin": "नहीं न मत",
    "arb": "لا لم لن ليس ولا ولم فلا فلم",
    "tpi": "no nogat",
}
_MAX_MARKER_COUNT, _MIN_MARKER_VERSES = 10, 4
# A marker must explain this fraction of the variance of the sources' negation counts.
_MIN_MARKER_GAIN = 0.008
# The negation count that one occurrence of a marker must predict.
_MIN_MARKER_WEIGHT = 0.2
_MAX_NEGATOR_COUNT = 3
_COUNT_PENALTY = 20.0
_MAX_COUNT = 4
_MIN_DEFICIT = 0.1
_SCORE_OFFSET = 10


def find_lost_negations(model: VerseModel) -> Candidates:
    words, verse_count, is_evidence = model.words, model.verse_count, model.words.is_evidence
    listed_masks = {
        source: _mask_negators(source)[source.words.form_ids]
        for source in model.sources
        if source.language in NEGATORS
    }
    negated_counts, totals, source_counts = np.zeros((3, verse_count))
    for source, token_mask in listed_masks.items():
        source_negations = np.bincount(source.words.rows, token_mask, verse_count)
        negated_counts += source_negations > 0
        totals += source_negations.clip(max=_MAX_COUNT)
        source_counts += source.words.has_text
    ratios, listed_counts = negated_counts / source_counts.clip(1), totals / source_counts.clip(1)

    counts_by_source = np.array(
        [
            _count_negations(source.words, _weigh_forms(source.words, listed_counts, is_evidence))
            for source in model.sources
        ]
    )
    mean_counts = (counts_by_source * model.source_weights).sum(axis=0)
    form_weights = _weigh_forms(words, (listed_counts + mean_counts) / 2, is_evidence)
    counts = _count_negations(words, form_weights)
    expected_counts = model.predict_sizes(counts_by_source, counts, _COUNT_PENALTY)
    deficits = expected_counts - counts
    has_more = (counts_by_source > counts + 0.3) & (model.source_weights > 0)
    is_negated = is_evidence & (ratios > 0.8)
    marker = words.forms[int(np.argmax(words.form_counts * form_weights))]

    def describe_negation(row: int) -> str:
        source, token = next(
            (source, token)
            for source in (item.source for item in list_display_associations(model, row))
            if source in listed_masks
            for token in source.words.list_tokens(row)
            if listed_masks[source][token]
        )
        tokens = source.words.list_tokens(row)
        phrase = source.words.quote_tokens(max(token - 2, tokens[0]), min(token + 2, tokens[-1]))
        return (
            f"A negative word such as “{marker}” seems to be missing. {negated_counts[row]:.0f} of "
            f"{source_counts[row]:.0f} sources with a known list of them have one, as in {phrase} "
            f"({source.edition})."
        )

    return Candidates(
        rows=np.arange(verse_count),
        features={
            "negated": ratios,
            "listed_negations": listed_counts,
            "source_negations": mean_counts,
            "negations": counts,
            "negation_deficit": deficits.clip(-2, 2),
            "relative_negation_deficit": (deficits / (0.5 + counts)).clip(-1, 3),
            "negation_agreement": (has_more * model.source_weights).sum(axis=0),
            "no_negation": (counts < _MIN_MARKER_WEIGHT) * ratios,
            "negation_noise": np.full(
                verse_count, np.abs(deficits[is_negated]).sum() / (is_negated.sum() + 1)
            ),
            **_score_insertions(model, form_weights, counts_by_source),
        },
        is_possible=(deficits >= _MIN_DEFICIT) & (ratios > 0) & form_weights.any(),
        describe=describe_negation,
    )


def _count_negations(words: Words, form_weights: np.ndarray) -> np.ndarray:
    counts = np.bincount(words.rows, form_weights[words.form_ids], len(words.texts))
    return counts.clip(max=_MAX_COUNT)


def _score_insertions(
    model: VerseModel, form_weights: np.ndarray, counts_by_source: np.ndarray
) -> dict[str, np.ndarray]:
    """Describe the negative word whose insertion would improve each verse most."""
    words, bigrams, verse_count = model.words, model.bigrams, model.verse_count
    masses = form_weights * words.form_counts
    best_features = np.zeros((4, verse_count))
    for form_id in np.argsort(-masses)[:_MAX_NEGATOR_COUNT].tolist():
        if not masses[form_id]:
            break
        counts = np.bincount(words.rows, words.form_ids == form_id, verse_count)
        expected_counts = model.predict_sizes(counts_by_source, counts, _COUNT_PENALTY).clip(0.02)
        inserted_forms = np.full(len(words.rows), form_id)
        before, after = (
            bigrams.score_pairs(left_forms, inserted_forms)
            + bigrams.score_pairs(inserted_forms, right_forms)
            - scores
            for left_forms, right_forms, scores in (
                (bigrams.left_forms, words.form_ids, bigrams.left_scores),
                (words.form_ids, bigrams.right_forms, bigrams.right_scores),
            )
        )
        fits = find_maxima(words.rows, np.maximum(before, after) + _SCORE_OFFSET, verse_count)[0]
        scores = 0.5 * fits + 2 * np.log(expected_counts / (counts + 0.5)) + _SCORE_OFFSET
        shares = np.full(verse_count, masses[form_id] / masses.sum())
        features = [scores, fits, (expected_counts - counts).clip(-1, 2), shares]
        best_features = np.where(scores > best_features[0], features, best_features)
    names = ("negator_score", "negator_fit", "negator_deficit", "negator_share")
    return dict(zip(names, best_features, strict=True))


def _mask_negators(source: Source) -> np.ndarray:
    negators = set(NEGATORS[source.language].split())
    forms = (form.replace("’", "'").strip("'") for form in source.words.forms)
    return np.array([not negators.isdisjoint((form, *_list_clitics(form))) for form in forms])


def _list_clitics(form: str) -> tuple[str, ...]:
    return (form[:2], form[-3:]) if "'" in form else ()


def _weigh_forms(words: Words, negation_counts: np.ndarray, is_evidence: np.ndarray) -> np.ndarray:
    """Return the number of negations that each form expresses, from its affixes or as a whole.

    Markers are selected by orthogonal matching pursuit on the verses' `negation_counts`.
    """
    rows = np.flatnonzero(is_evidence & words.has_text)
    form_affixes = words.form_affixes
    verse_forms = sparse.csr_array(
        (np.ones(len(words.rows)), (words.rows, words.form_ids)),
        (len(words.texts), len(words.forms)),
    )
    columns = (verse_forms[rows] @ form_affixes).T.tocsr()
    affix_ids = np.flatnonzero(np.diff(columns.indptr) >= _MIN_MARKER_VERSES)
    if not len(affix_ids):
        return np.zeros(len(words.forms))
    columns, targets = columns[affix_ids], negation_counts[rows]
    variances = columns.power(2).sum(axis=1) - columns.sum(axis=1) ** 2 / len(rows) + 1
    residuals, weights = targets - targets.mean(), np.zeros(1)
    min_gain = _MIN_MARKER_GAIN * (residuals @ residuals)
    markers: list[int] = []
    for _ in range(_MAX_MARKER_COUNT):
        slopes = (columns @ residuals) / variances
        gains = slopes**2 * variances * (slopes >= _MIN_MARKER_WEIGHT)
        if gains.max() <= min_gain:
            break
        markers.append(int(np.argmax(gains)))
        design = np.c_[columns[markers].toarray().T, np.ones(len(rows))]
        weights = np.linalg.lstsq(design, targets)[0]
        residuals = targets - design @ weights
    return (form_affixes[:, affix_ids[markers]] @ weights[:-1]).clip(0, 1.2)
