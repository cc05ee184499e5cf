"""`corpus backtranslate`: an interlinear gloss and a literal rendering of a team's verses."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from verseweave.backtranslate.folds import split_folds
from verseweave.backtranslate.glosser import Glosser
from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.files import extract_verses
from verseweave.catalog.output import OutputPath
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.check.spelling import find_unique_variants
from verseweave.errors import InputError
from verseweave.runs.context import Context
from verseweave.schemas.glosses import BacktranslatedVerse, Gloss, GlossKind
from verseweave.schemas.refs import FIRST_SEGMENT, format_ref
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Verses, pair_verses
from verseweave.text.tokenise import Tokeniser, fold_case, is_word
from verseweave.writers.backtranslation import render_gloss_page, render_gloss_tsv

_SUFFIXES = (".html", ".htm", ".tsv")
_MIN_RELIABLE_VERSES = 500


@dataclass(frozen=True, kw_only=True)
class BacktranslationRequest:
    """The arguments of `Corpus.backtranslate`."""

    edition: str
    into: str
    passages: str
    output_path: OutputPath | None


def backtranslate_passages(
    context: Context, snapshot: Snapshot, request: BacktranslationRequest
) -> list[BacktranslatedVerse]:
    """Gloss the requested verses, and write `request.output_path` if it is set."""
    _validate_request(snapshot, request)
    verses, origins = _read_requested_verses(snapshot, request)
    glosses, method = _gloss_verses(context, snapshot, request, verses)
    numbering = EditionNumbering(snapshot, request.edition)
    records = [
        BacktranslatedVerse(
            ref=ref if key >= FIRST_SEGMENT else format_ref(key, last_key),
            native_ref=(
                ref if key >= FIRST_SEGMENT else format_ref(*numbering.to_native(key, last_key))
            ),
            origin=origin,
            text=text,
            literal=" ".join(gloss.add_punctuation(gloss.gloss) for gloss in verse_glosses) or text,
            glosses=verse_glosses,
        )
        for key, last_key, ref, text, origin, verse_glosses in zip(
            *(verses.keys.tolist(), verses.last_keys.tolist(), verses.refs, verses.texts),
            *(origins, glosses),
            strict=True,
        )
    ]
    kinds = [gloss.kind for verse_glosses in glosses for gloss in verse_glosses]
    context.progress.note(
        f"{method} Unknown words: {kinds.count(GlossKind.UNKNOWN):,} of {len(kinds):,}."
    )
    if request.output_path:
        _write_output(snapshot, request, request.output_path, records, method)
    return records


def _validate_request(snapshot: Snapshot, request: BacktranslationRequest) -> None:
    edition, into = snapshot.get_edition(request.edition), snapshot.get_edition(request.into)
    if edition == into:
        raise InputError(
            f"Cannot back-translate {request.edition} into itself. Give --into an edition in a "
            "language that the consultant reads."
        )
    if edition.collection != into.collection:
        raise InputError(
            f"{request.edition} is in the collection {edition.collection} and {request.into} in "
            f"{into.collection}. Give --into an edition of {edition.collection}."
        )
    if output_path := request.output_path:
        if output_path.path.suffix.lower() not in _SUFFIXES:
            raise InputError(f"Cannot tell the format of {output_path}. End it in .html or .tsv.")
        output_path.check_writable()


def _read_requested_verses(
    snapshot: Snapshot, request: BacktranslationRequest
) -> tuple[Verses, list[str]]:
    """Return the verses in the passages and their origins. Unedited drafts are included."""
    passages = snapshot.parse_passages(request.edition, request.passages)
    table = snapshot.read_table(snapshot.get_entry(Kind.EDITION, request.edition))
    is_requested = extract_verses(table).mask_passages(passages)
    if not is_requested.any():
        raise InputError(
            f"{request.edition} has no verse in {request.passages!r}. Ingest the team's text, or "
            "change --passages."
        )
    table = table.filter(is_requested)
    return extract_verses(table), table["origin"].to_pylist()


def _gloss_verses(
    context: Context, snapshot: Snapshot, request: BacktranslationRequest, verses: Verses
) -> tuple[list[list[Gloss]], str]:
    """Return the glosses of each of `verses`, and a description of the training data."""
    seed = read_seed(snapshot, request.edition, None)
    source, target = pair_verses(seed, snapshot.read_verses(request.into))
    other_texts = seed.filter_rows(~seed.mask_overlapping(verses)).texts
    usual_spellings = find_unique_variants(_count_words([*verses.texts, *other_texts]))
    language = snapshot.get_edition(request.into).language
    folds = split_folds(verses, source)
    glosses: list[list[Gloss]] = [[] for _ in verses.texts]
    training_counts = []
    for is_in_fold in context.progress.track(folds, "Glossing", len(folds)):
        # This mask is the only way in which the text of `request.into` reaches a model.
        is_training = ~source.mask_overlapping(verses.filter_rows(is_in_fold))
        if not is_training.any():
            raise InputError(
                f"{request.edition} and {request.into} have no verse in common to learn glosses "
                "from, apart from the one being rendered. Ingest more of the team's text, or give "
                "--into an edition that has the same books."
            )
        training_counts.append(int(is_training.sum()))
        glosser = Glosser(
            source.filter_rows(is_training).texts,
            target.filter_rows(is_training).texts,
            language,
            context.workers,
            usual_spellings,
        )
        for index in np.flatnonzero(is_in_fold).tolist():
            glosses[index] = glosser.gloss_verse(verses.texts[index])
    return glosses, _describe_training(request.into, training_counts)


def _count_words(texts: Sequence[str]) -> Counter[str]:
    tokeniser = Tokeniser.from_texts(texts)
    return Counter(
        fold_case(token)
        for text in texts
        for token in tokeniser.split_tokens(text)
        if is_word(token)
    )


def _describe_training(into: str, training_counts: Sequence[int]) -> str:
    verse_count = min(training_counts)
    description = (
        f"The glosses were learned from {verse_count:,} verses outside these passages, "
        f"without the text that {into} has in them."
        if len(training_counts) == 1
        else f"These passages are nearly all of the text, so they were rendered in "
        f"{len(training_counts)} parts. Each part's glosses were learned from at least "
        f"{verse_count:,} other verses, without the text that {into} has in that part."
    )
    if verse_count < _MIN_RELIABLE_VERSES:
        description += " With so few verses, many glosses are missing or wrong."
    return description


def _write_output(
    snapshot: Snapshot,
    request: BacktranslationRequest,
    output_path: OutputPath,
    records: Sequence[BacktranslatedVerse],
    method: str,
) -> None:
    if output_path.path.suffix.lower() == ".tsv":
        content = render_gloss_tsv(records)
    else:
        content = render_gloss_page(
            records,
            edition=snapshot.get_edition(request.edition),
            into=snapshot.get_edition(request.into),
            method=method,
        )
    with output_path.write_file() as temporary_path:
        temporary_path.write_bytes(content)
