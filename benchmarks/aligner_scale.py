"""The parts of `aligner.py` that need a large catalog: one edition against many New Testaments."""

import shutil
import statistics
from collections.abc import Sequence
from pathlib import Path

import duckdb
from harness import CORPUS, print_table, time_call, time_command

from verseweave import Corpus
from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.schemas.verses import pair_verses
from verseweave.text.tokenise import Tokeniser

SOURCE = "eng-web"
PHRASES = ("grace", "kingdom of God")
_MIN_VERSES = 7000


def select_targets(catalog: Path, target_count: int) -> list[str]:
    """Return New Testaments that are evenly spaced by name, sorted by the size of their text."""
    query = (
        "select edition, sum(strlen(text)) as size from verses "
        "where key between 40000000 and 66999999 and edition != ? "
        "group by all having count(*) >= ? order by edition"
    )
    rows = Corpus(catalog).sql(query, [SOURCE, _MIN_VERSES]).to_pylist()
    target_count = min(target_count, len(rows))
    rows = [rows[index * len(rows) // target_count] for index in range(target_count)]
    return [row["edition"] for row in sorted(rows, key=lambda row: row["size"])]


def tokenise_pair(catalog: Path, target: str) -> list[list[list[str]]]:
    snapshot = Snapshot.open(catalog)
    return [
        list(map(Tokeniser.from_texts(verses.texts).split_lowercase, verses.texts))
        for verses in pair_verses(snapshot.read_verses(SOURCE), read_seed(snapshot, target, "NT"))
    ]


def link_catalog(catalog: Path, copy_directory: Path) -> Path:
    """Copy a catalog's manifest, and link its immutable files."""
    (copy_directory / "data").mkdir(parents=True)
    for path in (catalog / "data").iterdir():
        (copy_directory / "data" / path.name).symlink_to(path.resolve())
    shutil.copy(catalog / "manifest.sqlite", copy_directory)
    return copy_directory


def measure_alignment(catalog: Path, targets: Sequence[str]) -> None:
    cost = time_command(CORPUS, "align", SOURCE, *targets, "--seed", "NT", "--catalog", catalog)
    print_table(
        ["Aligning", "CPU seconds", "Peak megabytes"],
        [[f"verseweave, {len(targets)} targets", f"{cost.cpu:.0f}", f"{cost.megabytes:.0f}"]],
    )


def measure_renderings(catalogs: dict[str, Path]) -> None:
    """Print the median CPU seconds of three queries through each interface."""

    def time_client(catalog: Path, query: str) -> None:
        with duckdb.connect(catalog / "catalog.duckdb", read_only=True) as client:
            client.sql(query).fetchall()

    def time_interfaces(catalog: Path, query: str) -> list[float]:
        return [
            time_command(CORPUS, "sql", query, "--catalog", catalog).cpu,
            time_call(lambda: Corpus(catalog).sql(query)).cpu,
            time_call(lambda: time_client(catalog, query)).cpu,
        ]

    rows = []
    for phrase in PHRASES:
        query = f"from renderings('{SOURCE}', '{phrase}') where relative_frequency > 0.2"
        for label, catalog in catalogs.items():
            samples = zip(*(time_interfaces(catalog, query) for _ in range(3)), strict=True)
            rows.append([phrase, label, *(f"{statistics.median(times):.2f}" for times in samples)])
    print_table(["Phrase", "Aligned editions", "`corpus sql`", "Python", "DuckDB client"], rows)
