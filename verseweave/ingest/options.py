"""The validated options of an ingest."""

from dataclasses import dataclass, field

from verseweave.errors import get_choice
from verseweave.fileio.inputs import check_encoding
from verseweave.ingest.merge import PREFER_CATALOG, PREFER_FILE
from verseweave.ingest.readers import READERS
from verseweave.ingest.readers.book_numbers import BOOK_NUMBERINGS
from verseweave.numbering.request import parse_versification_option
from verseweave.schemas.attributes import VersificationRequest
from verseweave.schemas.names import check_language, check_name


@dataclass(frozen=True, kw_only=True)
class IngestOptions:
    """The options of `Corpus.ingest`. `numbering` is parsed from `versification`."""

    edition: str | None = None
    language: str | None = None
    collection: str | None = None
    licence: str | None = None
    format: str | None = None
    encoding: str | None = None
    versification: str | None = None
    replace: bool = False
    prefer: str | None = None
    text_column: str | None = None
    book_numbering: str | None = None
    project_id: str | None = None
    """The id to store with the edition, by which a later ingest or sync finds it."""
    numbering: VersificationRequest | None = field(init=False, default=None)

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        if self.versification is not None:
            object.__setattr__(
                self, "numbering", parse_versification_option(str(self.versification))
            )
        if self.prefer is not None:
            get_choice("--prefer value", self.prefer, dict.fromkeys([PREFER_FILE, PREFER_CATALOG]))
        if self.book_numbering is not None:
            get_choice("--book-numbering value", self.book_numbering, BOOK_NUMBERINGS)
        if self.format:
            get_choice("format", self.format.lower(), READERS)
        if self.edition is not None:
            check_name("an edition", self.edition)
        if self.collection is not None:
            check_name("a collection", self.collection)
        if self.language is not None:
            check_language(self.language)
