"""A temporary copy of a catalog, in which a dry run can commit."""

import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from verseweave.catalog.checksums import DATA
from verseweave.catalog.manifest import LOCK_TIMEOUT_SECONDS, MANIFEST, STAGING, build_write_error
from verseweave.fileio.temporary import create_temporary_directory, delete_abandoned


@contextmanager
def copy_catalog_temporarily(root: Path) -> Iterator[Path]:
    """Yield the root of a copy of the catalog at `root`, without its neural models.

    The data files are immutable, so they are hard links where the file system has those.
    """
    with ExitStack() as stack:
        try:
            (root / STAGING).mkdir(exist_ok=True)
            delete_abandoned(root / STAGING)
            copy_root = stack.enter_context(create_temporary_directory(root / STAGING))
            with (
                closing(sqlite3.connect(root / MANIFEST, timeout=LOCK_TIMEOUT_SECONDS)) as manifest,
                closing(sqlite3.connect(copy_root / MANIFEST)) as manifest_copy,
            ):
                manifest.backup(manifest_copy)
            shutil.copytree(root / DATA, copy_root / DATA, copy_function=_link_or_copy_file)
        except (OSError, sqlite3.Error) as error:
            raise build_write_error(root, error) from error
        yield copy_root


def _link_or_copy_file(source: str, destination: str) -> None:
    try:
        os.link(source, destination)
    except OSError:
        shutil.copyfile(source, destination)
