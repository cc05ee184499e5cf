-- Training shards. `seed` and `test` are passages, as one string or a list. The macro `shard_refs`
-- resolves them; it is defined by shard_function.py, or by client_passages.sql for the plain client.
-- `left_out` lists verses that no line may use, each as its edition and ref: 'usp-cc MRK 1:16'.

-- A pseudo-random sort key. Unlike `hash`, MD5 gives the same value in every DuckDB release.
create macro shard_draw(label, random_seed) as md5_number_upper(concat(random_seed, ' ', label));

create macro shard_label(label) as regexp_replace(lower(label), '[^\pL\pN]+', '_', 'g');

-- The tag prefix of a source line. `source` and `target` are rows of `editions`.
create macro shard_tag(tags, source, target) as case tags
    when 'none' then ''
    when '2xx' then '<2' || target.language || '> '
    when 'opt' then '__opt_src_' || source.language || ' __opt_tgt_' || target.language || ' '
    when 'family' then
        '__opt_family_src_' || shard_label(coalesce(source.family, 'unknown'))
        || ' __opt_family_tgt_' || shard_label(coalesce(target.family, 'unknown'))
        || ' __opt_src_' || source.language || ' __opt_tgt_' || target.language || ' '
    when 'genus' then
        '__opt_family_src_' || shard_label(coalesce(source.genus, source.family, 'unknown'))
        || ' __opt_family_tgt_' || shard_label(coalesce(target.genus, target.family, 'unknown'))
        || ' __opt_src_' || source.language || ' __opt_tgt_' || target.language || ' '
    else error('Unknown tags ' || tags || '. Choose one of: opt, family, genus, 2xx, none.')
end;

