"""The author that is recorded with a new version."""

import getpass
import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

PROJECT_AUTHOR = "Paratext project"
"""The author of the decisions that `corpus sync` imports, which a later sync may replace."""

_author: ContextVar[str | None] = ContextVar("author", default=None)


@contextmanager
def use_author(author: str | None) -> Iterator[None]:
    """Record `author` as the author of the versions that this thread commits in the block."""
    token = _author.set(author)
    try:
        yield
    finally:
        _author.reset(token)


def get_current_author() -> str:
    """Return the author set by `use_author`, else `$CORPUS_AUTHOR`, else the login name."""
    try:
        return _author.get() or os.environ.get("CORPUS_AUTHOR") or getpass.getuser()
    # A container's user id may have no name. Windows without %USERNAME% fails to import pwd.
    except (ImportError, KeyError, OSError):
        return "unknown"
