"""`--mix`: additional training pairs for a shard, from other collections and synthetic sets."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from verseweave.catalog.manifest import Entry
from verseweave.catalog.resources import check_no_induction_overlap
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, build_unknown_error
from verseweave.schemas.attributes import ResourceAttributes
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import NO_SPANS, Spans, pair_verses

_MIX_PATTERN = re.compile(r"(?P<name>[^:*]+?)\s*(?::(?P<passages>[^*]+))?(?:\*\s*(?P<factor>.*))?")
_MAX_REPEAT_FACTOR = 1000

LanguagePair = tuple[str, str]
"""A source language and a target language."""


class SentencePair(NamedTuple):
    """`origin` takes the place of the verse reference in the pair's line of `.refs`."""

    source_language: str
    target_language: str
    source_text: str
    target_text: str
    origin: str


@dataclass(frozen=True, kw_only=True)
class MixComponent:
    """One value of `--mix`: a synthetic set, or passages of another collection."""

    name: str
    passages: str
    repeat_factor: float | None
    """None for `*auto`, which repeats the pairs to the shard's own number of training lines."""

    @classmethod
    def parse(cls, snapshot: Snapshot, target: str, text: str) -> Self:
        """Parse `NAME[:PASSAGES][*FACTOR]`. Raise `InputError` if NAME is unknown or stale."""
        match = _MIX_PATTERN.fullmatch(text.strip())
        factor = ((match and match["factor"]) or "1").strip()
        is_number = re.fullmatch(r"\d*\.?\d+", factor) and 0 < float(factor) <= _MAX_REPEAT_FACTOR
        if not match or not (is_number or factor == "auto"):
            raise InputError(
                f"Cannot read the mix {text!r}. Write NAME, NAME*3, NAME*auto or NAME:PASSAGES*3, "
                f"with at most {_MAX_REPEAT_FACTOR} repeats."
            )
        component = cls(
            name=match["name"],
            passages=match["passages"] or "all",
            repeat_factor=float(factor) if is_number else None,
        )
        collections = {edition.collection for edition in snapshot.editions.values()}
        valid_names = [
            *snapshot.entries[Kind.PAIRS],
            *collections - {snapshot.get_edition(target).collection},
        ]
        if component.name not in valid_names:
            raise build_unknown_error(
                "synthetic set or other collection", component.name, valid_names
            )
        entry = component.get_entry(snapshot)
        if entry and (changed_inputs := snapshot.list_changed_inputs(entry)):
            raise InputError(
                f"{component.name} is stale, since {', '.join(changed_inputs)} changed. "
                "Make it again."
            )
        if entry and match["passages"]:
            raise InputError(f"{component.name} is a synthetic set, and has no passages to choose.")
        return component

    def get_entry(self, snapshot: Snapshot) -> Entry | None:
        """Return the synthetic set's entry, or None if the component is a collection."""
        return snapshot.entries[Kind.PAIRS].get(self.name)

    def get_inputs(self, snapshot: Snapshot) -> dict[str, str | None]:
        """Return the file of each catalog entry that the component reads, by entry id."""
        entry = self.get_entry(snapshot)
        return (
            {entry.id: entry.file}
            if entry
            else snapshot.get_input_files(self._list_editions(snapshot))
        )

    def _list_editions(self, snapshot: Snapshot) -> list[str]:
        return [
            name for name, edition in snapshot.editions.items() if edition.collection == self.name
        ]

    def read_spans(self, snapshot: Snapshot, edition: str) -> Spans:
        """Return the verses of `edition`'s collection that the component's pairs come from."""
        if not (entry := self.get_entry(snapshot)):
            if edition not in self._list_editions(snapshot):
                return NO_SPANS
            spans = snapshot.read_spans(edition)
            passages = snapshot.parse_passages(edition, self.passages, native_files=False)
            return spans.filter_rows(spans.mask_passages(passages))
        if not _is_derived_from_collection(snapshot, entry, edition):
            return NO_SPANS
        table = snapshot.read_table(entry, ["key", "last_key"])
        return Spans.merge_ranges(table["key"].to_numpy(), table["last_key"].to_numpy())

    def iterate_pairs(
        self, snapshot: Snapshot, target: str, directions: set[LanguagePair], train_spans: Spans
    ) -> Iterator[SentencePair]:
        """Yield the pairs in `directions`.

        A synthetic pair that was derived from a verse of `target`'s collection is omitted unless
        the verse is in `train_spans`, so that no validation or test verse leaks into training.
        """
        if entry := self.get_entry(snapshot):
            yield from _iterate_synthetic_pairs(snapshot, entry, target, directions, train_spans)
            return
        editions = {
            snapshot.get_edition(name).language: name for name in self._list_editions(snapshot)
        }
        for source_language, target_language in sorted(directions):
            if source_language in editions and target_language in editions:
                spans = self.read_spans(snapshot, editions[target_language])
                source_verses, target_verses = pair_verses(
                    snapshot.read_verses(editions[source_language], filter_spans=spans),
                    snapshot.read_verses(editions[target_language], filter_spans=spans),
                )
                for ref, source_text, target_text in zip(
                    target_verses.refs, source_verses.texts, target_verses.texts, strict=True
                ):
                    yield SentencePair(
                        source_language,
                        target_language,
                        source_text,
                        target_text,
                        f"{self.name}: {ref}",
                    )


