"""Undoing a change to one verse, and returning a verse to its draft.

Both commit as a revert does: the replaced text stays in `verse_history`, and a restored text keeps
its author there. The author of the undo is in the log.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from operator import itemgetter

import pyarrow as pa

from verseweave.catalog.change import Change, retry_on_conflict
from verseweave.catalog.edits import put_verses
from verseweave.catalog.files import apply_overlay
from verseweave.catalog.manifest import read_versions
from verseweave.catalog.runs import get_combined_entry, has_drafts
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.review.acceptance import (
    build_conflict_error,
    build_verse_row,
    check_whole_bridges,
    join_human_text,
)
from verseweave.review.catalog_cache import CatalogCache
from verseweave.review.history import Row, merge_history_rows, read_history
from verseweave.schemas.relations import MACHINE, Kind


@dataclass(frozen=True, kw_only=True)
class VerseTimeline:
    """The current and earlier states of the verse at `span` of `edition`, the target of `run`."""

    cache: CatalogCache
    run: str
    edition: str
    span: tuple[int, int]
    ref: str

    def list_entries(self) -> list[Row]:
        """List the verse's texts, and the undos and withdrawals between them, newest first."""
        history = read_history(self.cache.get_snapshot(), self.edition, *self.span)
        actions = {self._format_message(action): action for action in ("undo", "withdraw")}
        entries = merge_history_rows(history) + [
            {
                "action": actions[commit.message],
                "author": commit.author,
                "time": commit.time,
                "version": commit.version,
            }
            for commit in read_versions(self.cache.root)
            if commit.message in actions
        ]
        return sorted(entries, key=itemgetter("version"))[::-1]

    def find_draft(self) -> str | None:
        """Return the run's latest draft of the verse, or None if no readable version has one."""
        for snapshot in self._iterate_snapshots():
            rows = []
            if has_drafts(snapshot, self.run):
                entry = get_combined_entry(snapshot, self.run)
                rows = self.cache.read_rows(entry, *self.span).to_pylist()
            if not rows and self.edition in snapshot.editions:
                rows = self._read_rows(snapshot).to_pylist()
                rows = [row for row in rows if row["origin"] == MACHINE]
            if rows:
                return " ".join(row["text"] for row in rows)
        return None

    def undo_change(self, version: int, expected_text: str) -> int:
        """Restore the verse to its state before `version`, and return the new version."""
        try:
            earlier_snapshot = Snapshot.open(self.cache.root, version - 1)
            earlier_rows = self._read_rows(earlier_snapshot)
        except InputError as error:
            raise InputError(
                f"The catalog no longer has {self.ref} as it was before version {version}. "
                "Take an earlier text from its History."
            ) from error
        if not join_human_text(earlier_rows.to_pylist()):
            return self._replace_rows("undo", expected_text, self._build_draft_row)
        check_whole_bridges(self.edition, self.span, self.ref, earlier_rows.to_pylist())

        def build_rows(snapshot: Snapshot) -> pa.Table:
            current_rows = self._read_rows(snapshot)
            if len(apply_overlay(current_rows, earlier_rows)) > len(earlier_rows):
                raise InputError(f"{self.ref} has had verses added since version {version}.")
            return earlier_rows

        return self._replace_rows("undo", expected_text, build_rows)

    def withdraw_text(self, expected_text: str) -> int:
        """Replace the verse's human text by its draft, and return the new version."""
        return self._replace_rows("withdraw", expected_text, self._build_draft_row)

    def _replace_rows(
        self, action: str, expected_text: str, build_rows: Callable[[Snapshot], pa.Table]
    ) -> int:
        def commit_rows(snapshot: Snapshot) -> int:
            rows = self._read_rows(snapshot).to_pylist()
            if join_human_text(rows) != expected_text:
                raise build_conflict_error(snapshot, self.edition, self.span, self.ref, rows)
            check_whole_bridges(self.edition, self.span, self.ref, rows)
            with Change(snapshot) as change:
                new_rows = build_rows(snapshot)
                put_verses(snapshot, change, self.edition, new_rows, self.cache.read_file)
                return change.commit(self._format_message(action), refresh=False, is_revert=True)

        return retry_on_conflict(self.cache.get_snapshot(), commit_rows)

    def _build_draft_row(self, snapshot: Snapshot) -> pa.Table:
        # The draft is stored in the edition, because a redraft drops accepted verses from the run.
        if not (draft := self.find_draft()):
            raise InputError(f"The run {self.run} has no draft of {self.ref} to return to.")
        return build_verse_row(
            self.cache, snapshot, self.edition, self.span, self.ref, draft, MACHINE
        )

    def _iterate_snapshots(self) -> Iterator[Snapshot]:
        """Yield the latest version, then the one before each human text, newest first."""
        yield (snapshot := self.cache.get_snapshot())
        for row in reversed(read_history(snapshot, self.edition, *self.span)):
            with suppress(InputError):  # `gc` has collected that version
                yield Snapshot.open(self.cache.root, row["version"] - 1)

    def _read_rows(self, snapshot: Snapshot) -> pa.Table:
        return self.cache.read_rows(snapshot.get_entry(Kind.EDITION, self.edition), *self.span)

    def _format_message(self, action: str) -> str:
        if action == "undo":
            return f"Undo a change to {self.ref} in {self.edition}"
        return f"Return {self.ref} in {self.edition} to the draft"
