"""Decide which versification applies to an edition, and compute its `NumberingAttributes`."""

from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from verseweave.errors import InputError
from verseweave.numbering import messages
from verseweave.numbering.evidence import find_disputed_chapters, list_disputed_chapters
from verseweave.numbering.placement import (
    MIXED,
    CandidateNames,
    KeyMapping,
    Prior,
    encode_runs,
    map_by_content,
    map_by_scheme,
)
from verseweave.numbering.schemes import (
    ENGLISH,
    ORIGINAL,
    ORIGINAL_LINES,
    STANDARD,
    Scheme,
    build_custom_scheme,
    find_scheme_code,
    is_complete_table,
    load_standard_scheme,
)
from verseweave.numbering.vrs import MAX_BYTES, decode_table, parse_table
from verseweave.schemas.attributes import BookRuns, NumberingAttributes, VersificationRequest
from verseweave.schemas.refs import BOOK, CHAPTER, get_book_code
from verseweave.schemas.verses import Keys, Spans

AUTO = "auto"
# An input with less than this share of the edition's verses does not renumber the edition.
_MAX_EXCERPT_RATIO = 0.5


@dataclass(frozen=True)
class NumberingResult:
    """The English keys of each verse, which may overlap, and the edition's new attributes."""

    keys: Keys
    last_keys: Keys
    attributes: NumberingAttributes
    messages: list[str]


def parse_versification_option(option: str) -> VersificationRequest:
    """Parse the value of `--versification`, or raise `InputError`."""
    if option.strip().lower() == AUTO:
        return VersificationRequest()
    if code := find_scheme_code(option):
        return VersificationRequest(code)
    try:
        with Path(option).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, ValueError):
        raise InputError(
            f"Unknown versification {option!r}. Choose one of: {', '.join(STANDARD)}, {AUTO}, "
            "or the path of a .vrs file."
        ) from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{option}: is larger than the limit of {MAX_BYTES >> 20} MB.")
    text = decode_table(content)
    parse_table(text, option)
    return VersificationRequest(vrs=text)


def build_scheme(request: VersificationRequest) -> Scheme | None:
    """Return the scheme that `request` names, or None if it is empty."""
    if request.vrs is not None:
        return build_custom_scheme(request.vrs, request.scheme, "the .vrs file")
    return load_standard_scheme(request.scheme) if request.scheme else None


def number_edition(
    verses: Spans,
    lengths: Keys,
    *,
    explicit_request: VersificationRequest | None,
    declared_request: VersificationRequest,
    stored_numbering: NumberingAttributes | None = None,
    is_partial: bool = False,
    stored_keys: Keys | None = None,
) -> NumberingResult:
    """Return the English keys of `verses`, which have `lengths` characters.

    `explicit_request` is `--versification`: None if absent, and empty for `auto`. A scheme given
    now or at an earlier ingest applies unchecked. Otherwise the text is checked against a prior,
    and may overrule it. The prior is `stored_numbering` if `is_partial` and the files declare
    nothing new. Failing that it is `declared_request`, and then English. `stored_keys`, the
    edition's keys, show whether the update is only an excerpt of the edition.
    """
    has_original_lines = declared_request.scheme == ORIGINAL_LINES
    declared_request = (
        replace(declared_request, scheme=ORIGINAL) if has_original_lines else declared_request
    )
    input_verses = _InputVerses(verses, lengths, declared_request, has_original_lines)
    effective_request = explicit_request or (
        stored_numbering.explicit_request if stored_numbering else VersificationRequest()
    )
    if effective_request != VersificationRequest():
        return _number_by_explicit_scheme(input_verses, effective_request)
    if not (is_partial and stored_numbering):
        return _number_by_content(input_verses, ignore_declaration=explicit_request is not None)
    return _number_update(input_verses, explicit_request is not None, stored_numbering, stored_keys)


@dataclass(frozen=True)
class _InputVerses:
    """The verses of one ingest, and what their files declare."""

    verses: Spans
    lengths: Keys
    declared_request: VersificationRequest
    has_original_lines: bool

    def map_verses(self, prior: Prior) -> KeyMapping:
        prior = replace(prior, has_original_lines=self.has_original_lines)
        return map_by_content(self.verses, self.lengths, prior)

    def select_base(self, request: VersificationRequest) -> VersificationRequest:
        """Return `request`, with another scheme if the chapter ends contradict its own."""
        scheme = build_scheme(request)
        disputed_chapters = find_disputed_chapters(self.verses, self.has_original_lines)
        better_name = disputed_chapters.find_better_scheme(scheme) if scheme else None
        if better_name is None:
            return request
        is_amendment = request.vrs and not is_complete_table(parse_table(request.vrs, "custom.vrs"))
        return VersificationRequest(better_name, request.vrs if is_amendment else None)

    def describe_mapping(
        self, mapping: KeyMapping, declared_request: VersificationRequest
    ) -> list[str]:
        if scheme := build_scheme(declared_request):
            declared_keys = map_by_scheme(self.verses, scheme)
            return messages.describe_overruling(self.verses, mapping, scheme, *declared_keys)
        return messages.describe_inference(self.verses, mapping)


