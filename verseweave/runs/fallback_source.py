"""Selection of the fallback source: the one edition from which untranslatable words are carried."""

from collections.abc import Sequence

from verseweave.align.vocabulary import EncodedSide
from verseweave.catalog.copies import find_copies
from verseweave.draft.model.chunking import MAX_TOKENS
from verseweave.draft.model.source_alignment import align_source
from verseweave.errors import InputError
from verseweave.names.reference_editions import ENGLISH
from verseweave.rank.selection import MIN_PASSAGE_COVERAGE, check_sources
from verseweave.runs.source_selection import SourceSelector, check_licences
from verseweave.schemas.language_codes import is_same_language
from verseweave.schemas.verses import Spans
from verseweave.text.tokenise import Tokeniser

MIN_RELATIVE_COGNATE_RATIO = 0.5
"""A source is preferred to English if this fraction of its rare words resemble the target's."""

_RELATIVE_CANDIDATE_COUNT = 2
_MAX_SAMPLE_VERSES = 700


def select_fallback_source(
    selector: SourceSelector, sources: Sequence[str], requested_spans: Spans
) -> str:
    """Return a close relative, or else the top-ranked English edition, or else the top source.

    `sources` are the run's sources in rank order. Of those, only the ones that have most of
    `requested_spans` are eligible. Named sources always yield the first eligible one.
    """
    verse_counts = {
        source: requested_spans.mask_overlapping(selector.spans_by_edition[source]).sum()
        for source in sources
    }
    min_verse_count = MIN_PASSAGE_COVERAGE * max(verse_counts.values())
    candidates = [source for source in sources if verse_counts[source] >= min_verse_count]
    if is_same_language(selector.snapshot.get_edition(selector.target).language, ENGLISH):
        return candidates[0]
    for english_source in selector.find_source_in_language(ENGLISH, requested_spans):
        relatives = (
            source
            for source in candidates[:_RELATIVE_CANDIDATE_COUNT]
            if _measure_cognate_ratio(selector, source) >= MIN_RELATIVE_COGNATE_RATIO
        )
        return next(relatives, english_source)
    return candidates[0]


def check_fallback_source(selector: SourceSelector, name: str, requested_spans: Spans) -> None:
    """Raise `InputError` unless the edition `name` can be the fallback source of this run."""
    snapshot, target = selector.snapshot, selector.target
    if is_same_language(snapshot.get_edition(name).language, snapshot.get_edition(target).language):
        raise InputError(
            f"--fallback-source {name} is in the language of {target}. "
            "Name an edition in another language that the team reads."
        )
    check_sources(snapshot, target, [name])
    check_licences(snapshot, [name], selector.licence_filter)
    spans = snapshot.read_spans(name)
    for description, required_spans in (("seed", selector.seed), ("passages", requested_spans)):
        if not required_spans.mask_overlapping(spans).any():
            raise InputError(
                f"--fallback-source {name} has no verse of the {description}. Name another edition."
            )
    if reason := find_copies(snapshot, selector.seed, [name]).get(name):
        raise InputError(f"--fallback-source {name} is {reason}. Name another edition.")


def _measure_cognate_ratio(selector: SourceSelector, source: str) -> float:
    """Align `source` with a sample of the seed, and return `SourceAlignment.cognate_ratio`."""
    seed = selector.seed
    stride = len(seed) // _MAX_SAMPLE_VERSES + 1
    source_texts = selector.snapshot.read_verses(source, filter_spans=seed).get_texts(seed)
    source_verses, target_verses = (
        [tokeniser.split_tokens(text)[:MAX_TOKENS] for text in texts]
        for texts in (source_texts[::stride], seed.texts[::stride])
        for tokeniser in [Tokeniser.from_texts(texts)]
    )
    target_side = EncodedSide.from_verses(target_verses)
    return align_source(source_verses, target_verses, target_side).cognate_ratio
