"""Reject an ingest that is more likely a mistake than an update. `--replace` skips these checks."""

from collections.abc import Sequence
from statistics import median

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog.files import extract_spans, extract_verses, mask_shared_rows
from verseweave.errors import InputError, format_list
from verseweave.schemas.attributes import EditionAttributes
from verseweave.schemas.names import UNDETERMINED
from verseweave.schemas.refs import FIRST_SEGMENT, get_document_ids
from verseweave.schemas.relations import MACHINE
from verseweave.schemas.verses import pair_verses
from verseweave.text.tokenise import fold_case

MAX_REMOVED_VERSES = 10
# Below this median Dice coefficient of character trigrams, two texts are different translations.
_MIN_REVISION_SIMILARITY = 0.9
# The threshold for a single chapter, which may be rewritten freely but not in another language.
_MIN_CHAPTER_SIMILARITY = 0.4
_SIMILARITY_SAMPLE_SIZE = 300
_NEW_EDITION_HINT = "To add it as another edition, name that with --edition."
_REPLACE_HINT = "To make the edition equal this input, give --replace."


class UnsafeIngestError(InputError):
    """The input would replace more of an edition than a usual update does."""


def check_identity(
    edition: str, old_attributes: EditionAttributes, new_attributes: EditionAttributes
) -> None:
    """Raise `UnsafeIngestError` if the edition's language or collection would change."""
    for name, old_value, new_value in (
        ("language", old_attributes.language, new_attributes.language),
        ("collection", old_attributes.collection, new_attributes.collection),
    ):
        if old_value not in (UNDETERMINED, new_value):
            raise UnsafeIngestError(
                f"{edition} has the {name} {old_value}, and this input has {new_value}. "
                f"{_NEW_EDITION_HINT} If it is the same text, give --{name} {old_value}. "
                f"{_REPLACE_HINT}"
            )


def check_removals(
    edition: str, stored_verses: pa.Table, file_verses: pa.Table, merged_verses: pa.Table
) -> None:
    """Raise `UnsafeIngestError` if over `MAX_REMOVED_VERSES` human verses would be removed.

    A text that only moves to another key does not count as removed.
    """
    stored_verses, merged_verses = (
        _filter_human_verses(stored_verses),
        _filter_human_verses(merged_verses),
    )
    removed_verses = stored_verses.filter(
        ~extract_spans(stored_verses).mask_overlapping(extract_spans(merged_verses))
    )
    new_texts = (
        merged_verses["text"]
        .filter(~mask_shared_rows(merged_verses, stored_verses))
        .combine_chunks()
    )
    refs = (
        removed_verses["ref"]
        .filter(pc.invert(pc.is_in(removed_verses["text"], new_texts)))
        .to_pylist()
    )
    if len(refs) > MAX_REMOVED_VERSES:
        raise UnsafeIngestError(
            f"this would remove {len(refs):,} human verses from {edition}: {format_list(refs)}. "
            f"The input has their chapters without them. To keep them, add them to the input. "
            f"{_NEW_EDITION_HINT} {_describe_replace(stored_verses, file_verses)}"
        )


def check_same_translation(
    edition: str,
    stored_verses: pa.Table,
    file_verses: pa.Table,
    base_verses: pa.Table,
    written_files: Sequence[pa.Table],
) -> None:
    """Raise `UnsafeIngestError` if `file_verses` is a different translation from `stored_verses`.

    That is, most shared verses changed since `base_verses`, and their median similarity is low.
    Drafts that were accepted before their corrections were ingested are not compared: they are
    machine verses in `base_verses` or in one of `written_files`.
    """
    if (~mask_shared_rows(file_verses, stored_verses)).sum() <= MAX_REMOVED_VERSES:
        return
    compared_verses = _filter_human_verses(stored_verses)
    for table in (base_verses, *written_files):
        drafts = table.filter(pc.equal(table["origin"], MACHINE))
        compared_verses = compared_verses.filter(~mask_shared_rows(compared_verses, drafts))
    old_verses, new_verses = pair_verses(
        extract_verses(compared_verses),
        extract_verses(_filter_human_verses(file_verses)),
    )
    old_texts = {*old_verses.texts, *base_verses["text"].to_pylist()}
    changed_refs = [
        ref
        for ref, text in zip(new_verses.refs, new_verses.texts, strict=True)
        if text not in old_texts
    ]
    if len(changed_refs) <= max(MAX_REMOVED_VERSES, len(new_verses) / 2):
        return
    samples = (
        verses.subsample_rows(_SIMILARITY_SAMPLE_SIZE).texts for verses in (old_verses, new_verses)
    )
    is_one_chapter = (
        _count_chapters(
            stored_verses.filter(extract_spans(stored_verses).mask_overlapping(new_verses))
        )
        == 1
    )
    is_chapter_revision = (
        is_one_chapter and _count_chapters(_filter_human_verses(stored_verses)) > 1
    )
    threshold = _MIN_CHAPTER_SIMILARITY if is_chapter_revision else _MIN_REVISION_SIMILARITY
    if median(map(compute_trigram_dice, *samples)) < threshold:
        raise UnsafeIngestError(
            f"this is a different translation from {edition}. It would rewrite "
            f"{len(changed_refs):,} of the {len(new_verses):,} verses that both have: "
            f"{format_list(changed_refs)}. {_NEW_EDITION_HINT} "
            f"{_describe_replace(stored_verses, file_verses)}"
        )


def _describe_replace(stored_verses: pa.Table, file_verses: pa.Table) -> str:
    """Suggest `--replace`, with the number of human verses that it would remove."""
    removed_count = (
        ~extract_spans(_filter_human_verses(stored_verses)).mask_overlapping(
            extract_spans(file_verses)
        )
    ).sum()
    if not removed_count:
        return _REPLACE_HINT
    return f"{_REPLACE_HINT} That removes all {removed_count:,} human verses that the input lacks."


def _count_chapters(table: pa.Table) -> int:
    """Count chapters in the edition's own numbering, or id prefixes outside Scripture."""
    keys = extract_spans(table).keys
    if (keys >= FIRST_SEGMENT).any():
        return len(np.unique(get_document_ids(keys)))
    return len({ref.partition(":")[0] for ref in table["native_ref"].to_pylist()})


def _filter_human_verses(table: pa.Table) -> pa.Table:
    return table.filter(pc.not_equal(table["origin"], MACHINE))


def compute_trigram_dice(first_text: str, second_text: str) -> float:
    """Return the Dice coefficient of the two texts' sets of character trigrams, ignoring case."""
    first_trigrams, second_trigrams = (
        {padded_text[index : index + 3] for index in range(len(padded_text) - 2)}
        for padded_text in (f" {fold_case(text)} " for text in (first_text, second_text))
    )
    return 2 * len(first_trigrams & second_trigrams) / (len(first_trigrams) + len(second_trigrams))
