"""The line-based UTF-8 files of a job. Only a line feed ends a line."""

from collections.abc import Sequence
from pathlib import Path


def read_lines(path: Path) -> list[str]:
    return path.read_bytes().decode().split("\n")[:-1]


def write_lines(path: Path, lines: Sequence[str]) -> None:
    path.write_bytes("".join(f"{line}\n" for line in lines).encode())


def count_lines(path: Path) -> int:
    with path.open("rb") as file:
        return sum(block.count(b"\n") for block in iter(lambda: file.read(1 << 20), b""))


def read_parallel_lines(directory: Path, split: str) -> list[list[str]]:
    """Return the source lines and the target lines of `split`, which is train or valid."""
    return [read_lines(directory / f"{split}.{side}") for side in ("src", "tgt")]
