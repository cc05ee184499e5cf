"""The rows of the Names page, as JSON."""

import threading
from collections.abc import Iterator
from functools import lru_cache

from verseweave.catalog.runs import get_combined_entry
from verseweave.catalog.snapshot import Snapshot
from verseweave.lexicon.draft_listing import DraftListing, DraftName
from verseweave.lexicon.draft_spellings import DraftSpellings, Mention
from verseweave.names.term_lists import split_term_key
from verseweave.names.wildcards import compile_renderings
from verseweave.review.chapters import Json, RunReview
from verseweave.schemas.relations import Kind
from verseweave.text.tokenise import fold_case

_MAX_CACHED_RUNS, _MAX_EXAMPLES, _MAX_LEXICON_FORMS = 4, 3, 2


class SpellingsCache:
    """Retains a run's `DraftSpellings` until its drafts, the lexicon or `term_verses` change."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._get_spellings_by_run = lru_cache(_MAX_CACHED_RUNS)(lambda *files: {})

    def get_spellings(self, snapshot: Snapshot, run: str, target: str) -> DraftSpellings:
        entries = [
            get_combined_entry(snapshot, run),
            *snapshot.entries[Kind.NAMES].values(),
            *(snapshot.entries[kind].get(target) for kind in (Kind.FORMS, Kind.TERMS)),
        ]
        with self._lock:
            spellings_by_run = self._get_spellings_by_run(
                *(entry and entry.file for entry in entries)
            )
            if run not in spellings_by_run:
                spellings_by_run[run] = DraftSpellings(snapshot, run)
            return spellings_by_run[run]


class NameRows:
    def __init__(self, review: RunReview, cache: SpellingsCache) -> None:
        self.review = review
        self._spellings = cache.get_spellings(review.snapshot, review.run, review.target)
        self.listing = DraftListing(review.snapshot, self._spellings)

    def build_row(self, key: str) -> Json:
        name = self.listing.get_name(key)
        label, term_id = split_term_key(key)
        return {
            "key": key,
            "label": label,
            "termId": term_id,
            "isTerm": name.is_term,
            "status": name.status,
            "verseCount": len(name.mentions),
            "unmatchedCount": sum(not mention.spelling for mention in name.mentions),
            "outdatedCount": name.outdated_count,
            "decided": name.forms._asdict(),
            "forms": list(self._iterate_forms(name)),
            "examples": [self._build_example(key, mention) for mention in _select_examples(name)],
            "history": [
                change._asdict()
                | {
                    "forms": change.forms._asdict(),
                    "previous_forms": change.previous_forms._asdict(),
                }
                for change in name.history
            ],
        }

    def _iterate_forms(self, name: DraftName) -> Iterator[Json]:
        """Yield the approved forms, the draft's, the rejected ones and then the lexicon's."""
        lexicon_forms = self._spellings.get_lexicon_forms(name.key)
        # Drafts do not use the lexicon's proposals, so one is shown only outside the draft.
        other_forms = [
            form
            for form, status in lexicon_forms.items()
            if status == "induced" or not name.mentions
        ]
        folded_decisions = set(map(fold_case, name.decisions))
        drafted_forms = [
            form for form in name.spelling_counts if fold_case(form) not in folded_decisions
        ]
        forms = [*name.forms.approved, *drafted_forms, *name.forms.rejected]
        folded_forms = set(map(fold_case, forms))
        forms += [
            form for form in other_forms[:_MAX_LEXICON_FORMS] if fold_case(form) not in folded_forms
        ]
        for form in forms:
            pattern, decision = compile_renderings((form,)), name.decisions.get(form)
            yield {
                "form": form,
                "status": decision and decision.status,
                "author": decision and decision.author,
                "isGuess": name.is_guess(form),
                "verseCount": sum(
                    count
                    for spelling, count in name.spelling_counts.items()
                    if pattern.fullmatch(spelling)
                ),
            }

    def _build_example(self, key: str, mention: Mention) -> Json:
        review, drafts, index = self.review, self._spellings.drafts, mention.verse_index
        first_key, last_key = int(drafts.keys[index]), int(drafts.last_keys[index])
        example: Json = {
            "ref": drafts.refs[index],
            "section": next(
                section for section, bounds in review.sections.items() if first_key <= bounds[1]
            ),
            "draft": _split_at_match(drafts.texts[index], (mention.spelling,)),
        }
        # The pivot is in the language of the keys.
        for source in (self._spellings.pivot, *review.sources):
            entry = review.snapshot.entries[Kind.EDITION].get(source)
            if entry and source != review.target:
                texts = review.cache.read_rows(entry, first_key, last_key)["text"].to_pylist()
                if texts:
                    spellings = tuple(self._spellings.list_source_spellings(key))
                    parts = _split_at_match(" ".join(texts), spellings)
                    return example | {"source": source, "sourceText": parts}
        return example


def _select_examples(name: DraftName) -> list[Mention]:
    """Return the first mention of each spelling, the commonest spelling first."""
    first_mentions = {fold_case(mention.spelling): mention for mention in reversed(name.mentions)}
    spellings = [*map(fold_case, name.spelling_counts), ""]
    return [first_mentions[form] for form in spellings if form in first_mentions][:_MAX_EXAMPLES]


def _split_at_match(text: str, forms: tuple[str, ...]) -> list[str]:
    """Return the text before the first of `forms`, that form and the rest, or else `[text]`."""
    match = compile_renderings(forms).search(text)
    return [text[: match.start()], match[0], text[match.end() :]] if match else [text]
