"""Aligning one edition of a catalog with others, and storing the links in one version."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from verseweave.align.aligner import align_sides
from verseweave.align.link_table import build_link_table
from verseweave.align.rendering_index import plan_index, prepare_index
from verseweave.align.tokenised_text import TokenisedText
from verseweave.catalog import checkpoints, files
from verseweave.catalog.alignments import list_usable_pairs
from verseweave.catalog.change import Change
from verseweave.catalog.manifest import Entry
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.progress import Progress
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans, Verses, pair_verses
from verseweave.workers import Workers, map_distributed

_REVISION = 2
"""Part of each pair's signature. Increment it when the same text would give other rows."""
_ROW_GROUP_SIZE = 65_536
_MIN_TARGETS_FOR_PROCESSES = 8


@dataclass(frozen=True, kw_only=True)
class PairAligner:
    """Aligns `source`, which is tokenised once, with any target. It is sent to each worker."""

    snapshot: Snapshot
    source: str
    source_verses: Verses
    source_text: TokenisedText
    seed: str | None
    workers: Workers
    """The workers of one pair."""

    def prepare_pair(self, target: str) -> Entry | InputError:
        """Return the pair's entry, or the reason why the pair has no verse to align.

        The entry is the stored one if that is up to date, and otherwise a checkpoint.
        """
        try:
            seed_verses = read_seed(self.snapshot, target, self.seed)
        except InputError as error:
            return error
        name = f"{self.source}, {target}"
        inputs = self.snapshot.get_input_files([self.source, target])
        edition_files = [self.snapshot.entries_by_id[entry_id].files for entry_id in inputs]
        signature = checkpoints.compute_signature(
            _REVISION, name, edition_files, self.seed, seed_verses.compute_signature()
        )
        entry = self.snapshot.entries[Kind.ALIGNMENT].get(name)
        if (
            entry
            and entry.attributes.get("signature") == signature
            and not files.find_file_problem(self.snapshot.root, str(entry.file))
        ):
            return entry
        if entry := checkpoints.load_checkpoint(self.snapshot.root, signature):
            return entry
        source_verses, _ = pair_verses(
            self.source_verses.filter_rows(self.source_verses.mask_overlapping(seed_verses)),
            seed_verses,
        )
        if not source_verses:
            return InputError(
                f"{self.source} and {target} must be two editions with verses in common."
            )
        spans = Spans(source_verses.keys, source_verses.last_keys)
        target_text = TokenisedText.from_verses(
            seed_verses.filter_rows(seed_verses.mask_overlapping(spans))
        )
        texts = self.source_text.select_spans(spans), target_text.select_spans(spans)
        alignment = align_sides(texts[0].side, texts[1].side, self.workers, prune=True)
        attributes = {
            "seed": self.seed or "all",
            "signature": signature,
            "verses": len(spans) - len(alignment.skipped_pairs),
            "skipped_refs": [source_verses.refs[index] for index in alignment.skipped_pairs],
        }
        return checkpoints.save_checkpoint(
            self.snapshot.root,
            Entry(Kind.ALIGNMENT, name, attributes=attributes, inputs=inputs),
            build_link_table((self.source, target), texts, source_verses.refs, alignment),
            _ROW_GROUP_SIZE,
        )


def align_editions(
    snapshot: Snapshot,
    source: str,
    targets: Sequence[str],
    *,
    required_targets: Sequence[str],
    seed: str | None,
    workers: Workers,
    progress: Progress,
) -> dict[str, Entry]:
    """Align `source` with `targets`, commit one version, and return each aligned target's entry.

    A target with no verse to align is skipped, unless it is in `required_targets`.
    """
    with progress.working("Tokenising"):
        source_verses = snapshot.read_verses(source)
        aligner = PairAligner(
            snapshot=snapshot,
            source=source,
            source_verses=source_verses,
            source_text=TokenisedText.from_verses(source_verses),
            seed=seed,
            workers=workers if len(targets) == 1 else 1,
        )
    use_processes = len(targets) >= _MIN_TARGETS_FOR_PROCESSES
    results = map_distributed(aligner.prepare_pair, targets, workers, use_processes)
    entries_by_target = {}
    for result, target in zip(
        progress.track(results, "Aligning", len(targets)), targets, strict=True
    ):
        if isinstance(result, Entry):
            entries_by_target[target] = result
        elif target in required_targets:
            raise result
    if not entries_by_target:
        raise InputError(f"No target has a verse of {source} in the seed {seed or 'all'!r}.")

    pairs = {
        pair.target: pair.entry
        for pair in list_usable_pairs(snapshot)
        if pair.source == source and not pair.is_reversed
    }
    batches, outdated_entries = plan_index(snapshot, source, (pairs | entries_by_target).values())
    index_entries = map_distributed(
        partial(prepare_index, snapshot.root, source),
        batches,
        workers if len(batches) > 1 else 1,
        long=True,
    )
    entries = [
        *entries_by_target.values(),
        *progress.track(index_entries, "Indexing", len(batches)),
    ]
    description = targets[0] if len(targets) == 1 else f"{len(entries_by_target):,} editions"
    with Change(snapshot) as change, progress.working("Storing"):
        if outdated_entries:
            change.drop_entries(outdated_entries.__contains__)
        for entry in entries:
            change.put_checkpoint(entry, checkpoints.get_staged_file(snapshot.root, entry))
        change.commit(f"Align {source} with {description}")
    checkpoints.delete_checkpoints(snapshot.root, entries)
    return entries_by_target
