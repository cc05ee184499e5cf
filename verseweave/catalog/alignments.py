"""The aligned pairs of a version, each in both directions."""

from collections.abc import Iterable
from typing import NamedTuple

from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.relations import Kind


class AlignedPair(NamedTuple):
    """One direction of the alignment `entry`. If `is_reversed`, it was stored from `target`."""

    source: str
    target: str
    entry: Entry
    is_reversed: bool


def has_offsets(entry: Entry) -> bool:
    """Tell whether an alignment's file has keys, offsets and segments. Format 1 had none."""
    return "signature" in entry.attributes


def list_directed_pairs(entries: Iterable[Entry]) -> list[AlignedPair]:
    """List each of `entries`, and its reverse unless that direction is among `entries` too."""
    pairs = {}
    for entry in entries:
        source, _, target = entry.name.partition(", ")
        pairs[source, target] = AlignedPair(source, target, entry, is_reversed=False)
        pairs.setdefault((target, source), AlignedPair(target, source, entry, is_reversed=True))
    return list(pairs.values())


def list_usable_pairs(snapshot: Snapshot) -> list[AlignedPair]:
    """List the directed pairs whose offsets refer to the text that `snapshot` has."""
    entries = snapshot.entries[Kind.ALIGNMENT].values()
    return list_directed_pairs(entry for entry in entries if is_usable(snapshot, entry))


def is_usable(snapshot: Snapshot, entry: Entry) -> bool:
    return has_offsets(entry) and not snapshot.list_changed_inputs(entry)


def list_outdated_pairs(snapshot: Snapshot) -> list[str]:
    """Name the alignments that `renderings` leaves out, being stale or without offsets."""
    return [
        name.replace(", ", " with ")
        for name, entry in snapshot.entries[Kind.ALIGNMENT].items()
        if not is_usable(snapshot, entry)
    ]
