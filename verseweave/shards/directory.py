"""The files of a shard directory, and whether an export may replace them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from verseweave.adapters.files import count_lines
from verseweave.catalog.output import OutputPath, write_files
from verseweave.shards.formats import FORMATS, ShardFormat, TableFormat, TextFormat
from verseweave.shards.lines import SPLITS

MANIFEST = "manifest.json"
DATASET_CARD = "README.md"
# An export writes its manifest within this time of its last data file.
_MAX_MANIFEST_DELAY_SECONDS = 2


def check_shard_directory(
    directory: OutputPath, format_type: type[ShardFormat] = TextFormat
) -> None:
    """Raise `InputError` if an export would replace or delete a file that it must keep."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        for output in _list_unrecorded_shard_files(directory):
            output.record_content(output.path)
    for name in _list_replaced_files(directory, format_type):
        (directory / name).check_writable()


def _list_format_files(format_type: type[ShardFormat]) -> list[str]:
    """List every file, other than the manifest, that a shard of `format_type` can have."""
    names = [f"{split}.{suffix}" for split in SPLITS for suffix in format_type.SUFFIXES]
    return [*names, DATASET_CARD] if issubclass(format_type, TableFormat) else names


def _list_replaced_files(directory: OutputPath, format_type: type[ShardFormat]) -> list[str]:
    """List the manifest, the files of `format_type`, and those of the directory's earlier shard.

    A file of another format, such as README.md, is the user's unless the manifest lists it.
    """
    names = [MANIFEST, *_list_format_files(format_type)]
    with suppress(OSError, ValueError, LookupError, TypeError):
        manifest_path = directory.path / MANIFEST
        manifest = json.loads(manifest_path.read_bytes()) if manifest_path.is_file() else {}
        if isinstance(manifest, dict) and "verseweave" in manifest:
            previous_names = manifest.get("files", _list_format_files(TextFormat))
            names += [
                name
                for other_type in FORMATS.values()
                for name in _list_format_files(other_type)
                if name in previous_names
            ]
    return list(dict.fromkeys(names))


def _list_unrecorded_shard_files(directory: OutputPath) -> Iterator[OutputPath]:
    """Yield the unmodified files of a shard from before outputs were recorded.

    Its manifest has no `files` key. A data file counts as unmodified if it has the manifest's line
    count and is no newer than the manifest.
    """
    manifest_path = directory.path / MANIFEST
    if not manifest_path.is_file():
        return
    text = manifest_path.read_text("utf-8")
    manifest = json.loads(text)
    if "files" in manifest or not {"verseweave", "catalog_version", "inputs"} <= set(manifest):
        return
    paths = [
        path for name in _list_format_files(TextFormat) if (path := directory.path / name).is_file()
    ]
    manifest_time = manifest_path.stat().st_mtime
    delays = {path: manifest_time - path.stat().st_mtime for path in paths}
    if text != json.dumps(manifest, indent=2, ensure_ascii=False) + "\n" or not any(
        0 <= delay <= _MAX_MANIFEST_DELAY_SECONDS for delay in delays.values()
    ):
        return
    yield directory / MANIFEST
    for path, delay in delays.items():
        if delay >= 0 and count_lines(path) == manifest["lines"][path.stem]:
            yield directory / path.name


@contextmanager
def write_shard_files(
    directory: OutputPath, format_type: type[ShardFormat], names: Sequence[str]
) -> Iterator[dict[str, Path]]:
    """Yield a temporary path for each of `names` and for the manifest, which is published last."""
    names = [*names, MANIFEST]
    # Deleting the old manifest first means that it never describes a mixture of two exports.
    obsolete = [
        directory / name
        for name in _list_replaced_files(directory, format_type)
        if name not in names[:-1]
    ]
    with write_files([directory / name for name in names], obsolete) as temporary_paths:
        yield dict(zip(names, temporary_paths, strict=True))
