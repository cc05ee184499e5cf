"""Time a format against its limit: twice its bare parser, plus the same verses as TSV."""

import tempfile
from collections.abc import Callable
from pathlib import Path

from harness import time_call

from verseweave import Corpus

HEADER = ["Format", "Bare parser", "As TSV", "Limit", "Ingest", "Tenfold input, times"]


def measure_min_cpu_seconds(function: Callable[[], object], run_count: int = 3) -> float:
    return min(time_call(function).cpu for _ in range(run_count))


def measure_ingest_seconds(path: Path, verse_count: int, **options: str) -> float:
    """Return the CPU time to ingest `path` into a new catalog, and check `verse_count`."""
    results = []
    with tempfile.TemporaryDirectory() as catalog_directory:
        timing = time_call(
            lambda: results.extend(Corpus(catalog_directory).ingest(path, **options))
        )
    if results[0].verses < 0.99 * verse_count:
        raise SystemExit(f"{path}: {results}")
    return timing.cpu


def compare_with_parser(
    paths: tuple[Path, Path, Path],
    parse: Callable[[Path], object] | None,
    verse_count: int,
    run_count: int,
    **options: str,
) -> list[str]:
    """Return a table row. `paths` are the input, the same verses as TSV, and a tenfold input.

    The three timings are interleaved, so that other load on the machine affects them equally.
    """
    path, tsv_path, tenfold_path = paths
    tsv_options = {name: value for name, value in options.items() if name != "format"}
    timings = [
        (
            time_call(lambda: parse(path)).cpu if parse else 0.0,
            measure_ingest_seconds(tsv_path, verse_count, **tsv_options),
            measure_ingest_seconds(path, verse_count, **options),
        )
        for _ in range(run_count)
    ]
    parser_seconds, tsv_seconds, ingest_seconds = map(min, zip(*timings, strict=True))
    scaling_ratio = measure_ingest_seconds(tenfold_path, verse_count, **options) / ingest_seconds
    cells = [
        f"{duration:.3f}"
        for duration in (
            parser_seconds,
            tsv_seconds,
            2 * parser_seconds + tsv_seconds,
            ingest_seconds,
        )
    ]
    if not parse:
        cells[0] = cells[2] = ""
    return [*cells, f"{scaling_ratio:.1f}"]
