"""The fingerprint of the code and pretrained weights on which a trained drafter depends."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).parents[1]
FINGERPRINTED_PACKAGES = (
    "align",
    "audit",
    "consensus",
    "draft",
    "literals",
    "names",
    "text",
    "transliteration",
)
"""The packages that compute the contents of a trained drafter, or interpret them."""


@cache
def compute_fingerprint(package_directory: Path = PACKAGE_DIRECTORY) -> str:
    """Return a hash of the modules and weight files of `FINGERPRINTED_PACKAGES`.

    The hash does not depend on the location of `package_directory`, the operating system or the
    modules' line endings.
    """
    paths = {
        path.relative_to(package_directory).as_posix(): path
        for package in FINGERPRINTED_PACKAGES
        for pattern in ("[a-z_]*.py", "[a-z_]*.npz")
        for path in (package_directory / package).rglob(pattern)
    }
    digest = hashlib.sha256()
    for name, path in sorted(paths.items()):
        # `read_text` translates every line ending to "\n".
        content = path.read_text("utf-8").encode() if path.suffix == ".py" else path.read_bytes()
        digest.update(f"{name}\0{len(content)}\0".encode() + content)
    return digest.hexdigest()[:16]
