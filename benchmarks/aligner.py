"""Measure the word aligner: speed and error rate against eflomal, and one edition against many."""

import argparse
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from aligner_scale import (
    link_catalog,
    measure_alignment,
    measure_renderings,
    select_targets,
    tokenise_pair,
)
from harness import Cost, create_parser, print_table, read_books, time_call, time_command

from verseweave import Corpus
from verseweave.align.aligner import align_sides, align_words
from verseweave.align.pharaoh import format_pharaoh_lines, read_pairs
from verseweave.align.vocabulary import EncodedSide
from verseweave.schemas.books import BOOKS
from verseweave.text.tokenise import Tokeniser

TokenisedVerses = Sequence[Sequence[str]]
LinkSet = set[tuple[int, str]]
# For each XL-WA language, the edition whose New Testament is added to its test set.
GOLD_EDITIONS = {
    "dan": "dan-1871",
    "ita": "ita-diodati",
    "nld": "nld-svv",
    "por": "por-blivre",
    "rus": "rus-synodal",
    "spa": "spa-rv1909",
}


def add_eflomal_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--eflomal", default="eflomal-align", help="the path of that command")


def find_eflomal(command: str) -> str:
    if command_path := shutil.which(command):
        return command_path
    raise SystemExit(f"Cannot find {command}. Run `pip install eflomal`, or give --eflomal PATH.")


def load_luke_pairs(data_directory: Path, source: str, target: str) -> list[TokenisedVerses]:
    return load_pairs(data_directory, source, target, ["LUK"])


def load_pairs(
    data_directory: Path, source: str, target: str, books: Sequence[str]
) -> list[TokenisedVerses]:
    """Tokenise the verses of `books` that both editions have."""
    editions = [read_books(data_directory, name, books) for name in (source, target)]
    refs = [ref for ref in editions[1] if ref in editions[0]]
    tokenisers = [Tokeniser.from_texts(edition.values()) for edition in editions]
    return [
        [tokeniser.split_lowercase(edition[ref]) for ref in refs]
        for edition, tokeniser in zip(editions, tokenisers, strict=True)
    ]


def write_pairs(path: Path, source: TokenisedVerses, target: TokenisedVerses) -> None:
    lines = (
        f"{' '.join(source_tokens)} ||| {' '.join(target_tokens)}\n"
        for source_tokens, target_tokens in zip(source, target, strict=True)
    )
    path.write_text("".join(lines), encoding="utf-8")


def parse_links(lines: Sequence[str]) -> LinkSet:
    return {(pair_index, link) for pair_index, line in enumerate(lines) for link in line.split()}


def run_eflomal(
    eflomal_command: str, source: TokenisedVerses, target: TokenisedVerses
) -> tuple[Cost, LinkSet, LinkSet]:
    """Return the cost and both directions' links, at eflomal's default settings."""
    with tempfile.TemporaryDirectory() as directory:
        pairs_path, forward_path, backward_path = (
            Path(directory, name) for name in ("pairs", "forward", "backward")
        )
        write_pairs(pairs_path, source, target)
        cost = time_command(
            eflomal_command, "-i", pairs_path, "-f", forward_path, "-r", backward_path
        )
        return cost, *(
            parse_links(path.read_text().splitlines()) for path in (forward_path, backward_path)
        )


def compute_alignment_error_rate(predicted_links: LinkSet, gold_lines: Sequence[str]) -> float:
    """Och and Ney's alignment error rate. In `gold`, `i-j` is sure and `ipj` is possible."""
    possible_links = parse_links([line.replace("p", "-") for line in gold_lines])
    sure_links = possible_links & parse_links(gold_lines)
    return 1 - (len(predicted_links & sure_links) + len(predicted_links & possible_links)) / (
        len(predicted_links) + len(sure_links)
    )


def compare_error_rates(data_directory: Path, eflomal_command: str) -> None:
    """Print error rates. Both aligners train on the text of the gold sets, without the links."""
    paths_by_language: dict[str, list[Path]] = {}
    for path in sorted((data_directory / "alignments").glob("*.tsv")):
        paths_by_language.setdefault(path.name.split(".")[0], []).append(path)
    rows = []
    for paths in paths_by_language.values():
        gold_sets = [
            [line.split("\t") for line in path.read_text("utf-8").splitlines()] for path in paths
        ]
        source, target = (
            [row[side].lower().split() for gold_set in gold_sets for row in gold_set]
            for side in (0, 1)
        )
        verseweave_links = parse_links(
            format_pharaoh_lines(align_words(source, target), len(source))
        )
        _, forward_links, backward_links = run_eflomal(eflomal_command, source, target)
        first_pair_index = 0
        for path, gold_set in zip(paths, gold_sets, strict=True):
            gold_lines = [""] * first_pair_index + [row[2] for row in gold_set]
            error_rates = [
                compute_alignment_error_rate(
                    {
                        link
                        for link in predicted_links
                        if first_pair_index <= link[0] < len(gold_lines)
                    },
                    gold_lines,
                )
                for predicted_links in (
                    verseweave_links,
                    forward_links,
                    backward_links,
                    forward_links & backward_links,
                    forward_links | backward_links,
                )
            ]
            rows.append([path.stem, *(f"{rate:.3f}" for rate in error_rates)])
            first_pair_index = len(gold_lines)
    print_table(["Set", "verseweave", "eflomal forward", "reverse", "intersection", "union"], rows)


