"""A reader's result: the verses as they are in the file, with its warnings and errors."""

from dataclasses import dataclass, field

import pyarrow as pa

from verseweave.errors import InputError
from verseweave.schemas.documents import Document, DocumentLayout
from verseweave.schemas.refs import compute_segment_key, format_ref

MAX_ERRORS = 20


Marker = tuple[int, int, str, str | None]
"""A row index, a position, a USFM paragraph marker such as `p` or `s1`, and a heading's text.

The position is the number of non-whitespace characters before the marker in that row's verse.
"""


@dataclass
class RawEdition:
    """Verses in file order and in the file's own numbering, as parallel lists.

    A reader sets the metadata that the file declares. `versification` is `eng`, `org`, `lxx`,
    `vul`, `rsc` or `rso`, and `custom_versification` is the text of a `.vrs` file. Only segments,
    which are not Scripture, have `ids`. `usfm` is the whole text of a USFM file.
    """

    path: str
    name: str | None = None
    language: str | None = None
    licence: str | None = None
    collection: str | None = None
    versification: str | None = None
    custom_versification: str | None = None
    usfm: str | None = None
    keys: list[int] = field(default_factory=list)
    last_keys: list[int] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)
    texts: list[str] | pa.Array = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)
    markers: list[Marker] = field(default_factory=list)
    subdivided_keys: set[int] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    document: Document | None = None
    """The PO, CSV or TMX file of the segments, which `corpus write` fills with drafts."""
    document_layout: DocumentLayout = field(default_factory=DocumentLayout)
    fuzzy_segments: list[tuple[str, str, int]] = field(default_factory=list)
    """The id, text and line number of each translation that a PO file marks as fuzzy."""
    book_contradiction: str | None = None
    """An error if the verses cannot be from the declared book. They are still checked for
    conflicts.
    """

    def add_verse(self, key: int, last_key: int, text: str, line_number: int) -> None:
        self.keys.append(key)
        self.last_keys.append(last_key)
        self.texts.append(text)
        self.line_numbers.append(line_number)

    def add_segment(self, identifier: str, text: str, line_number: int) -> None:
        key = compute_segment_key(identifier)
        self.add_verse(key, key, text, line_number)
        self.ids.append(identifier)

    def record_label(self, label: str, *keys: int) -> None:
        """Record `keys` as subdivided if `label` is like `3a`, so that `3b` is not reported as a
        repeat.
        """
        if label[-1:].isalpha() or label.partition("-")[0][-1:].isalpha():
            self.subdivided_keys.update(keys)

    def get_ref(self, row_index: int) -> str:
        return self.ids[row_index] if self.ids else format_ref(self.keys[row_index])

    def add_warning(self, line_number: int, cause: str) -> None:
        """Record a problem that does not prevent the file from being stored."""
        self.warnings.append(f"{self.path}:{line_number}: {cause}")

    def add_error(self, line_number: int, cause: str | InputError) -> None:
        """Record an unreadable line. Reading continues until there are `MAX_ERRORS` of them."""
        self.errors.append(f"{self.path}:{line_number}: {cause}")
        if len(self.errors) >= MAX_ERRORS:
            self.errors.append(f"{self.path}: stopped after {MAX_ERRORS} bad lines.")
            self.raise_errors()

    def raise_errors(self) -> None:
        """Raise `InputError` with all recorded errors, if there are any."""
        if self.errors:
            raise InputError("\n".join(self.errors))
