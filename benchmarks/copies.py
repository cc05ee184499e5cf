"""Measure the copy detector's margin on related languages, with eBible's text of Mark."""

import argparse
import csv
from itertools import compress
from pathlib import Path

import numpy as np
from harness import print_table
from scipy import sparse

from verseweave.schemas.refs import parse_ref
from verseweave.schemas.verses import Verses
from verseweave.text.copies import CopyDetector, SeedOverlap, hash_ngrams

BOOK_CODE = "MRK"
MIN_VERSE_COUNT = 300
# Comparing all pairs on the first chapter alone finds those worth comparing on the whole book.
SCREENING_VERSE_COUNT = 45
MIN_SCREENING_OVERLAP = 0.05
LISTED_PAIR_COUNT = 12


def read_editions(ebible_directory: Path) -> dict[str, Verses]:
    refs = (ebible_directory / "metadata/vref.txt").read_text("utf-8").splitlines()
    editions = {}
    for path in sorted(ebible_directory.glob("corpus/*.txt")):
        rows = [
            (ref, text)
            for ref, text in zip(refs, path.read_text("utf-8").split("\n"), strict=False)
            if text not in ("", "<range>") and ref.startswith(BOOK_CODE)
        ]
        if len(rows) >= MIN_VERSE_COUNT:
            keys = np.array([parse_ref(ref)[0] for ref, _ in rows])
            editions[path.stem] = Verses(keys, keys, *zip(*rows, strict=True))
    return editions


def measure_pairs(editions: dict[str, Verses]) -> dict[tuple[str, str], SeedOverlap]:
    hashes = [
        hash_ngrams(verses.filter_rows(np.arange(len(verses)) < SCREENING_VERSE_COUNT))[0]
        for verses in editions.values()
    ]
    columns = np.unique(np.concatenate(hashes), return_inverse=True)[1]
    sizes = np.array(list(map(len, hashes)))
    matrix = sparse.csr_array((np.ones(len(columns)), columns, np.append(0, sizes.cumsum())))
    is_candidate = (matrix @ matrix.T).toarray() >= MIN_SCREENING_OVERLAP * sizes
    np.fill_diagonal(is_candidate, False)
    overlaps = {}
    for target, mask in zip(editions, is_candidate, strict=True):
        if mask.any():
            detector = CopyDetector(editions[target])
            for source in compress(editions, mask):
                overlaps[target, source] = detector.measure_overlap(editions[source])
    return overlaps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ebible_directory", type=Path, help="a clone of davidbaines/ebible_data")
    parser.add_argument("pairs", nargs="*", metavar="TARGET,SOURCE", help="further pairs to list")
    options = parser.parse_args()
    with (options.ebible_directory / "metadata/ebible_status.csv").open(encoding="utf-8") as file:
        languages = {row["translationId"]: row["languageCode"] for row in csv.DictReader(file)}
    editions = read_editions(options.ebible_directory)
    overlaps = measure_pairs(editions)
    pairs = sorted(overlaps, key=lambda pair: -overlaps[pair].ngram_share)
    same_language_pairs = [pair for pair in pairs if languages[pair[0]] == languages[pair[1]]]
    cross_language_pairs = [pair for pair in pairs if languages[pair[0]] != languages[pair[1]]]
    for label, group in ("the same", same_language_pairs), ("different", cross_language_pairs):
        copy_count = sum(overlaps[pair].is_copy for pair in group)
        print(f"{len(editions)} editions: {copy_count} ordered pairs of copies with {label} codes")
    fractions = (
        overlaps[pair].duplicate_share
        for pair in cross_language_pairs
        if not overlaps[pair].is_copy
    )
    print(f"Highest duplicate share of the other pairs with different codes: {max(fractions):.0%}")
    rows = []
    named_pairs = [pair.split(",") for pair in options.pairs]
    for target, source in [*cross_language_pairs[:LISTED_PAIR_COUNT], *named_pairs]:
        overlap = CopyDetector(editions[target]).measure_overlap(editions[source])
        percentages = f"{overlap.ngram_share:.0%}", f"{overlap.duplicate_share:.0%}"
        rows.append([target, source, *percentages, "yes" if overlap.is_copy else "no"])
    print_table(["Target", "Source", "Overlap", "In duplicate verses", "Copy"], rows)


if __name__ == "__main__":
    main()
