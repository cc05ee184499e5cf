"""Leakage checks: whether an input that the user named is a copy of the target's text."""

from collections.abc import Iterable

from verseweave.catalog.manifest import Entry
from verseweave.catalog.resources import get_induction_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError
from verseweave.schemas.attributes import ResourceAttributes
from verseweave.schemas.verses import Verses
from verseweave.text.copies import CopyDetector


def find_copies(snapshot: Snapshot, seed: Verses, editions: Iterable[str]) -> dict[str, str]:
    """Map each of `editions` that is a copy of `seed` to the reason."""
    if not (editions := list(editions)):
        return {}
    detector = CopyDetector(seed)
    overlaps = {
        name: detector.measure_overlap(snapshot.read_verses(name, filter_spans=seed))
        for name in editions
    }
    return {name: overlap.format_reason() for name, overlap in overlaps.items() if overlap.is_copy}


def check_not_induced_from_copy(
    snapshot: Snapshot, entries: Iterable[Entry], target: str, seed: Verses
) -> None:
    """Raise `InputError` if an entry was induced from a copy of `target`, outside `seed`."""
    for entry in entries:
        editions = [
            name
            for name in ResourceAttributes.from_json(entry.attributes).induced_from or ()
            if name != target and name in snapshot.editions
        ]
        for name in find_copies(snapshot, seed, editions):
            spans = snapshot.read_spans(name)
            if (
                spans.mask_overlapping(get_induction_spans(entry, name))
                & ~spans.mask_overlapping(seed)
            ).any():
                raise InputError(
                    f"{entry.name} was induced from verses outside the seed in {name}, a copy of "
                    f"{target}. Leave it out, or induce it from {target}."
                )
