-- The distinct hashed 1- to 4-grams of a text. In scripts without spaces, a token is a character.
create macro text_ngrams(text) as list_transform(
    [regexp_extract_all(
        lower(text),
        '[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Yi}]\pM*'
        || '|[\pL\pM\pN]+|\S'
    ).list_transform(lambda token: hash(token))],
    lambda tokens: list_distinct(list_concat(
        tokens,
        [hash(tokens[i], tokens[i + 1]) for i in range(1, len(tokens))],
        [hash(tokens[i], tokens[i + 1], tokens[i + 2]) for i in range(1, len(tokens) - 1)],
        [hash(tokens[i], tokens[i + 1], tokens[i + 2], tokens[i + 3])
            for i in range(1, len(tokens) - 2)]
    ))
)[1];

-- Zhou and Waibel 2021, section 3.5: of each verse's hypotheses in the runs, the one with the
-- greatest summed similarity to the rest. Similarity is a geometric mean of n-gram precision
-- and recall. Recall counts four times as much, as in chrF, or short hypotheses would win.
create macro most_central(run_names) as table
with input_hypotheses as (
    from hypotheses
    where list_contains(run_names, run)
    -- A run's own combination would count its sources twice.
    qualify source <> 'combined' or bool_and(source = 'combined') over (partition by run)
),
-- A bridge is kept only if one of its verses has no single-verse hypothesis.
finest_hypotheses as (
    from input_hypotheses
    where key = last_key or (key, last_key) not in (
        select (bridge.key, bridge.last_key)
        from (select distinct key, last_key from input_hypotheses where key < last_key) as bridge
        join (select distinct key from input_hypotheses where key = last_key) as single
            on single.key between bridge.key and bridge.last_key
        group by bridge.key, bridge.last_key
        having count(*) = bridge.last_key - bridge.key + 1
    )
),
units as (
    select key, last_key, max(key) filter (is_unit_start) over (order by key, last_key) as unit
    from (
        select key, last_key, coalesce(key > max(last_key) over preceding_rows, true) as is_unit_start
        from (select distinct key, last_key from finest_hypotheses)
        window preceding_rows as (
            order by key, last_key rows between unbounded preceding and 1 preceding
        )
    )
),
candidates as materialized (
    select
        unit, run, source,
        row_number() over () as candidate_id,
        arg_min(ref, key) as ref,
        string_agg(text, ' ' order by key) as text,
        min(confidence) as confidence,
        flatten(list(carried order by key)) as carried,
        max(max(last_key)) over (partition by unit) as last_key
    from finest_hypotheses join units using (key, last_key)
    group by unit, run, source
    qualify rank() over (partition by unit order by sum(last_key - key + 1) desc) = 1
),
ngram_lists as materialized (
    select unit, candidate_id, text_ngrams(text) as ngrams from candidates
),
ngram_rows as not materialized (
    select unit, candidate_id, len(ngrams) as ngram_count, unnest(ngrams) as ngram from ngram_lists
),
-- shared_count / (count ^ 0.2 * other_count ^ 0.8) factorises, so no pairwise comparison is needed.
support as (
    select unit, ngram, sum(ngram_count ^ -0.8) as support
    from ngram_rows group by all having count(*) > 1
),
similarities as (
    select candidate_id, sum(support - ngram_count ^ -0.8) * ngram_count ^ -0.2 as similarity
    from ngram_rows join support using (unit, ngram)
    group by candidate_id, ngram_count
)
select
    ref, text, run, source, coalesce(similarity, 0) as similarity, confidence, carried,
    unit as key, last_key
from candidates left join similarities using (candidate_id)
qualify row_number() over (
    partition by unit
    order by round(coalesce(similarity, 0), 9) desc, list_position(run_names, run), source
) = 1
order by unit;
