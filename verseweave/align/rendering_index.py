"""The rendering index: one source's links to many targets, sorted by the source's term.

With it, `renderings` reads a few row groups of a few files instead of every pair's file. It is
only a cache: a pair that it lacks is read from the pair's file.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from verseweave.catalog import checkpoints
from verseweave.catalog.manifest import Entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.relations import FILE_COLUMNS, Kind
from verseweave.schemas.renderings import TERM_PATTERN

MIN_PAIRS = 4
"""With fewer unindexed pairs than this, a query is as fast without a new index file."""
MAX_LINKS = 8_000_000
"""The links of one index file, which is sorted in memory."""
_ROW_GROUP_SIZE = 16_384


def plan_index(
    snapshot: Snapshot, source: str, pairs: Iterable[Entry]
) -> tuple[list[list[Entry]], list[Entry]]:
    """Return the pairs of each index file to write, and the index entries to drop.

    `pairs` are all the up-to-date alignments from `source`, including those not yet committed.
    """
    pairs_by_file = {pair.file: pair for pair in pairs}
    old_entries = [
        entry
        for entry in snapshot.entries[Kind.RENDERING_INDEX].values()
        if entry.name.partition(",")[0] == source
    ]
    valid_entries = [
        entry for entry in old_entries if pairs_by_file.keys() >= set(entry.attributes["pairs"])
    ]

    def list_unindexed(entries: Sequence[Entry]) -> list[Entry]:
        indexed_files = {file for entry in entries for file in entry.attributes["pairs"]}
        return [pair for file, pair in pairs_by_file.items() if file not in indexed_files]

    batches: list[list[Entry]] = []
    if len(list_unindexed(valid_entries)) >= MIN_PAIRS:
        # Small files are merged, so that aligning one target at a time does not leave many.
        valid_entries = [entry for entry in valid_entries if entry.row_count > MAX_LINKS // 2]
        link_count = 0
        for pair in sorted(list_unindexed(valid_entries), key=lambda pair: pair.name):
            link_count += pair.row_count
            if not batches or link_count > MAX_LINKS:
                batches.append([])
                link_count = pair.row_count
            batches[-1].append(pair)
    return batches, [entry for entry in old_entries if entry not in valid_entries]


def prepare_index(root: Path, source: str, pairs: Sequence[Entry]) -> Entry:
    """Write the index file of `pairs` as a checkpoint, unless an interrupted command did."""
    pair_files = [pair.file for pair in pairs]
    signature = checkpoints.compute_signature(Kind.RENDERING_INDEX, pair_files)
    if entry := checkpoints.load_checkpoint(root, signature):
        return entry
    inputs = {pair.id: pair.file for pair in pairs}
    for pair in pairs:
        inputs |= pair.inputs
    entry = Entry(
        Kind.RENDERING_INDEX,
        f"{source}, {signature[:12]}",
        attributes={"pairs": pair_files, "signature": signature},
        inputs=inputs,
    )
    table = _build_index_table(root, pairs)
    return checkpoints.save_checkpoint(root, entry, table, _ROW_GROUP_SIZE)


def _build_index_table(root: Path, pairs: Sequence[Entry]) -> pa.Table:
    """Return the word links of `pairs` by term. Strings are dictionary-encoded to save memory."""
    names = [name for name in FILE_COLUMNS[Kind.RENDERING_INDEX] if name != "term"]
    table = pa.concat_tables(
        checkpoints.read_encoded_columns(root, pair, ["source_word", *names]).drop_null()
        for pair in pairs
    ).unify_dictionaries()
    source_words = table["source_word"].combine_chunks()
    # `fold_phrase` in catalog/sql/alignment.sql folds the final sigma too.
    folded_words = pc.replace_substring(source_words.dictionary, "ς", "σ")
    matches = pc.extract_regex(folded_words, f"(?P<term>{TERM_PATTERN})")
    word_terms = pc.struct_field(matches, "term").fill_null("")
    terms = word_terms.unique().sort()
    term_ids = pc.index_in(word_terms, terms).to_numpy().astype(np.min_scalar_type(len(terms)))
    term_ids = term_ids[source_words.indices.to_numpy()]
    order = np.argsort(term_ids, kind="stable")
    columns = {"term": pa.DictionaryArray.from_arrays(term_ids[order].astype(np.int32), terms)}
    for name in names:
        columns[name] = table[name].combine_chunks().take(order)
        table = table.drop_columns(name)
    return pa.table(columns)
