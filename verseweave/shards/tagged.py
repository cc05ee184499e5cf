"""Shard lines with their names replaced by tags, and the dictionary that restores each line's."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from verseweave.names.masking import NAME_TAG_FORMAT, MaskedVerse

RowRange = tuple[int, int]
"""The start and the exclusive end of some rows of `TaggedLines.verses`."""


@dataclass(kw_only=True)
class TaggedLines:
    verses: Sequence[MaskedVerse]
    """The verses of all the editions, concatenated in the shard's order of editions."""
    name_keys: Sequence[str]
    """Each name's key in the lexicon, by name id."""
    default_forms: Sequence[Sequence[str]]
    """[edition index][name id]: the form that is restored after decoding."""
    _json_cache: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._cumulative_counts = np.cumsum([0, *(bool(verse.names) for verse in self.verses)])

    def has_names(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Tell for each row range whether any of its verses has a name."""
        return self._cumulative_counts[ends] > self._cumulative_counts[starts]

    def build_line(
        self, source_rows: RowRange, target_rows: RowRange, target_index: int, is_test: bool
    ) -> tuple[str, str, str]:
        """Return the lines of `.src`, `.tgt` and `.names` for one pair.

        A test line's target is the reference, so it is not tagged, and its dictionary has the forms
        that a run would restore rather than those of the reference.
        """
        source, target = self._join_verses(source_rows), self._join_verses(target_rows)
        name_ids, entries = source.tag_order, []
        for tag_index, name_id in enumerate(name_ids):
            source_form = source.get_form(name_id) or ""
            target_form = (
                (not is_test and target.get_form(name_id))
                or self.default_forms[target_index][name_id]
                or source_form
            )
            entries.append(
                f'"{NAME_TAG_FORMAT.format(tag_index)}": {{'
                f'"name": {self._encode_json(self.name_keys[name_id])}, '
                f'"source": {self._encode_json(source_form)}, '
                f'"target": {self._encode_json(target_form)}}}'
            )
        target_text = target.format_tagged_text(() if is_test else name_ids, exact=True)
        return (
            f"{source.format_tagged_text(name_ids)}\n",
            f"{target_text}\n",
            f"{{{', '.join(entries)}}}\n",
        )

    def _join_verses(self, rows: RowRange) -> MaskedVerse:
        start, end = rows
        return (
            self.verses[start]
            if end == start + 1
            else MaskedVerse.concatenate(self.verses[start:end])
        )

    def _encode_json(self, text: str) -> str:
        if text not in self._json_cache:
            self._json_cache[text] = json.dumps(text, ensure_ascii=False)
        return self._json_cache[text]