def compare_speed(data_directory: Path, eflomal_command: str) -> None:
    source, target = load_luke_pairs(data_directory, "quc-ccsil", "usp-cc")
    align_words(source[:2], target[:2])  # Loads the compiled kernels.
    with tempfile.TemporaryDirectory() as directory:
        pairs_path, output_path = Path(directory, "pairs"), Path(directory, "links")
        write_pairs(pairs_path, source, target)

        def align_file() -> None:
            output_path.write_text(
                "\n".join(format_pharaoh_lines(align_words(*read_pairs(pairs_path)), len(source)))
            )

        verseweave_seconds = sorted(time_call(align_file).cpu for _ in range(5))[2]
    eflomal_seconds = run_eflomal(eflomal_command, source, target)[0].cpu
    print_table(
        ["Luke, `quc-ccsil` to `usp-cc`", "CPU seconds", "Times eflomal's speed"],
        [
            ["eflomal", f"{eflomal_seconds:.1f}", 1],
            [
                "verseweave",
                f"{verseweave_seconds:.2f}",
                f"{eflomal_seconds / verseweave_seconds:.0f}",
            ],
        ],
    )


def compare_pruning(data_directory: Path) -> None:
    """Print error rates with and without pruning, on gold pairs followed by a New Testament."""
    rows = []
    for language, edition in GOLD_EDITIONS.items():
        path = data_directory / f"alignments/xlwa-eng-{language}.test.tsv"
        gold_set = [line.split("\t") for line in path.read_text("utf-8").splitlines()]
        source, target = (
            EncodedSide.from_verses([*(row[side].split() for row in gold_set), *verses])
            for side, verses in enumerate(
                load_pairs(data_directory, "eng-web", edition, BOOKS[39:66])
            )
        )
        rows.append([path.stem])
        for prune in (False, True):
            alignment = align_sides(source, target, prune=prune)
            lines = format_pharaoh_lines(alignment, len(source.verse_starts) - 1)
            error_rate = compute_alignment_error_rate(
                parse_links(lines[: len(gold_set)]), [row[2] for row in gold_set]
            )
            rows[-1].append(f"{error_rate:.4f}")
    print_table(["Set", "Full grid", "Pruned"], rows)


def compare_scale(catalog: Path, target_count: int, eflomal_command: str) -> None:
    """Align `eng-web` with many New Testaments, time eflomal on two, and query the result."""
    targets = select_targets(catalog, target_count)
    peer_targets = [targets[len(targets) // 3], targets[2 * len(targets) // 3]]
    with tempfile.TemporaryDirectory() as directory:
        small_catalog, large_catalog = (
            link_catalog(catalog, Path(directory, name)) for name in ("small", "large")
        )
        Corpus(small_catalog).align("eng-web", peer_targets[0], seed="NT")
        measure_alignment(large_catalog, targets)
        for target in peer_targets:
            cost = run_eflomal(eflomal_command, *tokenise_pair(catalog, target))[0]
            print(f"| eflomal, `{target}` | {cost.cpu:.0f} | {cost.megabytes:.0f} |")
        print()
        measure_renderings({"1": small_catalog, str(len(targets)): large_catalog})


def main() -> None:
    parser = create_parser(__doc__)
    add_eflomal_option(parser)
    parser.add_argument("--only", choices=["speed", "errors", "pruning", "scale"])
    parser.add_argument(
        "--catalog", type=Path, help="for `scale`, a catalog with the eBible corpus"
    )
    parser.add_argument("--targets", type=int, default=100, help="the number of New Testaments")
    options = parser.parse_args()
    if options.only == "scale" and not options.catalog:
        parser.error("--only scale needs --catalog")
    comparisons = {
        "speed": lambda: compare_speed(options.data, find_eflomal(options.eflomal)),
        "errors": lambda: compare_error_rates(options.data, find_eflomal(options.eflomal)),
        "pruning": lambda: compare_pruning(options.data),
    }
    if options.catalog:
        comparisons["scale"] = lambda: compare_scale(
            options.catalog, options.targets, find_eflomal(options.eflomal)
        )
    for name, run_comparison in comparisons.items():
        if options.only in (None, name):
            run_comparison()
            print()


if __name__ == "__main__":
    main()
