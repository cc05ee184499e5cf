"""Filters a ranking, and selects the sources that a run will use."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from verseweave.catalog.requested_verses import drop_stray_verses
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, get_choice
from verseweave.schemas.language_codes import canonicalise_language, is_same_language
from verseweave.schemas.names import UNDETERMINED
from verseweave.schemas.records import Edition, RankedSource, Ranking
from verseweave.schemas.verses import Spans

# Relative to the source that has the most requested verses.
MIN_PASSAGE_COVERAGE = 0.8
_MAX_LISTED_SOURCES = 8


def filter_by_coverage(
    ranking: Ranking, requested_spans: Spans, spans_by_edition: Mapping[str, Spans]
) -> Ranking:
    """Pass over the sources that have too few of `requested_spans`, and renumber the ranks."""
    # One edition's stray verses must not make all the others look incomplete.
    requested_spans = drop_stray_verses(requested_spans) or requested_spans
    verse_counts = {
        ranked_source.source: int(
            requested_spans.mask_overlapping(spans_by_edition[ranked_source.source]).sum()
        )
        for ranked_source in ranking.sources
    }
    min_verse_count = max(1, MIN_PASSAGE_COVERAGE * max(verse_counts.values(), default=0))
    exclusion_reasons = {
        source: f"{'too few' if count else 'none'} of the verses wanted"
        for source, count in verse_counts.items()
        if count < min_verse_count
    }
    remaining_sources = [
        ranked_source
        for ranked_source in ranking.sources
        if ranked_source.source not in exclusion_reasons
    ]
    reranked_sources = [
        replace(ranked_source, rank=rank)
        for rank, ranked_source in enumerate(remaining_sources, start=1)
    ]
    return Ranking(reranked_sources, ranking.passed_over | exclusion_reasons)


def exclude_language(ranking: Ranking, language: str) -> Ranking:
    """Pass over the editions in `language`, the target's, which a low-resource project lacks."""
    exclusion_reasons = {
        ranked_source.source: "the target's own language"
        for ranked_source in ranking.sources
        if is_same_language(ranked_source.language, language)
    }
    remaining_sources = [
        ranked_source
        for ranked_source in ranking.sources
        if ranked_source.source not in exclusion_reasons
    ]
    return Ranking(remaining_sources, ranking.passed_over | exclusion_reasons)


def select_top_sources(ranking: Ranking, source_count: int) -> Ranking:
    """Return the first `source_count` sources, with one edition per language."""
    selected_sources: list[RankedSource] = []
    source_by_language: dict[str, str] = {}
    passed_over = dict(ranking.passed_over)
    for ranked_source in ranking.sources:
        if len(selected_sources) == source_count:
            break
        language = canonicalise_language(ranked_source.language)
        if language in source_by_language and language != UNDETERMINED:
            passed_over[ranked_source.source] = f"same language as {source_by_language[language]}"
        else:
            source_by_language[language] = ranked_source.source
            selected_sources.append(ranked_source)
    return Ranking(selected_sources, passed_over)


def is_source_set(snapshot: Snapshot, name: str) -> bool:
    return name not in snapshot.editions and name.lower().startswith(
        ("family:", "genus:", "sparse:")
    )


def list_set_members(
    snapshot: Snapshot, ranking: Ranking, set_name: str, random_seed: int
) -> list[str]:
    """List the sources of `family:NAME`, `genus:NAME`, `sparse:N` or `sparse:N:FAMILY`.

    A sparse set takes a random language from each genus in turn (Zhou, Sperber and Waibel 2018).
    """
    kind, _, value = (part.strip() for part in set_name.lower().partition(":"))
    editions = [
        snapshot.get_edition(member.source)
        for member in select_top_sources(ranking, len(ranking.sources)).sources
    ]
    count, _, family = value.partition(":") if kind == "sparse" else ("", "", value)
    groups = _group_editions(editions, kind, set_name)
    if kind != "sparse":
        return [member.edition for member in get_choice(kind, family, groups)]
    pool = get_choice("family", family, groups) if family else editions
    if not count.isdecimal() or not 0 < int(count) <= len(pool):
        raise InputError(f"In {set_name}, give a number of sources from 1 to {len(pool)}.")
    counts_by_group: Counter[str | None] = Counter()
    round_by_edition = {}
    for member in random.Random(random_seed).sample(pool, len(pool)):
        counts_by_group[member.genus or member.family] += 1
        round_by_edition[member.edition] = counts_by_group[member.genus or member.family]
    selected_editions = sorted(round_by_edition, key=round_by_edition.__getitem__)[: int(count)]
    return [member.edition for member in pool if member.edition in selected_editions]


def list_related_editions(snapshot: Snapshot, set_name: str) -> list[str]:
    """List every edition of `family:NAME` or `genus:NAME`, with no target to rank them for."""
    kind, _, value = (part.strip() for part in set_name.lower().partition(":"))
    if kind == "sparse":
        raise InputError(f"{set_name} selects sources for a target. Give --target.")
    groups = _group_editions(snapshot.editions.values(), kind, set_name)
    return [edition.edition for edition in get_choice(kind, value, groups)]


def _group_editions(
    editions: Iterable[Edition], kind: str, set_name: str
) -> dict[str, list[Edition]]:
    """Group by lower-case genus if `kind` is `genus`, and otherwise by family."""
    groups: dict[str, list[Edition]] = {}
    for edition in editions:
        if group := edition.genus if kind == "genus" else edition.family:
            groups.setdefault(group.lower(), []).append(edition)
    if not groups:
        raise InputError(
            f"{set_name} needs families. Load them with `corpus languages import FILE`."
        )
    return groups


def check_sources(snapshot: Snapshot, target: str, sources: Sequence[str]) -> None:
    """Raise `InputError` if one of `sources` is `target` or is in another collection."""
    collection = snapshot.get_edition(target).collection
    for source in sources:
        if source == target:
            raise InputError(f"{target} cannot be its own source. Take it out of the sources.")
        if snapshot.get_edition(source).collection != collection:
            raise InputError(f"{source} is not in the collection of {target}, {collection!r}.")


def format_passed_over(passed_over: Mapping[str, str]) -> str:
    """Format the passed-over editions, grouped by reason."""
    by_reason: dict[str, list[str]] = {}
    for source, reason in passed_over.items():
        by_reason.setdefault(reason, []).append(source)
    return "; ".join(
        f"{_format_source_list(sources)} ({reason})" for reason, sources in by_reason.items()
    )


def _format_source_list(sources: Sequence[str]) -> str:
    omitted_count = len(sources) - _MAX_LISTED_SOURCES
    return ", ".join(sources[:_MAX_LISTED_SOURCES]) + f" and {omitted_count} more" * (
        omitted_count > 0
    )
