"""The PO, CSV and TMX files that editions were read from, which `corpus write` fills again."""

import hashlib
from dataclasses import dataclass
from functools import cached_property


@dataclass(frozen=True, kw_only=True, eq=False)
class Document:
    """One ingested file. The editions that it holds share one instance."""

    name: str
    """The file's name, without its directory."""
    format: str
    """`po`, `csv` or `tmx`."""
    content: bytes
    encoding: str | None
    """The codec of `content`. None for XML that is decoded as it declares."""
    keys: list[int]
    """The keys of its segments, translated or not. In PO and TMX they are in file order."""

    @cached_property
    def checksum(self) -> str:
        return hashlib.sha256(self.content).hexdigest()[:16]


@dataclass(frozen=True, kw_only=True)
class DocumentLayout:
    """Where one edition's text is in a `Document`. A PO file needs none of these."""

    label: str = ""
    """The edition's language tag in TMX, or the header of its column in CSV."""
    delimiter: str = ","
    header_line: int = 0
    """The number of the last line above the CSV body."""
    width: int = 0
    id_column: int = 0
    text_column: int = 0
    origin_column: int | None = None
    edition_column: int | None = None
    edition_value: str = ""
    """The value of `edition_column` in the edition's rows."""
