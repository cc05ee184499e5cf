"""Read an external system's output: a table of verses, or lines parallel to an exported shard."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from verseweave.catalog.edition_numbering import EditionNumbering
from verseweave.catalog.requested_verses import build_sorted_verses
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile, make_file_input
from verseweave.ingest.assemble import renumber_verses
from verseweave.ingest.batches import find_batches
from verseweave.ingest.normalise import VerseRows, normalise_verses
from verseweave.ingest.options import IngestOptions
from verseweave.ingest.raw import RawEdition
from verseweave.names.masking import NAME_TAG_FORMAT, restore_names
from verseweave.numbering.request import number_edition
from verseweave.progress import Progress
from verseweave.schemas.attributes import VersificationRequest
from verseweave.schemas.refs import format_ref
from verseweave.schemas.verses import Spans, Verses
from verseweave.text.normalise import normalise_text
from verseweave.text.tokenise import JOINER, detokenise

_NAME_TAG_PREFIX = NAME_TAG_FORMAT.format("")
_TABLE_SUFFIXES = (".csv", ".jsonl", ".xlsx", ".parquet")


@dataclass(kw_only=True)
class HypothesisReader:
    """Reads hypotheses for `target`, grouped by source. An empty hypothesis has the text ""."""

    snapshot: Snapshot
    target: str
    options: IngestOptions
    progress: Progress
    _spans_by_source: dict[str, dict[str, tuple[int, int]]] = field(default_factory=dict)

    def read_hypotheses(self, path: Path, refs_path: Path | None) -> dict[str, Verses]:
        """Read `path`: as plain lines if it has a .refs file (`refs_path`), else as a table."""
        file = self._open_input(path)
        refs_file = (
            self._open_input(refs_path)
            if refs_path
            else file.find_nearby_file(f"{Path(file.name).stem}.refs")
        )
        # Shard lines contain no tab, so a file with a tab is a table even next to a .refs file.
        if refs_file and (
            refs_path or (file.suffix not in _TABLE_SUFFIXES and "\t" not in file.read_head())
        ):
            return self._read_shard_output(file, refs_file)
        return dict(self._read_tables(file))

    def _open_input(self, path: Path) -> InputFile:
        if not path.is_file():
            raise InputError(f"{path}: no such file.")
        file = make_file_input(path, self.options.encoding)
        edition = self.snapshot.get_edition(self.target)
        # A table's first column is read as segment ids only in a named collection.
        return file if edition.versification else replace(file, collection=edition.collection)

    def _read_tables(self, file: InputFile) -> Iterator[tuple[str, Verses]]:
        batches, skipped_inputs = find_batches([file], self.options)
        if not batches:
            cause = (
                skipped_inputs[0].messages[0] if skipped_inputs else f"{file}: holds no hypotheses."
            )
            raise InputError(f"{cause} For plain lines, name their shard's file with --refs.")
        file, reader = batches[0].files[0]
        for raw_edition in reader.read_editions(file):
            verses = self._convert_to_verses(raw_edition)
            for warning in raw_edition.warnings:
                self.progress.note(warning)
            if any(_NAME_TAG_PREFIX in text for text in verses.texts):
                raise InputError(
                    f"{file}: holds name tags. Import it as plain lines, with --refs beside "
                    "the shard's .names file."
                )
            yield raw_edition.name or file.stem, verses

    def _convert_to_verses(self, raw_edition: RawEdition) -> Verses:
        """Return the verses of `raw` with keys in the English versification."""
        rows = normalise_verses(raw_edition)
        if bool(raw_edition.ids) != (self.snapshot.get_edition(self.target).versification is None):
            raise InputError(
                f"{raw_edition.path}: does not name its verses as {self.target} does. "
                "For plain lines, name their shard's file with --refs."
            )
        declared_numbering = VersificationRequest(
            raw_edition.versification, raw_edition.custom_versification
        )
        if (
            rows
            and not raw_edition.ids
            and (self.options.numbering or declared_numbering != VersificationRequest())
        ):
            lengths = np.array(list(map(len, rows.texts.to_pylist())), np.int64)
            numbering_result = number_edition(
                rows,
                lengths,
                explicit_request=self.options.numbering,
                declared_request=declared_numbering,
            )
            rows = renumber_verses(rows, numbering_result.keys, numbering_result.last_keys)[0]
        elif rows and not raw_edition.ids:
            rows = self._convert_target_numbers(rows, raw_edition.path)
        refs = rows.ids.to_pylist() if rows.ids else list(map(format_ref, rows.keys.tolist()))
        return Verses(rows.keys, rows.last_keys, refs, rows.texts.to_pylist())

    def _convert_target_numbers(self, rows: VerseRows, path: str) -> VerseRows:
        """Convert `rows` from the target's versification, unless a key exists only in English."""
        numbering = EditionNumbering(self.snapshot, self.target)
        if key := next(filter(numbering.is_english_only, rows.keys.tolist()), None):
            cause = (
                f"{path}: {self.target} has no {format_ref(key)}, and numbers that English verse "
                f"{format_ref(*numbering.to_native(key, key))}"
            )
            if native_key := next(filter(numbering.is_native_only, rows.keys.tolist()), None):
                raise InputError(
                    f"{cause}, but English has no {format_ref(native_key)}. "
                    "Name the file's numbering with --versification."
                )
            self.progress.note(f"{cause}. The file is read in English numbering.")
            return rows
        return renumber_verses(rows, *numbering.to_english(rows))[0]

    def _read_shard_output(self, file: InputFile, refs_file: InputFile) -> dict[str, Verses]:
        directions = [line.split("\t") for line in _read_lines(refs_file) if line.strip()]
        texts = _read_restored_lines(file, refs_file, len(directions))
        rows: dict[str, dict[tuple[int, int], tuple[int, int, str, str]]] = {}
        for line_number, (direction, text) in enumerate(
            zip(directions, texts, strict=True), start=1
        ):
            if len(direction) != 3:
                raise InputError(f"{refs_file}:{line_number}: is not `ref<TAB>source<TAB>target`.")
            ref, source, target = map(str.strip, direction)
            if target == self.target:
                if not (span := self._get_line_spans(source).get(ref)):
                    raise InputError(f"{refs_file}:{line_number}: {source} has no verse {ref}.")
                if span in rows.setdefault(source, {}):
                    raise InputError(f"{refs_file}:{line_number}: {ref} of {source} occurs again.")
                rows[source][span] = *span, ref, text
        if not rows:
            raise InputError(f"{refs_file}: has no line into {self.target}. Check --target.")
        if ignored_count := len(texts) - sum(map(len, rows.values())):
            self.progress.note(f"{file}: left out {ignored_count:,} lines into other editions.")
        return {
            source: build_sorted_verses(source_rows.values())
            for source, source_rows in rows.items()
        }

    def _get_line_spans(self, source: str) -> dict[str, tuple[int, int]]:
        """Map each reference of `source` to its shard line's span, which covers both bridges."""
        if source not in self._spans_by_source:
            verses = self.snapshot.read_verses(source)
            spans = Spans.union([verses, self.snapshot.read_spans(self.target)])
            rows = spans.find_overlap_bounds(verses)[0]
            key_ranges = zip(spans.keys[rows].tolist(), spans.last_keys[rows].tolist(), strict=True)
            self._spans_by_source[source] = dict(zip(verses.refs, key_ranges, strict=True))
        return self._spans_by_source[source]


