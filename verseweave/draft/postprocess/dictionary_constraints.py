"""Enforces dictionary entries on a decoded verse."""

import numpy as np

from verseweave.draft.decoding.verse_context import VerseContext
from verseweave.draft.postprocess.name_constraints import OutputUnit, insert_unit

MIN_REQUIRED_CONFIDENCE = 0.9
_INSERTED_CONFIDENCE = 0.3


def apply_dictionary_constraints(
    context: VerseContext, slots: np.ndarray, units: list[OutputUnit]
) -> list[OutputUnit]:
    """Insert each required entry that `slots` has no form of, and split multi-word headwords."""
    mentions, slot_to_mention, _ = context.entry_slots
    if not mentions:
        return units
    units, layout = list(units), context.layout
    for index, mention in enumerate(mentions):
        if mention.confidence >= MIN_REQUIRED_CONFIDENCE and index not in slot_to_mention[slots]:
            text = " ".join(unit.text for unit in units)
            if any(f" {headword} " in f" {text} " for headword in mention.headwords):
                continue
            weights = mention.position_weights * layout.weights[layout.source_indices]
            unit = OutputUnit(
                text=mention.headwords[0],
                origin="dictionary",
                relative_position=float(np.average(layout.relative_positions, weights=weights)),
                confidence=_INSERTED_CONFIDENCE,
                alternatives=mention.headwords[1:],
            )
            insert_unit(units, unit)
    return [
        unit._replace(text=word)
        for unit in units
        for word in (unit.text.split() if unit.origin in ("dictionary", "built") else [unit.text])
    ]
