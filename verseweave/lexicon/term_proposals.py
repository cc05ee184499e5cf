"""Proposed renderings for the major Biblical terms, from an edition's checked verses."""

from collections.abc import Collection

import numpy as np

from verseweave.catalog.decisions import REJECTED, read_decisions
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.term_lists import MAJOR_LIST, load_standard_terms, split_term_key
from verseweave.names.term_words import MIN_RELIABLE_PRECISION, WordIndex
from verseweave.schemas.relations import HUMAN, POST_EDITED, Kind
from verseweave.text.tokenise import fold_case

_MAX_RENDERINGS = 4


def propose_renderings(
    snapshot: Snapshot, edition: str, decided_ids: Collection[str]
) -> dict[str, list[str]]:
    """Map the ids of the terms, except names and `decided_ids`, to renderings, best first."""
    table = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition), ["key", "origin"])
    checked_keys = [
        row["key"] for row in table.to_pylist() if row["origin"] in (HUMAN, POST_EDITED)
    ]
    verses = snapshot.read_verses(edition)
    index = WordIndex(verses.filter_rows(np.isin(verses.keys, checked_keys)))
    rejected_forms = {
        (split_term_key(decision.name)[1], fold_case(decision.form))
        for decision in read_decisions(snapshot, [edition])
        if decision.status == REJECTED
    }
    proposals = {}
    for term in load_standard_terms(MAJOR_LIST).values():
        if term.is_name or term.id in decided_ids:
            continue
        words = index.find_term_words(
            index.find_rows(term.compute_verse_keys()),
            split_term_key(term.key)[0],
            min_precision=MIN_RELIABLE_PRECISION,
        )
        if renderings := [word for word in words if (term.id, word) not in rejected_forms]:
            proposals[term.id] = renderings[:_MAX_RENDERINGS]
    return proposals
