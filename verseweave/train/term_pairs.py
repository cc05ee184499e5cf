"""Training pairs of a source's word for a key term and the target's approved rendering."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from verseweave.adapters.files import read_parallel_lines, write_lines
from verseweave.catalog.decisions import read_form_decisions
from verseweave.names.key_terms import KeyTerm, list_approved_terms
from verseweave.names.reference_editions import ENGLISH
from verseweave.names.term_words import WordIndex
from verseweave.names.wildcards import compile_renderings
from verseweave.schemas.verses import NO_SPANS, Spans, Verses
from verseweave.shards.pipeline import Shard
from verseweave.text.tokenise import fold_case


class TermPair(NamedTuple):
    term_key: str
    source_line: str
    target_line: str


def list_term_pairs(shard: Shard) -> list[TermPair]:
    """Return a pair for each approved rendering and each source that has a word for its term.

    Of the target's text, only `shard`'s training verses are read.
    """
    snapshot = shard.snapshot
    # A model with name tags never sees a name's spelling. Without tags, names are terms too.
    term_keys = (
        shard.tagger.lexicon.term_keys
        if shard.tagger
        else list(read_form_decisions(snapshot, shard.target))
    )
    if not (terms := list_approved_terms(snapshot, shard.target, shard.sources, term_keys)):
        return []
    held_out_spans = Spans.union([shard.query_valid_spans(), shard.test_spans])
    training_verses = shard.seed.filter_rows(~shard.seed.mask_overlapping(held_out_spans))
    target_forms = [list(_list_target_forms(term, training_verses)) for term in terms]
    apply_case, pairs = fold_case if shard.settings.lower else str, []
    for source, direction_tag in zip(shard.sources, shard.tags_into_target, strict=True):
        verses = snapshot.read_verses(source)
        excluded_spans = Spans.union(
            [shard.test_spans, shard.misaligned_spans.get(source, NO_SPANS)]
        )
        index = WordIndex(verses.filter_rows(~verses.mask_overlapping(excluded_spans)))
        is_english = snapshot.get_edition(source).language == ENGLISH
        for term, forms in zip(terms, target_forms, strict=True):
            words = index.find_term_words(
                index.find_rows(term.verse_keys),
                term.label,
                uses_gloss=is_english or not term.has_id,
            )
            # The index is in lower case, so the source's usual spelling is looked up.
            if words and (spelling := _find_commonest_match(words[0], term, index.verses)):
                source_line = direction_tag + apply_case(spelling)
                pairs += [TermPair(term.name, source_line, apply_case(form)) for form in forms]
    return list(dict.fromkeys(pairs))


def _list_target_forms(term: KeyTerm, training_verses: Verses) -> Iterator[str]:
    """Yield the renderings. One with a wildcard needs a match in `training_verses`."""
    rejected_forms = set(map(fold_case, term.rejected_forms))
    for rendering in term.renderings:
        if "*" not in rendering:
            yield rendering
        # The words in a gap, such as `reino * Dios`, belong to one verse and not to the term.
        elif all(word.strip("*") for word in rendering.split()):
            form = _find_commonest_match(rendering, term, training_verses)
            if form and fold_case(form) not in rejected_forms:
                yield form


def _find_commonest_match(rendering: str, term: KeyTerm, verses: Verses) -> str | None:
    has_term = verses.mask_overlapping(Spans(term.verse_keys, term.verse_keys))
    pattern = compile_renderings((rendering,))
    counts = Counter(
        form for text in verses.filter_rows(has_term).texts for form in pattern.findall(text)
    )
    return max(counts, key=counts.__getitem__, default=None)


def append_term_pairs(directory: Path, pairs: Sequence[TermPair]) -> None:
    """Append `pairs` to the `train` split of the shard in `directory`."""
    source_lines, target_lines = read_parallel_lines(directory, "train")
    write_lines(directory / "train.src", [*source_lines, *(pair.source_line for pair in pairs)])
    write_lines(directory / "train.tgt", [*target_lines, *(pair.target_line for pair in pairs)])
