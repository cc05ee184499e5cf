-- Induced and proposed forms, overridden by human decisions. A rejected form has no rank.
create view lexicon as
select name, edition, language, form,
    if(status = 'rejected', null, row_number() over (
        partition by edition, language, name
        order by list_position(['approved', 'induced', 'proposed', 'rejected'], status),
            preference, form
    ))::integer as rank,
    status, confidence, occurrences, author, stale
from (
    select name, edition, language, form, status, confidence, occurrences,
        preference, null as author, stale
    from machine_forms anti join decisions using (edition, name, form)
    union all
    select name, edition, decisions.language, form, decisions.status,
        if(decisions.status = 'approved', 1, 0)::float, coalesce(occurrences, 0),
        decisions.preference, author, false
    from decisions left join machine_forms using (edition, name, form)
);

-- A name's aliases are its usual spellings in the other editions of the pivot's language.
create view names as
select collection, name, coalesce(aliases, []) as aliases, "pivot", occurrences, is_term, keys, stale
from found_names left join (
    select a.edition as "pivot", name, list(distinct form order by form) as aliases
    from editions a
    join editions b using (collection, language)
    join machine_forms on machine_forms.edition = b.edition
    where a.edition in (select "pivot" from found_names) and status = 'induced'
        and confidence > 0.8 and lower(form) != lower(name) and not regexp_matches(form, '[''’]s?$')
    group by all
) using ("pivot", name);
