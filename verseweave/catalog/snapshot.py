"""One version of a catalog, for reading."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from verseweave.catalog.manifest import Entry, read_entries
from verseweave.errors import get_choice
from verseweave.schemas.attributes import EditionAttributes, RunAttributes
from verseweave.schemas.passages import Passages
from verseweave.schemas.records import Edition, Language, Run
from verseweave.schemas.refs import FIRST_SEGMENT, compute_segment_key, format_ref, parse_ref
from verseweave.schemas.relations import (
    CHECKED_ORIGINS,
    DECISION_KINDS,
    EDITED,
    EDITION_KINDS,
    Kind,
)

if TYPE_CHECKING:
    import pyarrow as pa

    from verseweave.schemas.verses import Spans, Verses

ALL_LANGUAGES = "all"

MISSING_INPUT = ""
"""The file recorded for an input that did not exist, so that adding it makes a result stale."""


class Snapshot:
    """The entries of one version. Later commits do not change it."""

    def __init__(self, root: Path, version: int, entries: Iterable[Entry]) -> None:
        self.root = root
        self.version = version
        self.entries_by_id = {entry.id: entry for entry in entries}
        self.entries: dict[Kind, dict[str, Entry]] = {kind: {} for kind in Kind}
        for entry in self.entries_by_id.values():
            self.entries[entry.kind][entry.name] = entry

    @classmethod
    def open(cls, root: Path, version: int | None = None) -> Snapshot:
        """Open the catalog at `root` at `version`, by default the latest."""
        return cls(root, *read_entries(root, version))

    def filter_editions(self, editions: Collection[str]) -> Snapshot:
        """Return a snapshot without the per-edition entries of any edition outside `editions`."""
        kinds = {*EDITION_KINDS, *DECISION_KINDS}
        entries = (
            entry
            for entry in self.entries_by_id.values()
            if entry.kind not in kinds or entry.name in editions
        )
        return Snapshot(self.root, self.version, entries)

    def get_entry(self, kind: Kind, name: str) -> Entry:
        """Return an entry, or raise an `InputError` that suggests similar names."""
        return get_choice(kind, name, self.entries[kind])

    def get_edition_attributes(self, name: str) -> EditionAttributes:
        """Return the attributes of the edition `name`, or raise `InputError`."""
        return EditionAttributes.from_json(self.get_entry(Kind.EDITION, name).attributes)

    def get_run_attributes(self, name: str) -> RunAttributes:
        """Return the attributes of the run `name`, or raise `InputError`."""
        return RunAttributes.from_json(self.get_entry(Kind.RUN, name).attributes)

    def list_changed_inputs(self, entry: Entry) -> list[str]:
        """List the ids of the inputs of `entry` that have changed. It is stale if there are any."""
        return [
            input_id
            for input_id, file in entry.inputs.items()
            if (
                self.entries_by_id[input_id].file
                if input_id in self.entries_by_id
                else MISSING_INPUT
            )
            != file
        ]

    def get_input_files(self, editions: Iterable[str]) -> dict[str, str | None]:
        """Map the ids of `editions` to their current files, for use as an `Entry.inputs`."""
        entries = (self.get_entry(Kind.EDITION, edition) for edition in editions)
        return {entry.id: entry.file for entry in entries}

    @cached_property
    def editions(self) -> dict[str, Edition]:
        return {
            name: self._build_edition(entry) for name, entry in self.entries[Kind.EDITION].items()
        }

    def get_edition(self, name: str) -> Edition:
        return get_choice("edition", name, self.editions)

    @property
    def language_metadata(self) -> Mapping[str, Mapping[str, str]]:
        """Map each known language's code to its name, family and genus, which one entry holds."""
        entry = self.entries[Kind.LANGUAGE].get(ALL_LANGUAGES)
        return entry.attributes if entry else {}

    def _build_edition(self, entry: Entry) -> Edition:
        attributes = EditionAttributes.from_json(entry.attributes)
        metadata = self.language_metadata.get(attributes.language, {})
        return Edition(
            edition=entry.name,
            collection=attributes.collection,
            language=attributes.language,
            script=attributes.script,
            family=metadata.get("family"),
            genus=metadata.get("genus"),
            versification=attributes.versification,
            verses=entry.row_count,
            licence=attributes.licence,
        )

    def list_languages(self) -> list[Language]:
        """List the languages that have an edition."""
        edition_counts = Counter(edition.language for edition in self.editions.values())
        return [
            Language(
                language=code,
                name=metadata.get("name"),
                family=metadata.get("family"),
                genus=metadata.get("genus"),
                editions=count,
            )
            for code, count in sorted(edition_counts.items())
            for metadata in [self.language_metadata.get(code, {})]
        ]

    def list_runs(self) -> list[Run]:
        runs = [
            Run(
                run=name,
                kind=attributes.kind,
                target=attributes.target,
                engine=attributes.engine,
                state=attributes.state,
                stale=bool(self.list_changed_inputs(entry)),
                catalog_version=attributes.catalog_version,
                settings=dict(attributes.settings),
                libraries=dict(attributes.libraries),
            )
            for name, entry in self.entries[Kind.RUN].items()
            for attributes in [RunAttributes.from_json(entry.attributes)]
        ]
        return sorted(runs, key=lambda run: run.catalog_version)

    def parse_reference(self, edition: str, ref: str) -> tuple[int, int]:
        """Return the first and last key of a reference or, outside Scripture, a segment id."""
        if self.get_edition(edition).versification is not None:
            return parse_ref(ref)
        return compute_segment_key(ref), compute_segment_key(ref)

    def parse_passages(self, edition: str, text: str, *, native_files: bool = True) -> Passages:
        """Parse the selection `text` as Scripture passages or segment ids, as `edition` requires.

        An `@FILE` is in the edition's native numbering if `native_files` is set, and else in
        English.
        """
        is_scripture, convert_range = self.get_edition(edition).versification is not None, None
        if native_files and "@" in text:
            from verseweave.catalog.edition_numbering import EditionNumbering

            convert_range = EditionNumbering(self, edition).convert_range
        return Passages.parse(text, is_scripture=is_scripture, convert_file_range=convert_range)

    def read_table(
        self, entry: Entry, columns: Sequence[str] | None = None, filter_spans: Spans | None = None
    ) -> pa.Table:
        """Read an entry's rows. `filter_spans` selects rows, and needs both keys in `columns`."""
        from verseweave.catalog import files

        return files.read_entry(self.root, entry, columns, filter_spans)

    def read_spans(self, edition: str) -> Spans:
        """Return the spans of an edition's human verses, without reading their text."""
        from verseweave.catalog.files import extract_spans

        return extract_spans(self.read_human_rows(edition, []))

    def read_verses(
        self, edition: str, filter_spans: Spans | None = None, *, include_edited: bool = False
    ) -> Verses:
        """Read the verses of `read_human_rows`, or only those that overlap `filter_spans`."""
        from verseweave.catalog.files import extract_verses

        return extract_verses(
            self.read_human_rows(
                edition, ["ref", "text"], filter_spans, include_edited=include_edited
            )
        )

    def resolve_refs(self, spans: Spans, editions: Iterable[str]) -> list[str]:
        """Return the reference of each span's first verse. Segment ids are read from `editions`."""
        keys = spans.keys.tolist()
        if not keys or keys[0] < FIRST_SEGMENT:
            return [format_ref(key) for key in keys]
        refs_by_key: dict[int, str] = {}
        for edition in editions:
            table = self.read_table(
                self.get_entry(Kind.EDITION, edition), ["key", "ref"]
            ).to_pydict()
            refs_by_key.update(zip(table["key"], table["ref"], strict=True))
        return [refs_by_key[key] for key in keys]

    def list_parallel_editions(self, edition: str) -> list[str]:
        """List the editions in the collection of `edition`, including `edition`."""
        collection = self.get_edition(edition).collection
        return [name for name, other in self.editions.items() if other.collection == collection]

    def read_human_rows(
        self,
        edition: str,
        columns: list[str],
        filter_spans: Spans | None = None,
        *,
        include_edited: bool = False,
    ) -> pa.Table:
        """Read the human and post-edited rows of `edition`: both keys, `origin` and `columns`.

        Other verses are never used as a seed, a source or a reference. `include_edited` adds the
        drafts that a person has edited, and nobody has checked.
        """
        import pyarrow as pa
        import pyarrow.compute as pc

        table = self.read_table(
            self.get_entry(Kind.EDITION, edition),
            ["key", "last_key", "origin", *columns],
            filter_spans,
        )
        origins = [*CHECKED_ORIGINS, EDITED] if include_edited else CHECKED_ORIGINS
        is_human = pc.is_in(table["origin"], pa.array(origins))
        return table if pc.all(is_human).as_py() else table.filter(is_human)