def _number_by_explicit_scheme(
    input_verses: _InputVerses, explicit_request: VersificationRequest
) -> NumberingResult:
    applied_request = VersificationRequest(
        explicit_request.scheme or input_verses.declared_request.scheme, explicit_request.vrs
    )
    scheme = build_scheme(applied_request)
    assert scheme is not None
    keys, last_keys = map_by_scheme(input_verses.verses, scheme)
    inferred_mapping = input_verses.map_verses(
        Prior(base=build_scheme(input_verses.select_base(applied_request)))
    )
    warnings = messages.describe_mismatch(
        input_verses.verses, inferred_mapping, scheme, keys, last_keys
    )
    attributes = NumberingAttributes(
        versification=scheme.name,
        explicit_request=explicit_request,
        applied_request=applied_request,
    )
    return NumberingResult(keys, last_keys, attributes, warnings)


def _number_by_content(
    input_verses: _InputVerses, ignore_declaration: bool, stored_books: BookRuns | None = None
) -> NumberingResult:
    """Number `input_verses` from its text. `stored_books` are kept for the books that it lacks."""
    declared_request = (
        VersificationRequest() if ignore_declaration else input_verses.declared_request
    )
    applied_request = input_verses.select_base(declared_request)
    base = build_scheme(applied_request)
    mapping = input_verses.map_verses(Prior(base=base))
    if base and applied_request.vrs is None and mapping.scheme != base.name:
        # Too much of the text departs from the declared scheme to use it as the base scheme.
        names: CandidateNames = {
            chapter: name or base.name for chapter, name in mapping.candidate_names.items()
        }
        applied_request, base, mapping = (
            VersificationRequest(),
            None,
            replace(mapping, candidate_names=names),
        )
    books = dict(stored_books or {})
    default_name = None if base or mapping.scheme not in (ENGLISH, MIXED) else ENGLISH
    for book, names in _group_by_book(mapping.candidate_names).items():
        books[book] = encode_runs(names)
        if set(names.values()) == {default_name}:
            del books[book]
    attributes = NumberingAttributes(
        versification=mapping.scheme,
        applied_request=applied_request,
        overruled_request=input_verses.declared_request
        if input_verses.declared_request != applied_request
        else VersificationRequest(),
        books=books,
    )
    return _build_result(
        input_verses,
        mapping,
        attributes,
        input_verses.describe_mapping(mapping, declared_request),
    )


def _number_update(
    input_verses: _InputVerses,
    ignore_declaration: bool,
    stored_numbering: NumberingAttributes,
    stored_keys: Keys | None,
) -> NumberingResult:
    """Number a partial update of an edition that has `stored_numbering` and `stored_keys`."""
    keys = input_verses.verses.keys
    stored_keys = keys[:0] if stored_keys is None else stored_keys
    is_excerpt = len(keys) < _MAX_EXCERPT_RATIO * len(stored_keys)
    declarations = {stored_numbering.applied_request, stored_numbering.overruled_request}
    is_new_declaration = input_verses.declared_request not in {
        VersificationRequest(),
        *declarations,
    }
    if is_new_declaration and is_excerpt and input_verses.has_original_lines:
        # The layout fixes the numbers of this file, and says nothing about the edition's.
        return replace(
            _number_by_content(input_verses, ignore_declaration), attributes=stored_numbering
        )
    if is_new_declaration and is_excerpt and declarations == {VersificationRequest()}:
        # The numbering inferred from these books takes precedence over an excerpt's declaration.
        is_new_declaration = not np.isin(keys // BOOK, stored_keys // BOOK).all()
    if not (ignore_declaration or is_new_declaration):
        result, has_departures = _number_by_stored_scheme(input_verses, stored_numbering)
        if is_excerpt or not has_departures:
            return result
    return _number_by_content(input_verses, ignore_declaration, stored_numbering.books)


def _number_by_stored_scheme(
    input_verses: _InputVerses, stored_numbering: NumberingAttributes
) -> tuple[NumberingResult, bool]:
    """Number `input_verses` as the edition is, and tell whether the text overruled that."""
    name, applied_request = stored_numbering.versification, stored_numbering.applied_request
    prior = Prior(
        base=build_scheme(applied_request),
        books=stored_numbering.books,
        default=name if name in STANDARD else ENGLISH,
    )
    mapping = input_verses.map_verses(prior)
    if mapping.departures and mapping.scheme != name:
        name = MIXED
    books = dict(prior.books)
    for book, departures in _group_by_book(mapping.departures).items():
        old_names = {
            chapter: prior.get_candidate_name(chapter)
            for chapter in list_disputed_chapters().tolist()
            if get_book_code(chapter * CHAPTER) == book
        }
        books[book] = encode_runs(old_names | departures)
    if prior.base is None and prior.default != ENGLISH:
        # A new book must keep this scheme if the edition later becomes `mixed`.
        for key in input_verses.verses.keys[mapping.keys != input_verses.verses.keys].tolist():
            books.setdefault(get_book_code(key), [[1, prior.default]])
    attributes = replace(stored_numbering, versification=name, books=books)
    declared_request = (
        applied_request
        if input_verses.declared_request == VersificationRequest()
        else input_verses.declared_request
    )
    reports = input_verses.describe_mapping(mapping, declared_request)
    return _build_result(input_verses, mapping, attributes, reports), bool(mapping.departures)


def _group_by_book(candidate_names: CandidateNames) -> dict[str, CandidateNames]:
    groups: dict[str, CandidateNames] = defaultdict(dict)
    for chapter, name in candidate_names.items():
        groups[get_book_code(chapter * CHAPTER)][chapter] = name
    return groups


def _build_result(
    input_verses: _InputVerses,
    mapping: KeyMapping,
    attributes: NumberingAttributes,
    reports: list[str],
) -> NumberingResult:
    reports = [*reports, *messages.describe_separations(input_verses.verses, mapping)]
    return NumberingResult(mapping.keys, mapping.last_keys, attributes, reports)
