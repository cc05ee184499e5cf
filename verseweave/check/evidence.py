"""What a detector returns, and the sentences with which it shows its evidence."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from verseweave.check.association import Association
from verseweave.check.model import VerseModel

# The language in which evidence is quoted, if a source has it: that of the messages.
_DISPLAY_LANGUAGE = "eng"
_MIN_TOKEN_WEIGHT = 0.01


@dataclass(frozen=True, kw_only=True)
class Candidates:
    """Possible errors of one kind. Each array has one element per candidate."""

    rows: np.ndarray
    features: Mapping[str, np.ndarray]
    is_possible: np.ndarray
    """Whether there is evidence to show. Other candidates are never reported."""
    describe: Callable[[int], str]
    """Returns the evidence of the candidate at an index."""
    is_decisive: np.ndarray | None = None
    """Where an error is of this kind, although it also lacks a word and so resembles others."""


@dataclass(frozen=True, kw_only=True)
class Suspect:
    """A likely error in the verse at index `row`."""

    row: int
    kind: str
    detail: str
    score: float


def list_display_associations(model: VerseModel, row: int) -> list[Association]:
    """List the sources that have verse `row`, with those in the display language first."""
    return sorted(
        (item for item in model.associations if item.source.words.has_text[row]),
        key=lambda association: association.source.language != _DISPLAY_LANGUAGE,
    )


def describe_missing_stem(model: VerseModel, row: int, stem_id: int) -> str:
    """Name the source word that predicts `stem_id` in verse `row`, with its counts elsewhere."""
    words = model.words
    has_stem = model.stems.evidence[:, [stem_id]].toarray().ravel()
    form_mask = model.stems.form_incidence[:, [stem_id]].toarray().ravel() > 0
    stem_tokens = np.flatnonzero(form_mask[words.form_ids])
    descriptions = []
    for association in list_display_associations(model, row):
        source = association.source
        tokens = source.words.list_tokens(row)
        source_stems = source.token_stems[tokens]
        shared_counts = (has_stem @ source.incidence)[source_stems]
        other_counts = (words.is_evidence @ source.incidence)[source_stems] - words.is_evidence[row]
        dice = 2 * shared_counts / (other_counts + has_stem.sum() + 1)
        index = int(np.argmax(dice))
        # Unrelated words may share the stem, so quote the commonest one beside this source word.
        weights = source.incidence[:, [source_stems[index]]].toarray().ravel() + _MIN_TOKEN_WEIGHT
        form_ids = words.form_ids[stem_tokens]
        totals = np.bincount(form_ids, weights[words.rows[stem_tokens]])
        rendering = words.quote_tokens(stem_tokens[np.argmax(totals[form_ids])])
        description = (
            f"{rendering} is missing: {source.edition} has "
            f"{source.words.quote_tokens(tokens[index])}, which is rendered so in "
            f"{shared_counts[index]:.0f} of {other_counts[index]:.0f} other verses."
        )
        if dice[index] >= 0.4 and shared_counts[index] >= 0.6 * other_counts[index]:
            return description
        descriptions.append((shared_counts[index] / (other_counts[index] + 1), description))
    return max(descriptions)[1]


def describe_unexpected_token(model: VerseModel, token: int) -> str:
    """Say what the word at `token` translates in other verses, if this verse's source lacks it."""
    row, stem_id = model.words.rows[token], model.token_stems[token]
    word = model.words.quote_tokens(token)
    form_rows = model.words.rows[model.words.form_ids == model.words.form_ids[token]]
    for association in list_display_associations(model, row):
        source, source_stem = association.source, association.partners.indices[stem_id]
        if association.partners.values[stem_id] < 0.4 or source.incidence[row, source_stem]:
            continue
        # The word itself must occur beside the source stem, and not only its stem's other words.
        if source.incidence[:, [source_stem]].toarray()[form_rows].any():
            partner = source.words.quote_tokens(int(np.argmax(source.token_stems == source_stem)))
            return f"{word} elsewhere renders {partner}, which {source.edition} does not have here."
    return f"{word} matches nothing in the sources."
