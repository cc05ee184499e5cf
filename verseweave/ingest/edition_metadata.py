"""Resolve an edition's attributes from the options, the input's files and the stored edition."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.errors import CatalogError, InputError
from verseweave.ingest import safeguards
from verseweave.ingest.assemble import renumber_verses
from verseweave.ingest.normalise import VerseRows
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import normalise_language
from verseweave.ingest.update import EditionUpdate
from verseweave.numbering.request import number_edition
from verseweave.schemas.attributes import (
    EditionAttributes,
    NumberingAttributes,
    VersificationRequest,
)
from verseweave.schemas.names import BIBLE, UNDETERMINED, parse_language_prefix
from verseweave.schemas.verses import Keys

# Represents the stored attributes of a new edition. Each of its values is falsy.
_NO_ATTRIBUTES = EditionAttributes(collection="", language="")


def resolve_attributes(update: EditionUpdate) -> EditionAttributes:
    """Return the edition's collection, language and licence, without script or numbering."""
    options, stored_attributes = update.options, update.stored_attributes or _NO_ATTRIBUTES
    declared_language = _find_declaration(update, lambda raw_edition: raw_edition.language)
    # A declaration that `--language` once overrode is ignored until the files change it.
    is_overridden = declared_language == stored_attributes.declared_language
    candidates = [
        options.language,
        None if is_overridden else declared_language,
        stored_attributes.language,
        parse_language_prefix(update.name),
    ]
    language = normalise_language(
        next((code for code in candidates if code and code != UNDETERMINED), UNDETERMINED)
    )
    if language == UNDETERMINED:
        update.messages.append(f"{update.name}: its language is unknown. Name it with --language.")
    collection = (
        options.collection
        or stored_attributes.collection
        or _find_declaration(update, lambda raw_edition: raw_edition.collection)
        or BIBLE
    )
    _check_collection_type(update, collection)
    attributes = EditionAttributes(
        collection=collection,
        language=language,
        licence=options.licence
        or _find_declaration(update, lambda raw_edition: raw_edition.licence)
        or stored_attributes.licence,
        declared_language=(options.language and declared_language)
        or stored_attributes.declared_language,
        project_ids=tuple(
            sorted(filter(None, {*stored_attributes.project_ids, options.project_id}))
        ),
    )
    if update.stored_attributes and not options.replace:
        safeguards.check_identity(update.name, stored_attributes, attributes)
    elif (
        update.stored_attributes
        and stored_attributes.collection != collection
        and update.is_partial
    ):
        raise InputError(f"{update.name} cannot change its collection while a file fails.")
    return attributes


def apply_versification(
    update: EditionUpdate, native_rows: VerseRows, attributes: EditionAttributes
) -> tuple[VerseRows, pa.Array, EditionAttributes]:
    """Return the rows with English keys, their native references, and the updated `attributes`."""
    numbering = number_edition(
        native_rows,
        pc.utf8_length(native_rows.texts).to_numpy().astype(np.int64),
        explicit_request=update.options.numbering,
        declared_request=VersificationRequest(
            scheme=_find_declaration(update, lambda raw_edition: raw_edition.versification),
            vrs=_find_declaration(update, lambda raw_edition: raw_edition.custom_versification),
        ),
        stored_numbering=_get_stored_numbering(update),
        is_partial=update.is_partial,
        stored_keys=_read_stored_keys(update),
    )
    update.messages += [f"{update.name}: {message}" for message in numbering.messages]
    rows, native_refs = renumber_verses(native_rows, numbering.keys, numbering.last_keys)
    return rows, native_refs, replace(attributes, numbering=numbering.attributes)


def list_custom_tables(update: EditionUpdate) -> list[str | None]:
    """Return the `.vrs` text from the options, the files and the stored edition, or None."""
    stored_numbering = _get_stored_numbering(update)
    return [
        update.options.numbering.vrs if update.options.numbering else None,
        _find_declaration(update, lambda raw_edition: raw_edition.custom_versification),
        stored_numbering.applied_request.vrs if stored_numbering else None,
    ]


def _find_declaration(
    update: EditionUpdate, get_value: Callable[[RawEdition], str | None]
) -> str | None:
    """Return the first non-empty value that `get_value` gives for one of the input's files."""
    return next(filter(None, (get_value(part.raw_edition) for part in update.parts)), None)


def _get_stored_numbering(update: EditionUpdate) -> NumberingAttributes | None:
    return update.stored_attributes.numbering if update.stored_attributes else None


def _check_collection_type(update: EditionUpdate, collection: str) -> None:
    """Raise `InputError` if `collection` would contain both Scripture and other text."""
    scripture_flags = {not part.raw_edition.ids for part in update.parts}
    scripture_flags |= {
        edition.versification is not None
        for edition in update.snapshot.editions.values()
        if edition.collection == collection
    }
    if collection == BIBLE:
        scripture_flags.add(True)
    if len(scripture_flags) > 1:
        raise InputError(
            f"{update.parts[0].raw_edition.path}: the collection {collection!r} cannot hold both "
            "Scripture and other text. Name another with --collection."
        )


def _read_stored_keys(update: EditionUpdate) -> Keys | None:
    """Return the stored edition's keys. `read_stored_table` later reports a damaged file."""
    entry = update.stored_entry
    try:
        return update.snapshot.read_table(entry, ["key"])["key"].to_numpy() if entry else None
    except CatalogError:
        return None
