"""Audits a catalog's editions, stores the findings, and applies the safe repairs."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pyarrow as pa

from verseweave.audit.damage import find_damaged_verses
from verseweave.audit.misalignment import MISALIGNMENT_KINDS, Finding, find_misaligned_verses
from verseweave.audit.offset_scores import VerseOffsetScorer
from verseweave.audit.reference_editions import EditionText, ReferenceEditions, TypicalLengthLookup
from verseweave.catalog.change import Change
from verseweave.catalog.edits import put_repaired_table
from verseweave.catalog.files import extract_spans
from verseweave.catalog.snapshot import Snapshot
from verseweave.progress import Progress
from verseweave.schemas.arrow import build_arrow_table
from verseweave.schemas.records import Defect
from verseweave.schemas.refs import CHAPTER, compute_stable_hash
from verseweave.schemas.relations import Kind
from verseweave.schemas.verses import Spans
from verseweave.workers import Workers, map_parallel

# Above these verse counts, word scoring would take longer than writing the run's shard.
_MAX_WORD_SCORED_SEED_VERSES, _MAX_WORD_SCORED_SOURCE_VERSES = 12_000, 40_000
# More editions do not improve the consensus, and each is held in memory.
MAX_REFERENCE_EDITIONS = 160
_DEFECT_COLUMNS = ("edition", "kind", "ref", "last_ref", "verses", "shift", "repair", "detail")


def read_edition_text(snapshot: Snapshot, edition: str, near: Spans | None = None) -> EditionText:
    """Read an edition's human-written verses, or only those that overlap `near`."""
    table = snapshot.read_human_rows(edition, ["text"], near)
    return EditionText(edition, extract_spans(table), table["text"].combine_chunks())


def select_reference_editions(snapshot: Snapshot, edition: str) -> list[str]:
    """List the collection of `edition`, or a sample by hash that new editions barely change."""
    names = snapshot.list_parallel_editions(edition)
    sampled_names = set(sorted(names, key=compute_stable_hash)[:MAX_REFERENCE_EDITIONS])
    return [name for name in names if name in sampled_names]


def audit_editions(
    snapshot: Snapshot,
    editions: Sequence[str],
    typical_lengths: TypicalLengthLookup | None,
    workers: Workers,
    progress: Progress,
) -> dict[str, list[Finding]]:
    """Return the findings of each of `editions`, which are in one collection, sorted by key."""
    names = select_reference_editions(snapshot, editions[0])
    with progress.working("Reading editions"):
        texts = list(map_parallel(lambda name: read_edition_text(snapshot, name), names, workers))
        scorer = VerseOffsetScorer(ReferenceEditions(texts, typical_lengths))

    def audit_edition(edition: str) -> list[Finding]:
        text = (
            texts[names.index(edition)]
            if edition in names
            else read_edition_text(snapshot, edition)
        )
        findings = (
            [*find_misaligned_verses(scorer, text), *find_damaged_verses(text)]
            if len(text.spans)
            else []
        )
        return sorted(findings, key=lambda finding: finding.key)

    results = progress.track(
        map_parallel(audit_edition, editions, workers), "Auditing", len(editions)
    )
    return dict(zip(editions, list(results), strict=True))


def find_misaligned_spans(
    snapshot: Snapshot,
    seed: EditionText,
    sources: Sequence[str],
    near: Spans | None,
    typical_lengths: TypicalLengthLookup | None,
    workers: Workers,
) -> dict[str, Spans]:
    """Return, by edition, the misaligned verses of `seed` and of `sources` within `near`.

    The sources are the only reference editions, so the target's text outside the seed cannot leak.
    """
    texts = list(
        map_parallel(lambda name: read_edition_text(snapshot, name, near), sources, workers)
    )
    scorer = VerseOffsetScorer(ReferenceEditions(texts, typical_lengths))
    use_source_words = sum(len(text.spans) for text in texts) <= _MAX_WORD_SCORED_SOURCE_VERSES

    def find_edition_spans(text: EditionText) -> Spans:
        use_words = (
            len(seed.spans) <= _MAX_WORD_SCORED_SEED_VERSES if text is seed else use_source_words
        )
        findings = [
            finding
            for finding in find_misaligned_verses(scorer, text, use_words)
            if finding.kind in MISALIGNMENT_KINDS
        ]
        keys, last_keys = _stack_key_ranges(findings)
        # Widen each run by its offset: the verses beside it have the displaced text, or lack
        # theirs.
        margins = np.array([abs(finding.offset or 0) for finding in findings], np.int64)
        return Spans.filter_rows(
            text.spans,
            text.spans.mask_overlapping(Spans.merge_ranges(keys - margins, last_keys + margins)),
        )

    non_empty_texts = [text for text in (seed, *texts) if len(text.spans)]
    results = zip(
        non_empty_texts, map_parallel(find_edition_spans, non_empty_texts, workers), strict=True
    )
    return {text.edition: spans for text, spans in results if spans}


