"""The checksums after which stored files are named. Verifying one needs no Arrow."""

import hashlib
from pathlib import Path
from typing import TYPE_CHECKING

from verseweave.errors import CatalogError

if TYPE_CHECKING:
    import pyarrow as pa

DATA = "data"


def compute_file_name(content: "bytes | pa.Buffer") -> str:
    """Return the content-addressed path of a Parquet file, relative to the catalog's root."""
    return _format_file_name(hashlib.sha256(content).hexdigest())


def _format_file_name(digest: str) -> str:
    return f"{DATA}/{digest[:32]}.parquet"


def find_file_problem(root: Path, file: str) -> str | None:
    """Return `missing` or `damaged`, or None if the content of `file` matches its name."""
    if not (root / file).is_file():
        return "missing"
    with (root / file).open("rb", buffering=0) as stream:
        digest = hashlib.file_digest(stream, "sha256").hexdigest()
    return None if _format_file_name(digest) == file else "damaged"


def read_verified_content(root: Path, file: str) -> bytes:
    """Return the content of `file`, or raise `CatalogError` if it does not match its name."""
    try:
        content = (root / file).read_bytes()
    except OSError as error:
        raise CatalogError(
            f"Cannot read {root / file}: {error.strerror}. If `corpus gc` ran meanwhile, try "
            "again. Otherwise run `corpus verify`."
        ) from error
    if compute_file_name(content) != file:
        raise CatalogError(f"{root / file} is damaged. Run `corpus verify`.")
    return content
