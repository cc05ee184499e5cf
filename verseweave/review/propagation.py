"""Applies a correction to a run's other drafts, and undoes that.

A changed draft joins the target as `edited`: a redraft keeps it, and it is not part of the seed.
"""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.conflicts import read_conflicts
from verseweave.catalog.edits import put_edited_table, replace_origins
from verseweave.catalog.export_log import put_propagated_drafts
from verseweave.catalog.files import apply_overlay, extract_spans, mask_shared_rows
from verseweave.catalog.manifest import read_versions
from verseweave.catalog.propagation_log import mask_propagated_rows, read_kept_phrases
from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.literals.editing import Edit, replace_spans
from verseweave.review.passage_acceptance import build_draft_rows
from verseweave.review.replacements import Replacement, list_edits
from verseweave.review.vocabulary import Vocabulary
from verseweave.schemas.records import Version
from verseweave.schemas.relations import EDITED, MACHINE, Kind
from verseweave.schemas.verses import MAX_VERSE_CHARACTERS
from verseweave.text.normalise import normalise_text
from verseweave.text.tokenise import fold_case


class Match(NamedTuple):
    """A draft that a replacement would change."""

    key: int
    last_key: int
    ref: str
    text: str
    edits: list[Edit]
    was_deselected: bool
    """Whether a person has left this verse out of an earlier replacement of the same phrase."""

    @property
    def verse_id(self) -> str:
        return f"{self.key}-{self.last_key}"

    @property
    def new_text(self) -> str:
        return normalise_text(replace_spans(self.text, self.edits))


class PropagationResult(NamedTuple):
    """`skipped_count` verses had changed meanwhile, and were left as they are."""

    version: int
    changed_count: int
    skipped_count: int


def find_matches(
    snapshot: Snapshot, run: str, replacement: Replacement, vocabulary: Vocabulary
) -> list[Match]:
    """List the drafts of `run` that have `replacement.old`, and that no person has written."""
    target = snapshot.get_run_attributes(run).target
    kept_phrases, matches = read_kept_phrases(snapshot, target), []
    for row in _read_replaceable_drafts(snapshot, run, target).to_pylist():
        if edits := list_edits(row["text"], replacement, vocabulary):
            phrases = map(fold_case, kept_phrases.get(row["key"], ()))
            match = Match(**row, edits=edits, was_deselected=fold_case(replacement.old) in phrases)
            if len(match.new_text) <= MAX_VERSE_CHARACTERS:
                matches.append(match)
    return matches


def apply_replacement(
    snapshot: Snapshot,
    run: str,
    replacement: Replacement,
    vocabulary: Vocabulary,
    expected_texts: Mapping[str, str],
    deselected_ids: Collection[str],
) -> PropagationResult:
    """Change each verse of `expected_texts`, by id, that is still a draft with that text.

    A redraft will not repeat the replacement in the verses of `deselected_ids`.
    """
    target = snapshot.get_run_attributes(run).target

    def commit_replacement(snapshot: Snapshot) -> PropagationResult:
        all_matches = find_matches(snapshot, run, replacement, vocabulary)
        matches = [
            match for match in all_matches if expected_texts.get(match.verse_id) == match.text
        ]
        if not matches:
            return PropagationResult(snapshot.version, 0, len(expected_texts))
        drafts = [(match.key, match.last_key, match.new_text) for match in matches]
        kept_phrases = {
            match.key: [match.text[edit.start : edit.end] for edit in match.edits]
            for match in all_matches
            if match.verse_id in deselected_ids
        }
        table = pa.table(list(zip(*drafts, strict=True)), ["key", "last_key", "text"])
        rows = replace_origins(
            build_draft_rows(snapshot, target, table), np.ones(len(table), bool), EDITED
        )
        with Change(snapshot) as change:
            verses = apply_overlay(_read_edition(snapshot, target), rows).combine_chunks()
            put_edited_table(snapshot, change, target, verses)
            put_propagated_drafts(snapshot, change, target, drafts, kept_phrases)
            message = f"Replace “{replacement.old}” with “{replacement.new}” in drafts of {target}"
            version = change.commit(message, refresh=False)
        return PropagationResult(version, len(matches), len(expected_texts) - len(matches))

    return retry_on_conflict(snapshot, commit_replacement)


def list_propagations(snapshot: Snapshot, edition: str) -> list[tuple[Version, Replacement]]:
    """List the replacements in `edition` that can be undone, newest first."""
    versions = read_versions(snapshot.root)
    messages = {version.message for version in versions}
    readable_versions = {version.version for version in versions if version.readable}
    pattern = re.compile(f"Replace “(.+)” with “(.+)” in drafts of {re.escape(edition)}")
    return [
        (version, Replacement(*match.groups()))
        for version in reversed(versions)
        if (match := pattern.fullmatch(version.message))
        and {version.version - 1, version.version} <= readable_versions
        and _format_undo_message(version.version) not in messages
    ]


def undo_replacement(snapshot: Snapshot, edition: str, version: int) -> PropagationResult:
    """Restore the verses that the replacement of `version` changed, unless they changed again."""
    if version not in [commit.version for commit, _ in list_propagations(snapshot, edition)]:
        raise InputError(f"Version {version} is no replacement in {edition} that can be undone.")
    old_verses, new_verses = (
        _read_edition(Snapshot.open(snapshot.root, number), edition)
        for number in (version - 1, version)
    )
    is_changed = ~mask_shared_rows(new_verses, _filter_origin(old_verses, EDITED))
    changed_rows = _filter_origin(new_verses.filter(is_changed), EDITED)

    def commit_undo(snapshot: Snapshot) -> PropagationResult:
        verses = _read_edition(snapshot, edition)
        is_restored = mask_shared_rows(verses, changed_rows)
        is_restored &= np.array(verses["origin"]) == EDITED
        restored_spans = extract_spans(verses).filter_rows(is_restored)
        old_rows = old_verses.filter(extract_spans(old_verses).mask_overlapping(restored_spans))
        with Change(snapshot) as change:
            if restored_spans:
                verses = apply_overlay(verses.filter(~is_restored), old_rows).combine_chunks()
                put_edited_table(snapshot, change, edition, verses)
            undo_version = change.commit(_format_undo_message(version), refresh=False)
        count = len(restored_spans)
        return PropagationResult(undo_version, count, len(changed_rows) - count)

    return retry_on_conflict(snapshot, commit_undo)


def _format_undo_message(version: int) -> str:
    return f"Undo the replacement of version {version}"


def _read_edition(snapshot: Snapshot, edition: str) -> pa.Table:
    return snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition))


def _filter_origin(verses: pa.Table, origin: str) -> pa.Table:
    return verses.filter(np.array(verses["origin"]) == origin)


def _read_replaceable_drafts(snapshot: Snapshot, run: str, target: str) -> pa.Table:
    """Return the drafts of `run`, with earlier replacements, except in conflicts or human text."""
    columns, verses = ["key", "last_key", "ref", "text"], _read_edition(snapshot, target)
    is_propagated = mask_propagated_rows(snapshot, target, verses)
    drafts = apply_overlay(
        snapshot.read_table(get_combined_entry(snapshot, run), columns).select(columns),
        verses.filter(is_propagated).select(columns),
    )
    human_rows = verses.filter((np.array(verses["origin"]) != MACHINE) & ~is_propagated)
    for table in (human_rows, read_conflicts(snapshot, target)):
        drafts = drafts.filter(~extract_spans(drafts).mask_overlapping(extract_spans(table)))
    return drafts
