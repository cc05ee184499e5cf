"""Conversion between a trained drafter and the table in which the catalog caches it.

Row 0 of the table is a JSON document. Each later row is an array in NumPy's `.npy` format, which
the document refers to by row index. A table is only read by the code that wrote it (see
`fingerprint`), so this schema can change without a migration.
"""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from verseweave.draft.decoding_cache import DecodingCache
from verseweave.draft.model.entities import Entity
from verseweave.draft.model.source_alignment import Links, SourceAlignment
from verseweave.draft.model.state import SeedModelState
from verseweave.draft.model.transduction import Cognate
from verseweave.draft.model.word_classes import WordClasses
from verseweave.draft.nn.scorer import Scorer
from verseweave.draft.postprocess.confidence import Calibration
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans
from verseweave.text.tokenise import Tokeniser


@dataclass(frozen=True, kw_only=True)
class TrainedDrafter:
    """The drafter of one `VersePartition`, with the inputs that a redraft can reuse."""

    state: SeedModelState
    scorer: Scorer
    calibration: Calibration
    sources: list[str]
    spans: Spans
    """The verses of the partition that at least one source has."""
    entity_ids_by_verse: list[list[int]]
    """For each of `spans`, the indices in `state.entities` of the entities known to occur in it."""
    misaligned_spans: Mapping[str, Spans]
    """The misaligned verses of each edition, which were excluded from training."""
    decision_count: int
    """The number of lexicon decisions that were used."""
    decoding_cache: DecodingCache | None = None
    """Only the run of `corpus sync` has one."""


def serialise_drafter(drafter: TrainedDrafter) -> pa.Table:
    rows = [b""]

    def append_array(array: np.ndarray) -> int:
        np.save(buffer := io.BytesIO(), array, allow_pickle=False)
        rows.append(buffer.getvalue())
        return len(rows) - 1

    document = {
        "state": _encode_state(drafter.state),
        "scorer": drafter.scorer.to_arrays(),
        "calibration": list(drafter.calibration),
        "sources": drafter.sources,
        "spans": _stack_keys(drafter.spans),
        "entity_ids_by_verse": drafter.entity_ids_by_verse,
        "misaligned": {
            name: _stack_keys(spans) for name, spans in drafter.misaligned_spans.items()
        },
        "decision_count": drafter.decision_count,
        "decoding_cache": drafter.decoding_cache and drafter.decoding_cache.to_json(),
    }
    rows[0] = json.dumps(document, default=append_array, ensure_ascii=False).encode()
    return build_arrow_table(Kind.DRAFTER, len(rows), {"data": rows})


def deserialise_drafter(table: pa.Table) -> TrainedDrafter:
    rows = table["data"].to_pylist()
    document = json.loads(rows[0])
    arrays = {index: np.load(io.BytesIO(row)) for index, row in enumerate(rows) if index}
    return TrainedDrafter(
        state=_decode_state(document["state"], arrays),
        scorer=Scorer.from_arrays({key: arrays[row] for key, row in document["scorer"].items()}),
        calibration=Calibration._make(document["calibration"]),
        sources=document["sources"],
        spans=Spans(*arrays[document["spans"]]),
        entity_ids_by_verse=document["entity_ids_by_verse"],
        misaligned_spans={
            name: Spans(*arrays[row]) for name, row in document["misaligned"].items()
        },
        decision_count=document["decision_count"],
        decoding_cache=document["decoding_cache"]
        and DecodingCache.from_json(document["decoding_cache"]),
    )


def _encode_state(state: SeedModelState) -> dict[str, Any]:
    return {
        "seed": state.seed,
        "initial_capital_levels": state.initial_capital_levels,
        "entity_ids_by_verse": state.entity_ids_by_verse,
        "entities": [
            {
                "source_forms": entity.source_forms,
                "seed_forms": entity.seed_forms,
                "approved_forms": entity.approved_forms,
                "rejected_forms": entity.rejected_forms,
                "proposed_form": entity.proposed_form,
                "is_term": entity.is_term,
                "renderings": entity.renderings,
                "substitutions": entity.substitutions,
            }
            for entity in state.entities
        ],
        "target_tokeniser": _encode_tokeniser(state.target_tokeniser),
        "source_tokenisers": list(map(_encode_tokeniser, state.source_tokenisers)),
        "source_indices": state.source_indices,
        "source_weights": state.source_weights,
        "alignments": [
            {
                "verses": list(map(" ".join, alignment.verses)),
                "links": list(alignment.links),
                "jump_weights": alignment.jump_weights,
                "cognates": alignment.cognates,
                "cognate_ratio": alignment.cognate_ratio,
            }
            for alignment in state.alignments
        ],
        "frequent_words": state.word_classes.frequent_words,
        "suffixes": state.word_classes.suffixes,
        "prefixes": state.word_classes.prefixes,
        "word_clusters": state.word_classes.clusters,
        "synonyms": state.synonyms,
        "glosses": state.glosses,
        "gloss_associations": state.gloss_associations,
        "fallback_index": state.fallback_index,
    }


def _decode_state(document: Mapping[str, Any], arrays: Mapping[int, np.ndarray]) -> SeedModelState:
    return SeedModelState(
        seed=document["seed"],
        initial_capital_levels=document["initial_capital_levels"],
        entity_ids_by_verse=document["entity_ids_by_verse"],
        entities=[
            Entity(
                source_forms=entity["source_forms"],
                seed_forms=entity["seed_forms"],
                approved_forms=entity["approved_forms"],
                rejected_forms=entity["rejected_forms"],
                proposed_form=entity["proposed_form"],
                is_term=entity["is_term"],
                renderings=entity["renderings"],
                substitutions=entity["substitutions"],
            )
            for entity in document["entities"]
        ],
        target_tokeniser=_decode_tokeniser(document["target_tokeniser"]),
        source_tokenisers=list(map(_decode_tokeniser, document["source_tokenisers"])),
        source_indices=document["source_indices"],
        source_weights=arrays[document["source_weights"]],
        alignments=[
            SourceAlignment(
                verses=[text.split(" ") if text else [] for text in alignment["verses"]],
                links=Links._make(arrays[row] for row in alignment["links"]),
                jump_weights=arrays[alignment["jump_weights"]],
                cognates=list(map(Cognate._make, alignment["cognates"])),
                cognate_ratio=alignment["cognate_ratio"],
            )
            for alignment in document["alignments"]
        ],
        word_classes=WordClasses(
            frequent_words=document["frequent_words"],
            suffixes=document["suffixes"],
            prefixes=document["prefixes"],
            clusters=document["word_clusters"],
        ),
        synonyms=document["synonyms"],
        glosses=document["glosses"],
        gloss_associations=document["gloss_associations"],
        fallback_index=document["fallback_index"],
    )


def _encode_tokeniser(tokeniser: Tokeniser) -> list[str]:
    return [tokeniser.leading, tokeniser.trailing]


def _decode_tokeniser(apostrophes: Sequence[str]) -> Tokeniser:
    return Tokeniser(leading=apostrophes[0], trailing=apostrophes[1])


def _stack_keys(spans: Spans) -> np.ndarray:
    return np.array([spans.keys, spans.last_keys])