def _iterate_synthetic_pairs(
    snapshot: Snapshot, entry: Entry, target: str, directions: set[LanguagePair], train_spans: Spans
) -> Iterator[SentencePair]:
    table = snapshot.read_table(entry)
    if _is_derived_from_collection(snapshot, entry, target):
        table = table.filter(
            Spans(np.asarray(table["key"]), np.asarray(table["last_key"])).mask_contained(
                train_spans
            )
        )
    for row in table.to_pylist():
        origin = f"{entry.name}: {row['ref']}" if row["ref"] else entry.name
        # A stored pair is used in both directions.
        for input_side, output_side in [("source", "target"), ("target", "source")]:
            pair = SentencePair(
                source_language=row[f"{input_side}_language"],
                target_language=row[f"{output_side}_language"],
                source_text=row[f"{input_side}_text"],
                target_text=row[f"{output_side}_text"],
                origin=origin,
            )
            if (pair.source_language, pair.target_language) in directions:
                yield pair


def _is_derived_from_collection(snapshot: Snapshot, entry: Entry, edition: str) -> bool:
    """Tell whether the synthetic set `entry` was made from an edition of `edition`'s collection."""
    return ResourceAttributes.from_json(
        entry.attributes
    ).edition in snapshot.list_parallel_editions(edition)


def parse_mix_name(text: str) -> str:
    """Return the name in a `--mix` value, without its passages and repeat factor."""
    return re.split(r"[:*]", text)[0].strip()


def list_synthetic_sets(snapshot: Snapshot, components: Sequence[MixComponent]) -> list[Entry]:
    return [entry for component in components if (entry := component.get_entry(snapshot))]


def find_replaced_pairs(
    snapshot: Snapshot, components: Sequence[MixComponent], target: str
) -> set[tuple[str, str]]:
    """Return the reference and source language of each pair that synthetic pairs replace."""
    return {
        (row["ref"], row["source_language"])
        for entry in list_synthetic_sets(snapshot, components)
        if (attributes := ResourceAttributes.from_json(entry.attributes)).replaces
        and attributes.edition == target
        for row in snapshot.read_table(entry, ["ref", "source_language"]).to_pylist()
    }


def check_mix_leakage(
    snapshot: Snapshot, components: Sequence[MixComponent], target: str, test_spans: Spans
) -> None:
    """Raise `InputError` if a synthetic set was induced from `test_spans` of `target`."""
    check_no_induction_overlap(list_synthetic_sets(snapshot, components), target, test_spans)
