"""The baseline for export: a complete shard, as a researcher would script it.

Usage: plain_shard.py OUTPUT_DIRECTORY EDITION.tsv.gz...
"""

import gzip
import random
import sys
from itertools import permutations
from pathlib import Path

output_directory, editions = Path(sys.argv[1]), {}
for path in map(Path, sys.argv[2:]):
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        editions[path.name.split(".")[0]] = dict(line.rstrip("\n").split("\t") for line in lines)

pairs = [
    (source, target, ref)
    for source, target in permutations(editions, 2)
    for ref in editions[source]
    if ref in editions[target]
]
random.Random(0).shuffle(pairs)

output_directory.mkdir()
with (
    (output_directory / "train.src").open("w", encoding="utf-8") as source_file,
    (output_directory / "train.tgt").open("w", encoding="utf-8") as target_file,
    (output_directory / "train.refs").open("w", encoding="utf-8") as refs_file,
):
    for source, target, ref in pairs:
        source_file.write(
            f"__opt_src_{source[:3]} __opt_tgt_{target[:3]} {editions[source][ref]}\n"
        )
        target_file.write(f"{editions[target][ref]}\n")
        refs_file.write(f"{ref}\t{source}\t{target}\n")
