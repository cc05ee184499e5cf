"""`Corpus.complete_verse`: a run's drafters, kept in memory, continue what a person has typed."""

import threading
from collections.abc import Hashable

import numpy as np

from verseweave.catalog.files import extract_spans
from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.draft.completion.completer import Completer
from verseweave.draft.completion.verse_completer import VerseCompleter
from verseweave.errors import InputError
from verseweave.pipelines.drafter_cache import check_has_drafter
from verseweave.pipelines.run_drafters import RunDrafters
from verseweave.runs.context import Context
from verseweave.schemas.relations import CHECKED_ORIGINS, DECISION_KINDS, POST_EDITED, Kind
from verseweave.schemas.verses import MAX_VERSE_CHARACTERS, Spans

COMPLETION_COUNT = 3
_MAX_LOADED_RUNS = 2


class RunCompleter:
    """Completes the verses of one version of a run. Its methods are thread-safe."""

    def __init__(self, context: Context, snapshot: Snapshot, run_name: str) -> None:
        self.signature = compute_signature(snapshot, run_name)
        drafters = RunDrafters(context, snapshot, run_name)
        self._target, self._seed = drafters.run.target, drafters.run.seed
        # Translated verses outside a restricted seed are held out, and must not be learned from.
        has_whole_seed = drafters.settings.seed_passages == "all"
        self._learned_origins = CHECKED_ORIGINS if has_whole_seed else (POST_EDITED,)
        self._completers = [
            Completer(*parts)
            for drafter in drafters.load_drafters(updates_cache=True)
            for parts in drafters.restore_drafter(drafter, drafter.spans)
        ]
        table = snapshot.read_table(get_combined_entry(snapshot, run_name))
        self._draft_spans, self._drafts = extract_spans(table), table["text"].to_pylist()
        self._target_files: Hashable = None
        self._lock = threading.Lock()

    def complete_verse(
        self, snapshot: Snapshot, span: tuple[int, int], prefix: str, count: int = COMPLETION_COUNT
    ) -> list[str]:
        """Return up to `count` texts that start with `prefix`. `snapshot` has the recent verses."""
        if len(prefix) > MAX_VERSE_CHARACTERS:
            raise InputError(f"The prefix has over {MAX_VERSE_CHARACTERS:,} characters.")
        with self._lock:
            verse = self.open_verse(snapshot, span)
            return verse.complete_text(prefix, count) if verse else []

    def open_verse(self, snapshot: Snapshot, span: tuple[int, int]) -> VerseCompleter | None:
        """Return the completer of `span`, which is not thread-safe, or None if it has none."""
        self._update_recent_verses(snapshot)
        spans = Spans(*np.array([span]).T)
        (start,), (stop,) = self._draft_spans.find_overlap_bounds(spans)
        draft = " ".join(self._drafts[start:stop])
        for completer in self._completers:
            (start,), (stop,) = completer.spans.find_overlap_bounds(spans)
            if start < stop:
                return completer.open_verse((int(start), int(stop)), draft)
        return None

    def _update_recent_verses(self, snapshot: Snapshot) -> None:
        entry = snapshot.get_entry(Kind.EDITION, self._target)
        if tuple(entry.files) == self._target_files:
            return
        table = snapshot.read_table(entry, ["key", "last_key", "text", "origin"])
        is_recent = np.isin(np.array(table["origin"]), self._learned_origins)
        table = table.filter(is_recent & ~extract_spans(table).mask_overlapping(self._seed))
        for completer in self._completers:
            starts, stops = completer.spans.find_overlap_bounds(extract_spans(table))
            rows = zip(starts.tolist(), stops.tolist(), table["text"].to_pylist(), strict=True)
            completer.set_recent_verses(
                {(start, stop): text for start, stop, text in rows if start < stop}
            )
        self._target_files = tuple(entry.files)


class CompleterCache:
    """The completers of the most recently loaded runs. Its methods are thread-safe."""

    def __init__(self) -> None:
        self._completers: dict[str, RunCompleter] = {}
        self._lock = threading.Lock()

    def get_completer(self, run_name: str) -> RunCompleter | None:
        """Return the run's loaded completer, which may be of an earlier version of the run."""
        return self._completers.get(run_name)

    def load_completer(self, context: Context, snapshot: Snapshot, run_name: str) -> RunCompleter:
        """Return the completer of the run as `snapshot` has it. Loading one takes seconds."""
        with self._lock:
            completer = self._completers.get(run_name)
            if not completer or completer.signature != compute_signature(snapshot, run_name):
                completer = RunCompleter(context, snapshot, run_name)
                others = [item for item in self._completers.items() if item[0] != run_name]
                self._completers = dict([*others, (run_name, completer)][-_MAX_LOADED_RUNS:])
            return completer


def compute_signature(snapshot: Snapshot, run_name: str) -> Hashable:
    """Return a value that changes if the run is redrafted, or a name or term is decided."""
    target = snapshot.get_run_attributes(run_name).target
    check_has_drafter(snapshot, run_name)
    entries = [snapshot.get_entry(Kind.RUN, run_name), get_combined_entry(snapshot, run_name)]
    entries += filter(None, (snapshot.entries[kind].get(target) for kind in DECISION_KINDS))
    return tuple(entry.file for entry in entries)
