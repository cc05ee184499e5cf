"""Time the ranking methods beside eflomal."""

import shutil
import tempfile
from pathlib import Path

from aligner import add_eflomal_option, find_eflomal, load_luke_pairs, run_eflomal
from harness import CORPUS, Cost, create_parser, print_table, time_command

from verseweave import Corpus

SEED = "LUK"

TIMED_TARGET = "usp-cc"
# The closest source, and three from other families.
EFLOMAL_SOURCES = ("acu-cc", "isl-ab", "zul-cc", "quc-ccsil")


def compare_speed(data_directory: Path, catalog: Path, eflomal: str) -> None:
    def time_ranking(method: str, seed: str) -> Cost:
        with tempfile.TemporaryDirectory() as directory:
            catalog_copy = shutil.copytree(catalog, Path(directory, "copy"))  # Rankings are reused.
            options = "--seed", seed, "--method", method, "--catalog", catalog_copy
            return time_command(CORPUS, "rank", TIMED_TARGET, *options)

    time_ranking("famd", f"{SEED} 1:1-9")  # Compiles the kernels.
    pair_costs = [
        run_eflomal(eflomal, *load_luke_pairs(data_directory, source, TIMED_TARGET))[0]
        for source in EFLOMAL_SOURCES
    ]
    eflomal_cost = Cost(sum(cost.wall for cost in pair_costs), sum(cost.cpu for cost in pair_costs))
    costs = {f"eflomal, {len(pair_costs)} pairs": eflomal_cost}
    costs |= {
        f"`{method}`": time_ranking(method, SEED) for method in ("auto", "famo", "famd", "famp")
    }
    rows = [
        [
            label,
            f"{cost.wall:.1f} ({cost.wall / eflomal_cost.wall:.0%})",
            f"{cost.cpu:.1f} ({cost.cpu / eflomal_cost.cpu:.0%})",
        ]
        for label, cost in costs.items()
    ]
    print_table(["Job", "Seconds", "CPU seconds"], rows)


def main() -> None:
    parser = create_parser(__doc__)
    add_eflomal_option(parser)
    options = parser.parse_args()
    eflomal = find_eflomal(options.eflomal)
    with tempfile.TemporaryDirectory() as directory:
        corpus = Corpus(Path(directory, "catalog"))
        corpus.ingest(options.data / "bibles")
        corpus.import_languages(options.data / "editions.tsv")
        compare_speed(options.data, corpus.root, eflomal)


if __name__ == "__main__":
    main()
