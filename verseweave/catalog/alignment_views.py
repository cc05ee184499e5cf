"""The SQL over alignments that depends on the version: both directions, and the file lists."""

import json
from collections.abc import Iterable, Mapping
from pathlib import PurePosixPath

from verseweave.catalog.alignments import (
    AlignedPair,
    list_directed_pairs,
    list_usable_pairs,
)
from verseweave.catalog.snapshot import Snapshot
from verseweave.catalog.sql_text import build_empty_query, format_literal, format_path
from verseweave.schemas.relations import Kind
from verseweave.schemas.renderings import SPACED_CHARACTER, TERM_PATTERN

_LINK_COLUMNS = {
    "target": "text",
    "key": "bigint",
    "link_start": "integer",
    "link_end": "integer",
    "segment_index": "smallint",
    "segment": "text",
    "separator": "text",
    "filename": "text",
}


def build_symmetric_query(snapshot: Snapshot, columns: Iterable[str]) -> str:
    """Return a query over the view `alignments`, with the reverse of each one-way pair added."""
    reversed_names = "".join(
        f"\n{pair.entry.name}\n"
        for pair in list_directed_pairs(snapshot.entries[Kind.ALIGNMENT].values())
        if pair.is_reversed
    )
    select_list = ", ".join(f'"{_swap_sides(name)}"' for name in columns)
    return (
        f"from alignments union all select {select_list} from alignments where contains("
        f"{format_literal(reversed_names)}, chr(10) || source || ', ' || target || chr(10))"
    )


def _swap_sides(column: str) -> str:
    side, separator, suffix = column.partition("_")
    return {"source": "target", "target": "source"}.get(side, side) + separator + suffix


def build_rendering_macros(snapshot: Snapshot) -> str:
    """Return the definitions of the macros that `sql/alignment.sql` needs."""
    pairs = list_usable_pairs(snapshot)
    index_files = {
        pair_file: str(entry.file)
        for entry in snapshot.entries[Kind.RENDERING_INDEX].values()
        for pair_file in entry.attributes["pairs"]
    }

    def get_file(pair: AlignedPair) -> str:
        file = str(pair.entry.file)
        return file if pair.is_reversed else index_files.get(file, file)

    indexed_sources: dict[str, str] = {}
    forward_sources: dict[str, str] = {}
    reversed_sources: dict[str, str] = {}
    for pair in pairs:
        if pair.is_reversed:
            reversed_sources[get_file(pair)] = pair.source
        elif pair.entry.file in index_files:
            indexed_sources[get_file(pair)] = pair.source
        else:
            forward_sources[get_file(pair)] = pair.source
    scans = [
        build_empty_query(_LINK_COLUMNS),
        *_build_scan(snapshot, indexed_sources, condition="list_contains(terms, term)"),
        *_build_scan(snapshot, forward_sources),
        *_build_scan(snapshot, reversed_sources, is_reversed=True),
    ]
    languages = {name: edition.language for name, edition in snapshot.editions.items()}
    # DuckDB parses one JSON string far faster than thousands of literals.
    rows = json.dumps(
        [
            [pair.source, pair.target, languages[pair.target], PurePosixPath(get_file(pair)).name]
            for pair in pairs
        ]
    )
    word_pattern = f"{SPACED_CHARACTER}('?\\n|\\n'){SPACED_CHARACTER}"
    return f"""
        create macro rendering_pairs(source_edition) as table
        select fields[2] as target, fields[3] as language, fields[4] as file
        from (select unnest(from_json({format_literal(rows)}, '[["text"]]')) as fields)
        where fields[1] = source_edition;

        create macro rendering_links(source_edition, terms) as table
        from ({" union all ".join(scans)}) where segment is not null;

        create macro rendering_problem(source_edition) as case
            when not {_build_membership_test(languages)}
            then 'Unknown edition ''' || coalesce(source_edition, '')
                || '''. See `corpus editions`.'
            when not {_build_membership_test({pair.source for pair in pairs})}
            then source_edition || ' has no up-to-date alignment. Run `corpus align '
                || source_edition || ' all`.'
        end;

        create macro phrase_terms(phrase_text) as
            regexp_extract_all(phrase_text, {format_literal(TERM_PATTERN)});

        create macro is_inside_word(verse_text, character_offset) as regexp_matches(
            right(left(verse_text, character_offset), 2) || chr(10)
                || substr(verse_text, character_offset + 1, 2),
            {format_literal(word_pattern)}
        );
    """


def _build_membership_test(editions: Iterable[str]) -> str:
    names = format_literal(",".join(sorted(editions)))
    return f"coalesce(list_contains(string_split({names}, ','), nullif(source_edition, '')), false)"


def _build_scan(
    snapshot: Snapshot,
    sources_by_file: Mapping[str, str],
    *,
    condition: str = "true",
    is_reversed: bool = False,
) -> list[str]:
    """Return a query with `_LINK_COLUMNS` over the files of `source_edition`, or no query."""
    if not sources_by_file:
        return []
    columns = [
        *("target", "source_key", "source_start", "source_end"),
        *("target_segment_index", "target_segment", "target_separator", "filename"),
    ]
    paths = [format_path(snapshot.root, file) for file in sources_by_file]
    # A condition on `filename` alone skips the other files without opening them.
    file_lines = "".join(
        f"{PurePosixPath(file).name}{source}\n" for file, source in sources_by_file.items()
    )
    return [
        f"select {', '.join(map(_swap_sides, columns) if is_reversed else columns)} "
        f"from read_parquet({format_literal(paths)}, filename = true, hive_partitioning = false) "
        f"where {condition} and contains("
        f"{format_literal(file_lines)}, parse_filename(filename) || source_edition || chr(10))"
    ]
