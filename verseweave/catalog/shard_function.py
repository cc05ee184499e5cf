"""The macro `shard_refs` for connections that can call Python."""

from typing import Any

import duckdb
from duckdb.func import SPECIAL

from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CorpusError

MACROS_WITH_PASSAGES = {
    "shard_plan",
    "shard_lines",
    "star_shard",
    "centred_shard",
    "complete_shard",
}

# The error is raised in SQL, because DuckDB appends a traceback to an exception from Python.
_MACRO = """
    create macro shard_refs(edition_names, seed_items, test_items, random_seed) as table
    select if(result.message is null, result.seed_refs, error(result.message)) as seed_refs,
        result.test_refs
    from (
        select resolve_shard_passages(edition_names, seed_items, test_items, random_seed) as result
    )
"""


def define_shard_refs(
    database: duckdb.DuckDBPyConnection, snapshot: Snapshot, *, allow_files: bool
) -> None:
    """Define `shard_refs` by the command line's parser. `allow_files` permits `@FILE`."""
    from verseweave.catalog.shard_passages import resolve_macro_passages

    def resolve_passages(
        editions: list[str], seed: list[str] | None, test: list[str] | None, random_seed: int
    ) -> dict[str, Any]:
        try:
            seed_refs, test_refs = resolve_macro_passages(
                snapshot, editions, seed, test, random_seed, allow_files=allow_files
            )
        except CorpusError as error:
            return {"seed_refs": None, "test_refs": None, "message": str(error)}
        return {"seed_refs": seed_refs, "test_refs": test_refs, "message": None}

    database.create_function(
        "resolve_shard_passages",
        resolve_passages,
        [database.sqltype(name) for name in ("text[]", "text[]", "text[]", "bigint")],
        database.sqltype("struct(seed_refs text[], test_refs text[], message text)"),
        null_handling=SPECIAL,
        side_effects=True,  # Otherwise the optimiser repeats the call for each field of the result.
    )
    database.execute(_MACRO)