-- Every line of a shard, without its text: the split, the two editions (as positions in the list
-- of the target and then the sources), the span of verses, and a number that shuffles the lines.
create macro shard_plan_from_refs(
    config, target_edition, sources, seed_refs, test_refs, is_asymmetric, is_strict, valid,
    random_seed, left_out
) as table
with
sides as materialized (
    select (position - 1)::smallint as side, edition
    from unnest(list_prepend(target_edition, sources))
        with ordinality as edition_list(edition, position)
),
human_verses as materialized (
    select side, key, last_key, ref, book
    from verses join sides using (edition)
    where list_contains(list_prepend(target_edition, sources), edition)
        and origin in ('human', 'post-edited')
        and edition || ' ' || ref not in (select unnest(left_out::text[]))
),
-- A block is a verse, or the verses that any edition's bridges connect. A block is in one split.
spans as (select distinct key, last_key from human_verses),
blocks as materialized (
    select key, last_key, block, count(*) over (partition by block) > 1 as is_uneven
    from (
        select *, max(if(key > max_last_key, key, 0)) over (order by key, last_key) as block
        from (
            select *, coalesce(max(last_key) over (
                order by key, last_key rows between unbounded preceding and 1 preceding
            ), 0) as max_last_key
            from spans
        )
    )
),
test_keys as materialized (
    select distinct key from human_verses where ref in (select unnest(test_refs::text[]))
),
seed_verses as materialized (
    select key, last_key from human_verses
    where side = 0 and key not in (from test_keys) and ref in (select unnest(seed_refs::text[]))
),
seed_blocks as materialized (
    select block, row_number() over (order by shard_draw(block, random_seed), block)
        <= ceil(valid * count(*) over () - 1e-9) and count(*) over () > 1 as is_valid
    from (select distinct block from seed_verses join blocks using (key, last_key))
),
-- The split of each verse. The target's verses outside the seed and the test set are excluded.
usable_verses as materialized (
    select side, key, last_key, block, is_uneven,
        key in (from test_keys) as is_test,
        coalesce(is_valid, false) as is_valid
    from human_verses join blocks using (key, last_key) left join seed_blocks using (block)
    where key in (from test_keys) or if(
        side = 0, key in (select key from seed_verses), is_asymmetric or is_valid is not null
    )
),
directions as materialized (
    select a.side as source_side, b.side as target_side
    from sides a, sides b
    where a.side != b.side and case config
        when 'star' then b.side = 0
        when 'centred' then least(a.side, b.side) = 0
        when 'complete' then true
        else error('Unknown config ' || config || '. Choose star, centred or complete.')
    end
),
even_pairs as (
    select a.side as source_side, b.side as target_side, a.key, a.last_key, a.is_test, a.is_valid
    from (from usable_verses where not is_uneven) a
    join (from usable_verses where not is_uneven and (config != 'star' or side = 0)) b
        on a.key = b.key and a.side != b.side
    where exists (from directions) and (config != 'centred' or least(a.side, b.side) = 0)
),
-- Where bridges differ, each pair is merged to the shortest span that both sides cover exactly.
uneven_rows as (
    select *, max(if(key > max_last_key, key, 0)) over (
        partition by source_side, target_side order by key, last_key, side
    ) as start
    from (
        select *, coalesce(max(last_key) over (
            partition by source_side, target_side order by key, last_key, side
            rows between unbounded preceding and 1 preceding
        ), 0) as max_last_key
        from (
            select * from usable_verses join directions on side = source_side where is_uneven
            union all
            select * from usable_verses join directions on side = target_side where is_uneven
        )
    )
),
contiguous_spans as (
    select source_side, target_side, start, side, min(key) as min_key, max(last_key) as max_last_key,
        bool_or(is_test) as any_test, bool_and(is_test) as all_test, bool_or(is_valid) as is_valid
    from (
        select *, lag(last_key) over (
            partition by source_side, target_side, start, side order by key
        ) as previous_last_key
        from uneven_rows
    )
    group by all
    having bool_and(
        previous_last_key is null or key = previous_last_key + 1
        or (key // 1000 = previous_last_key // 1000 + 1 and key % 1000 <= 1)
    )
),
uneven_pairs as (
    select source_side, target_side, start as key, max(max_last_key) as last_key,
        bool_or(any_test) as is_test, bool_or(is_valid) as is_valid
    from contiguous_spans
    group by all
    having count(*) = 2 and min(min_key) = max(min_key) and min(max_last_key) = max(max_last_key)
        and bool_and(all_test) = bool_or(any_test)
),
-- A test book without target verses still needs its source lines, to be translated.
source_only_pairs as (
    select side as source_side, 0::smallint as target_side, key, last_key, true, false
    from human_verses
    where side != 0 and key in (from test_keys)
        and coalesce(book, '') not in (
            select coalesce(book, '') from human_verses where side = 0 and key in (from test_keys)
        )
),
-- The keys of the blocks in which a bridge crosses the boundary of the test set.
boundary_keys as materialized (
    select key from blocks where is_uneven
    qualify count(*) filter (key in (from test_keys)) over (partition by block)
        between 1 and count(*) over (partition by block) - 1
),
pairs as not materialized (
    select source_side, target_side, key, last_key, case
        when is_test and (target_side = 0 or config = 'centred') then 'test'
        -- A source is the output of a test line only if its test verses are withheld from training.
        when is_test and config = 'complete' and (is_strict or not is_asymmetric)
            and (key = last_key or key not in (from boundary_keys)) then 'test'
        when is_test and (source_side = 0 or is_strict or not is_asymmetric) then null
        when is_valid then 'valid'
        else 'train'
    end::enum('train', 'valid', 'test') as split
    from (from even_pairs union all from uneven_pairs union all from source_only_pairs)
    where split is not null
),
-- Asymmetric data repeats the target's pairs until there are as many as their source has verses.
source_sizes as (
    select side, count(*) as verse_count from usable_verses
    where side != 0 and not is_valid and not (is_test and is_strict)
    group by all
),
repeated_pairs as (
    select source_side, target_side, key, last_key, split, unnest(range(1, copy_count)) as copy_number
    from (
        select pairs.*,
            (verse_count - row_number() over (direction order by shard_draw(key, random_seed), key))
                // count(*) over direction + 1 as copy_count
        from pairs join source_sizes on side = source_side + target_side
        where is_asymmetric and split = 'train' and least(source_side, target_side) = 0
        window direction as (partition by source_side, target_side)
    )
),
affine_maps as materialized (
    select key, (number >> 33)::bigint as slope, (number & 2147483647)::bigint as shift,
        len(sources) + 1 as side_count
    from (select key, shard_draw(key, random_seed) as number from (select distinct key from spans))
)
select split, source_side, target_side, key, last_key,
    -- Each verse has its own affine map modulo a prime, which is far cheaper than a digest per line.
    -- Held-out lines stay in reading order, one direction after another.
    if(
        split = 'train',
        (slope * ((copy_number * side_count + source_side) * side_count + target_side) + shift)
            % 2147483647,
        source_side * side_count + target_side
    )::integer as draw
from (select *, 0 as copy_number from pairs union all from repeated_pairs) join affine_maps using (key);

create macro shard_items(passages) as
    if(typeof(passages) = 'VARCHAR', [passages::text], passages::text[]);

-- One row with the list of the target and the sources, or an error if they cannot make a shard.
create macro shard_editions(target_edition, sources, left_out) as table
with
arguments as (select list_prepend(target_edition::text, sources::text[]) as edition_names),
listed_editions as (
    select edition, collection
    from (select unnest(edition_names) as edition from arguments) left join editions using (edition)
),
problems as (
    select 'Unknown edition ' || coalesce('''' || edition || '''', 'null') || '.' as message
    from listed_editions where collection is null
    union all
    select edition || ' is listed twice among the target and the sources.'
    from listed_editions group by edition having count(*) > 1
    union all
    select 'The editions are of different collections: ' || string_agg(distinct collection, ', ') || '.'
    from listed_editions having count(distinct collection) > 1
    union all
    select 'sources is empty. List at least one edition.' from listed_editions having count(*) < 2
    union all
    select 'left_out has ''' || entry || ''', which is not an edition followed by one of its refs.'
    from (select unnest(left_out::text[]) as entry)
    where entry not in (
        select edition || ' ' || ref from verses
        where list_contains(list_prepend(target_edition, sources), edition)
    ) and not exists (
        -- An entry for an edition outside this shard has no effect, and is accepted.
        from editions anti join listed_editions using (edition) where starts_with(entry, edition || ' ')
    )
)
select if(message is null, edition_names, error(message)) as edition_names
from arguments, (select max(message) as message from problems);

create macro shard_plan(
    config, target_edition, sources, seed := null, test := [], is_asymmetric := false,
    is_strict := null, valid := 0.05, random_seed := 0, left_out := []
) as table
with
checked_editions as materialized (from shard_editions(target_edition, sources, left_out)),
resolved_refs as materialized (
    -- The editions stay a constant, so that other editions' files are skipped. The subquery makes
    -- their check run first.
    from shard_refs(
        list_prepend(target_edition, sources),
        (select shard_items(seed) from checked_editions where len(edition_names) > 0),
        shard_items(test), random_seed
    )
)
from shard_plan_from_refs(
    config, target_edition, sources, (select seed_refs from resolved_refs),
    (select test_refs from resolved_refs), is_asymmetric,
    coalesce(is_strict, config = 'complete'), valid, random_seed, left_out
);

create macro shard_lines(
    config, target_edition, sources, seed, test, is_asymmetric, is_strict, valid, random_seed, tags,
    left_out
) as table
with
names as (select list_prepend(target_edition, sources) as names),
plan_rows as materialized (
    select *, names[source_side + 1] as source_name, names[target_side + 1] as target_name
    from names, shard_plan(
        config, target_edition, sources, seed, test, is_asymmetric, is_strict, valid, random_seed,
        left_out
    )
),
required_spans as (
    select source_name as edition, key, last_key from plan_rows
    union
    select target_name, key, last_key from plan_rows
),
human_verses as materialized (
    select edition, key, last_key, ref, text from verses
    where list_contains(list_prepend(target_edition, sources), edition)
        and origin in ('human', 'post-edited')
),
texts as materialized (
    select edition, key, last_key, ref, text
    from required_spans join human_verses using (edition, key, last_key)
    union all
    select merged_spans.edition, merged_spans.key, merged_spans.last_key,
        arg_min(human_verses.ref, human_verses.key),
        string_agg(human_verses.text, ' ' order by human_verses.key)
    from (from required_spans anti join human_verses using (edition, key, last_key)) merged_spans
    join human_verses on human_verses.edition = merged_spans.edition
        and human_verses.key between merged_spans.key and merged_spans.last_key
    group by all
)
select split::text as split,
    row_number() over (partition by split order by draw, plan_rows.key, source_side, target_side)
        as line,
    a.ref, source_name as source, target_name as target,
    shard_tag(tags, from_edition, to_edition) || a.text as source_text,
    coalesce(b.text, '') as target_text
from plan_rows
join texts a on (a.edition, a.key, a.last_key) = (source_name, plan_rows.key, plan_rows.last_key)
left join texts b
    on b.edition = target_name and b.key = plan_rows.key and b.last_key = plan_rows.last_key
join editions from_edition on from_edition.edition = source_name
join editions to_edition on to_edition.edition = target_name
order by plan_rows.split, line;

-- Every source into the target.
create macro star_shard(
    target_edition, sources, seed := null, test := [], is_asymmetric := false, is_strict := null,
    valid := 0.05, random_seed := 0, tags := 'opt', left_out := []
) as table from shard_lines(
    'star', target_edition, sources, seed, test, is_asymmetric, is_strict, valid, random_seed, tags,
    left_out
);

-- Every source into the target, and the target into every source.
create macro centred_shard(
    target_edition, sources, seed := null, test := [], is_asymmetric := false, is_strict := null,
    valid := 0.05, random_seed := 0, tags := 'opt', left_out := []
) as table from shard_lines(
    'centred', target_edition, sources, seed, test, is_asymmetric, is_strict, valid, random_seed, tags,
    left_out
);

-- Every edition into every other.
create macro complete_shard(
    target_edition, sources, seed := null, test := [], is_asymmetric := false, is_strict := null,
    valid := 0.05, random_seed := 0, tags := 'opt', left_out := []
) as table from shard_lines(
    'complete', target_edition, sources, seed, test, is_asymmetric, is_strict, valid, random_seed, tags,
    left_out
);
