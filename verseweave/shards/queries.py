"""The SQL queries that an export runs on the catalog's shard macros."""

from collections.abc import Sequence

from verseweave.catalog.query import open_query
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError

_PLAN_MACRO = """
    shard_plan_from_refs(
        $config, $target, $sources, $seed, $test, $asymmetric, $strict, $valid, $random_seed,
        $left_out
    )
"""
_COLUMNS = "enum_code(split) as split, source_side, target_side, key, last_key"
_ORDER = "draw, key, source_side, target_side"
PLAN = f"select {_COLUMNS} from {_PLAN_MACRO} order by split, {_ORDER}"
LIMITED_PLAN = f"""
    with planned as materialized (from {_PLAN_MACRO})
    select {_COLUMNS} from (
        (from planned where split = 'train' order by {_ORDER} limit $train_lines)
        union all
        (
            from planned where split = 'valid'
            order by shard_draw(concat(key, ' ', draw), $random_seed) limit $valid_lines
        )
    )
    order by split, {_ORDER}
"""
VALID_SPANS = f"select distinct key, last_key from {_PLAN_MACRO} where split = 'valid'"
TRAIN_LINE_COUNT = f"select count(*) from {_PLAN_MACRO} where split = 'train'"
_DIRECTION_TAGS = """
    select shard_tag($tags, a, b) from editions a, editions b
    where list_contains($editions, a.edition) and list_contains($editions, b.edition)
    order by list_position($editions, a.edition), list_position($editions, b.edition)
"""


def query_direction_tags(snapshot: Snapshot, editions: Sequence[str], style: str) -> list[str]:
    """Return the source-line prefix of each ordered pair of `editions`, in row-major order."""
    languages_without_family = sorted(
        {
            edition.language
            for edition in map(snapshot.get_edition, editions)
            if not (edition.family or edition.genus)
        }
    )
    if languages_without_family and style in ("family", "genus"):
        raise InputError(
            f"Family tags need the family of {', '.join(languages_without_family)}. "
            "Load it with `corpus languages import FILE`."
        )
    with open_query(
        snapshot, _DIRECTION_TAGS, {"tags": style, "editions": list(editions)}
    ) as result:
        return [tag for (tag,) in result.fetchall()]
