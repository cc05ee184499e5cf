-- `shard_refs` for the plain DuckDB client, which cannot call the parser in schemas/passages.py.
-- It accepts a subset of that syntax and raises an error for the rest. tests/shards/test_macros.py
-- checks that they agree. `passage_books` is generated from schemas/books.py.

-- One row for each comma-separated item: a range of keys, or `is_rest`.
create macro parse_passages(edition_names, passage_items) as table
with
listed_items as (
    select trim(unnest(if(is_scripture, regexp_split_to_array(element, '[,;]'), [element]))) as item,
        is_scripture
    from (select coalesce(unnest(passage_items), '') as element),
        (select versification is not null as is_scripture from editions where edition = edition_names[1])
),
item_fields as (
    select item, is_scripture, regexp_extract(
        case lower(item) when 'ot' then 'gen-mal' when 'nt' then 'mat-rev' else lower(item) end,
        '^([1-4]? ?[a-z][a-z ]*?)(?: ?- ?([1-4]? ?[a-z][a-z ]*)'
            || '| (\d{1,3})(?::(\d{1,3}))?(?: ?- ?(\d{1,3})(?::(\d{1,3}))?)?)?$',
        ['book', 'last_book', 'chapter', 'verse', 'range_end', 'range_end_verse']
    ) as fields
    from listed_items
),
item_numbers as (
    select item, is_scripture, first_book.number as book,
        if(fields.last_book = '', first_book.number, last_book.number) as last_book,
        try_cast(fields.chapter as bigint) as first_number,
        try_cast(fields.verse as bigint) as second_number,
        try_cast(fields.range_end as bigint) as range_end,
        try_cast(fields.range_end_verse as bigint) as range_end_verse,
        -- In a book of one chapter, `JUD 3` is a verse and `JUD 1` is the chapter.
        first_book.has_one_chapter and second_number is null
            and coalesce(nullif(range_end, 0), first_number) != 1 as omits_chapter,
        if(omits_chapter, 1, first_number) as chapter,
        if(omits_chapter, first_number, second_number) as verse,
        verse is not null and range_end_verse is null as is_within_chapter
    from item_fields
    left join passage_books() first_book on first_book.name = replace(fields.book, ' ', '')
    left join passage_books() last_book on last_book.name = replace(fields.last_book, ' ', '')
),
item_ranges as (
    select item, book * 1000000 + coalesce(chapter, 0) * 1000 + coalesce(verse, 0) as first_key,
        last_book * 1000000 + case
            when is_within_chapter then chapter * 1000 + coalesce(range_end, verse)
            else coalesce(nullif(range_end, 0), chapter, 999) * 1000 + coalesce(range_end_verse, 999)
        end as final_key
    from item_numbers
    where is_scripture
    union all
    select item, key, key
    from (from listed_items where not is_scripture)
    left join (
        select distinct ref, key from verses
        where list_contains(edition_names, edition) and key >= 1::bigint << 62
    ) on ref = item
)
select item, lower(item) = 'rest' as is_rest,
    case when is_rest then null when lower(item) = 'all' then 0 else first_key end as range_first,
    case
        when is_rest then null
        when lower(item) = 'all' then 9223372036854775807
        when final_key >= first_key then final_key
        else error(
            'Cannot read the passage ''' || item || '''. The DuckDB client takes LUK, Luke, MAT-JHN, '
            || 'MRK 1-4, MRK 1:1-8, NT, OT, all, rest or a segment id. `corpus sql` takes every passage.'
        )
    end as range_last
from item_ranges;

create macro shard_refs(edition_names, seed_items, test_items, random_seed) as table
with
edition_rows as materialized (
    select edition = edition_names[1] as is_target, key, last_key, ref from verses
    where list_contains(edition_names, edition) and origin in ('human', 'post-edited')
),
seed_ranges as materialized (from parse_passages(edition_names, coalesce(seed_items, ['all']))),
test_ranges as materialized (from parse_passages(edition_names, test_items)),
absent_items as (
    select item from (from seed_ranges union all from test_ranges)
    where not is_rest
        and not exists (from edition_rows where key <= range_last and last_key >= range_first)
),
-- A bridge is in the seed only if each of its verses is.
seed_rows as materialized (
    select key, last_key, ref
    from (select *, unnest(range(key, last_key + 1)) as verse_key from edition_rows where is_target)
    where not exists (from test_ranges where key <= range_last and last_key >= range_first)
    group by all
    having bool_and(
        exists (from seed_ranges where is_rest)
        or exists (from seed_ranges where verse_key between range_first and range_last)
    )
),
test_rows as (
    select ref from edition_rows
    where exists (from test_ranges where key <= range_last and last_key >= range_first)
    union
    select ref from edition_rows candidate
    where exists (from test_ranges where is_rest) and not exists (
        from seed_rows where candidate.key <= seed_rows.last_key and candidate.last_key >= seed_rows.key
    )
)
select
    case
        when exists (from absent_items) then error(
            'Neither the target nor a source has a verse in '''
            || (select min(item) from absent_items) || '''.'
        )
        when not exists (from seed_rows) then error(
            edition_names[1] || ' has no verse in seed that is outside test.'
        )
        when exists (from test_ranges) and not exists (from test_rows) then error(
            'test is rest, but no verse is outside the seed. Give a smaller seed.'
        )
        else (select list(ref) from seed_rows)
    end as seed_refs,
    (select list(ref) from test_rows) as test_refs;
