-- `renderings`. catalog/alignment_views.py defines the macros that depend on the version:
-- `rendering_pairs`, `rendering_links` and `rendering_problem`, and those that hold a pattern.

-- Each character stays one character, so offsets in the result are offsets in the text.
create macro fold_phrase(phrase_text) as replace(replace(lower(phrase_text), 'ς', 'σ'), '’', '''');

create macro normalise_phrase(phrase_text) as
    fold_phrase(trim(regexp_replace(nfc_normalize(phrase_text), '[\s\pZ]+', ' ', 'g')));

-- The character offsets of each occurrence of a phrase that begins and ends at word boundaries.
create macro phrase_matches(source_edition, phrase_text) as table
with
verse_pieces as (
    select key, folded_text, unnest(pieces) as piece, unnest(range(len(pieces))) as piece_index,
        len(pieces) as piece_count
    from (
        select key, fold_phrase(text) as folded_text,
            string_split(folded_text, normalise_phrase(phrase_text)) as pieces
        from verses
        where edition = source_edition and normalise_phrase(phrase_text) != ''
            and contains(fold_phrase(text), normalise_phrase(phrase_text))
    )
),
substring_matches as (
    select key, folded_text,
        (sum(length(piece) + length(normalise_phrase(phrase_text)))
            over (partition by key order by piece_index))::integer as match_end,
        match_end - length(normalise_phrase(phrase_text))::integer as match_start
    from verse_pieces
    where piece_index < piece_count - 1
)
select key, match_start, match_end
from substring_matches
where not is_inside_word(folded_text, match_start) and not is_inside_word(folded_text, match_end);

create macro renderings(source, phrase) as table
with
source_pairs as materialized (from rendering_pairs(source)),
matched_segments as (
    select distinct target, key, match_start, segment_index, segment, separator,
        parse_filename(filename) as file
    from rendering_links(source, phrase_terms(normalise_phrase(phrase)))
    join phrase_matches(source, phrase) using (key)
    where link_start >= match_start and link_end <= match_end
),
rendering_parts as (
    select target, key, match_start, segment_index,
        segment || case lead(segment_index) over occurrence - segment_index
            when 1 then separator
            else if(lead(segment_index) over occurrence is null, '', ' … ')
        end as part
    -- An index file may still have the links of a pair that has since been replaced.
    from matched_segments semi join source_pairs using (target, file)
    window occurrence as (partition by target, key, match_start order by segment_index)
),
spellings as (
    select target, spelling, count(*) as spelling_count
    from (
        select target, string_agg(part, '' order by segment_index) as spelling
        from rendering_parts
        group by target, key, match_start
    )
    group by all
),
rendering_counts as (
    select target, first(spelling order by spelling_count desc, spelling desc) as rendering,
        sum(spelling_count)::bigint as occurrences
    from spellings
    group by target, lower(spelling)
)
from (
    select target as edition, language, rendering, occurrences,
        occurrences / sum(occurrences) over (partition by target) as relative_frequency
    from rendering_counts join source_pairs using (target)
    union all
    -- Every column raises the error, so that no outer filter or projection can remove it.
    select error(message), error(message), error(message), error(message), error(message)
    from (select rendering_problem(source) as message)
    where if(message is null, false, error(message))
)
order by edition, occurrences desc, rendering;