def _stack_key_ranges(findings: Sequence[Finding]) -> np.ndarray:
    """Return [2, finding]: the first and last keys."""
    return (
        np.array([(finding.key, finding.last_key) for finding in findings], np.int64)
        .reshape(-1, 2)
        .T
    )


def convert_to_defects(
    snapshot: Snapshot, edition: str, findings: Sequence[Finding]
) -> Iterator[Defect]:
    """Convert findings to public `Defect` records, with references instead of keys."""
    keys = _stack_key_ranges(findings).T.ravel()
    refs = snapshot.resolve_refs(Spans(keys, keys), snapshot.list_parallel_editions(edition))
    for finding, ref, last_ref in zip(findings, refs[::2], refs[1::2], strict=True):
        repair = (
            "none" if finding.repaired_text is None and finding.bridge_last_key is None else "safe"
        )
        yield Defect(
            edition=edition,
            kind=finding.kind,
            ref=ref,
            last_ref=last_ref,
            verses=finding.verse_count,
            shift=finding.offset,
            repair=repair,
            detail=finding.detail,
        )


def store_findings(
    snapshot: Snapshot,
    change: Change,
    edition: str,
    findings: Sequence[Finding],
    defects: Sequence[Defect],
) -> None:
    columns: dict[str, object] = {
        column: [getattr(defect, column) for defect in defects] for column in _DEFECT_COLUMNS
    }
    columns["key"], columns["last_key"] = _stack_key_ranges(findings)
    table = build_arrow_table(Kind.FINDINGS, len(findings), columns)
    # Recording the reference editions as inputs would make the manifest quadratic in size.
    inputs = snapshot.get_input_files([edition])
    change.put_entry(change.prepare_entry(Kind.FINDINGS, edition, table, {}, inputs))


def apply_repairs(
    snapshot: Snapshot, change: Change, edition: str, findings: Sequence[Finding]
) -> list[Finding]:
    """Apply the safe repairs, and return the repaired findings. No row is added or removed."""
    findings = [finding for finding in findings if finding.repaired_text or finding.bridge_last_key]
    if not findings:
        return []
    table = snapshot.read_table(snapshot.get_entry(Kind.EDITION, edition))
    # The audit ignores machine-drafted verses, so skip a bridge that would overlap one.
    keys = extract_spans(table).keys
    findings = [
        finding
        for finding in findings
        if np.ptp(
            np.searchsorted(keys, [finding.key, finding.bridge_last_key or finding.key], "right")
        )
        == 0
    ]
    bridge_last_keys = {
        finding.key: finding.bridge_last_key for finding in findings if finding.bridge_last_key
    }
    table = _replace_column_values(
        table,
        "text",
        {finding.key: finding.repaired_text for finding in findings if finding.repaired_text},
    )
    table = _replace_column_values(table, "last_key", bridge_last_keys)
    table = _replace_column_values(
        table, "last_verse", {key: last_key % CHAPTER for key, last_key in bridge_last_keys.items()}
    )
    if findings:
        put_repaired_table(snapshot, change, edition, table)
    return findings


def _replace_column_values(
    table: pa.Table, column: str, values_by_key: Mapping[int, object]
) -> pa.Table:
    rows = zip(table["key"].to_pylist(), table[column].to_pylist(), strict=True)
    values = pa.array(
        [values_by_key.get(key, old_value) for key, old_value in rows], table[column].type
    )
    return table.set_column(table.column_names.index(column), column, values)
