"""The input files of a job directory as one archive, which stores each distinct text once.

A line is split into a prefix (its direction tags, or its reference) and the remainder. The archive
is a NumPy .npz file with these arrays:

- `segments`: the bytes of the sorted, distinct segments, each followed by a line feed.
- One for each file, named by its relative path: two segment indices for each line, as
  [prefix or remainder, byte of a little-endian uint32, line]. That order compresses best.
"""

import re
import zlib
from array import array
from collections.abc import Collection, Sequence
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from verseweave.adapters.engine import EngineError
from verseweave.fileio.temporary import write_atomically

ARCHIVE_FILE = "inputs.npz"
_SEGMENTS_KEY = "segments"
_PREFIX_PATTERN = re.compile(rb"(?:(?:__(?!NE\d)|<2)\S+ )+|[^\t]{0,64}\t")
_LINES_PER_WRITE = 50_000


def pack_files(directory: Path, paths: Sequence[Path]) -> None:
    """Move the files `paths`, which are under `directory`, into its archive."""
    segment_indices: dict[bytes, int] = {}
    indices_by_name = {
        path.relative_to(directory).as_posix(): _index_lines(path, segment_indices)
        for path in paths
    }
    # Sorting puts similar segments within the compressor's window.
    segments = sorted(segment_indices)
    sorted_indices = np.argsort([segment_indices[segment] for segment in segments]).astype("<u4")
    arrays = {
        name: sorted_indices[indices].view(np.uint8).reshape(-1, 2, 4).transpose(1, 2, 0).copy()
        for name, indices in indices_by_name.items()
    }
    arrays[_SEGMENTS_KEY] = np.frombuffer(b"\n".join([*segments, b""]), np.uint8)
    np.savez_compressed(directory / ARCHIVE_FILE, **arrays)
    for path in paths:
        path.unlink()


def _index_lines(path: Path, segment_indices: dict[bytes, int]) -> np.ndarray:
    """Return two indices for each line of `path`, and add new segments to `segment_indices`."""
    indices = array("I")
    for line in path.read_bytes().split(b"\n"):
        prefix_length = match.end() if (match := _PREFIX_PATTERN.match(line)) else 0
        indices.append(segment_indices.setdefault(line[:prefix_length], len(segment_indices)))
        indices.append(segment_indices.setdefault(line[prefix_length:], len(segment_indices)))
    return np.asarray(indices)


def unpack_files(directory: Path, subdirectory_names: Collection[str]) -> None:
    """Restore from the archive in `directory` the missing files of `subdirectory_names`."""
    if not subdirectory_names:
        return
    path = directory / ARCHIVE_FILE
    try:
        with path.open("rb") as file, np.load(file) as archive:
            arrays = dict(archive)
    except (OSError, EOFError, ValueError, BadZipFile, zlib.error) as error:
        raise EngineError(f"Cannot read {path}: {error}. Copy the job directory again.") from None
    segments = arrays.pop(_SEGMENTS_KEY).tobytes().split(b"\n")
    for name, index_bytes in arrays.items():
        if Path(name).parent.name in subdirectory_names and not (directory / name).exists():
            indices = index_bytes.transpose(2, 0, 1).copy().view("<u4")[..., 0]
            _write_segments(directory / name, segments, indices)


def _write_segments(path: Path, segments: Sequence[bytes], indices: np.ndarray) -> None:
    path.parent.mkdir(exist_ok=True)
    with write_atomically(path) as temporary_path, temporary_path.open("wb") as file:
        for start in range(0, len(indices), _LINES_PER_WRITE):
            rows = indices[start : start + _LINES_PER_WRITE].tolist()
            file.write(b"\n" if start else b"")
            file.write(b"\n".join(segments[prefix] + segments[text] for prefix, text in rows))