def _read_lines(file: InputFile) -> list[str]:
    return file.read_text().removesuffix("\n").split("\n")


def _read_parallel_lines(file: InputFile, refs_file: InputFile, line_count: int) -> list[str]:
    lines = _read_lines(file)
    if len(lines) < line_count or any(map(str.strip, lines[line_count:])):
        raise InputError(f"{file} has {len(lines):,} lines, but {refs_file} has {line_count:,}.")
    return lines[:line_count]


def _read_restored_lines(file: InputFile, refs_file: InputFile, line_count: int) -> list[str]:
    """Return `line_count` lines of `file`, detokenised and with name placeholders restored."""
    lines = _read_parallel_lines(file, refs_file, line_count)
    names_file = refs_file.find_nearby_file(f"{Path(refs_file.name).stem}.names")
    if not names_file and any(_NAME_TAG_PREFIX in line for line in lines):
        raise InputError(f"{file}: holds name tags, but no .names file lies beside {refs_file}.")
    texts = []
    entries = (
        _read_parallel_lines(names_file, refs_file, line_count)
        if names_file
        else ["{}"] * line_count
    )
    for line_number, (line, entry) in enumerate(zip(lines, entries, strict=True), start=1):
        text = detokenise(line.split()) if JOINER in line else line
        try:
            texts.append(normalise_text(restore_names(text, json.loads(entry))))
        except (ValueError, AttributeError, TypeError):
            raise InputError(
                f"{names_file}:{line_number}: is not as `corpus export` wrote it."
            ) from None
    return texts
