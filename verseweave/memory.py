"""Returning free memory to the operating system, between the stages of a large job."""

import pyarrow as pa


def release_free_memory() -> None:
    """Trim the heaps of Arrow and of `malloc`, neither of which can reuse the other's pages."""
    pa.default_memory_pool().release_unused()
    pa.system_memory_pool().release_unused()
