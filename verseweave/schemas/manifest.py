"""The tables of a catalog's SQLite manifest."""

from sqlmodel import Field, SQLModel


class VersionRow(SQLModel, table=True):
    """One commit. After `gc` has collected it, only this row remains."""

    __tablename__ = "version"

    number: int = Field(primary_key=True)
    time: str
    author: str
    message: str
    collected: bool = False


class EntryRow(SQLModel, table=True):
    """One stored item, present from version `since` up to but excluding version `until`."""

    __tablename__ = "entry"

    id: int | None = Field(default=None, primary_key=True)
    kind: str
    name: str
    file: str | None
    base: str | None
    rows: int
    attributes: str
    inputs: str
    since: int
    until: int | None = Field(default=None, index=True)


class ProvenanceRow(SQLModel, table=True):
    """The version that added an edition's verses in a key range. `gc` never deletes these rows."""

    __tablename__ = "provenance"

    id: int | None = Field(default=None, primary_key=True)
    edition: str = Field(index=True)
    key: int
    last_key: int
    version: int
