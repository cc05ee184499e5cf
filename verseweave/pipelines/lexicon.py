"""`corpus lexicon build` and `corpus lexicon list`."""

from dataclasses import replace

from verseweave.catalog.decisions import REJECTED
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, format_list, get_choice
from verseweave.lexicon.listing import LexiconFilter, LexiconQuery
from verseweave.progress import Progress
from verseweave.runs.context import Context
from verseweave.schemas.names import BIBLE
from verseweave.schemas.records import BuiltLexicon, NameForm
from verseweave.schemas.relations import Kind


def build_lexicon(
    context: Context, snapshot: Snapshot, *, collection: str | None, pivot: str | None
) -> BuiltLexicon:
    """Build the lexicon of `collection`: by default the pivot's, the only one, or the Bible."""
    # Imported lazily, because listing the lexicon does not need the aligner.
    from verseweave.lexicon.build import LexiconBuilder

    collections: dict[str, list[str]] = {}
    for edition in snapshot.editions.values():
        collections.setdefault(edition.collection, []).append(edition.edition)
    if pivot:
        pivot_collection = snapshot.get_edition(pivot).collection
        if collection not in (None, pivot_collection):
            raise InputError(f"The pivot {pivot} is not in the collection {collection!r}.")
        collection = pivot_collection
    if collection is None:
        collection = next(iter(collections)) if len(collections) == 1 else BIBLE
    editions = get_choice("collection", collection, collections)
    return LexiconBuilder(
        snapshot, editions, pivot, context.workers, context.progress
    ).build_lexicon()


def list_name_forms(
    snapshot: Snapshot, selection: LexiconFilter, progress: Progress
) -> list[NameForm]:
    """Return the lexicon rows that match `selection`."""
    warn_if_lexicon_stale(snapshot, selection, progress)
    listing = LexiconQuery(snapshot, selection)
    with progress.working("Reading the lexicon"):
        table = listing.fetch_table()
        if selection.best and (names := _list_names_without_form(snapshot, selection)):
            progress.note(
                f"Not listed, since all their forms are rejected: {format_list(names)}. "
                "See --status rejected."
            )
        return list(map(NameForm, *table.to_pydict().values(), listing.find_examples(table)))


def _list_names_without_form(snapshot: Snapshot, selection: LexiconFilter) -> list[str]:
    """List the selected names that have only rejected forms in a selected edition."""
    if not snapshot.entries[Kind.DECISIONS]:
        return []
    name_filter = LexiconFilter(selection.names, selection.editions, passages=selection.passages)

    def query_names(lexicon_filter: LexiconFilter) -> set[tuple[str, str]]:
        table = LexiconQuery(snapshot, lexicon_filter).fetch_table()
        return set(zip(table["name"].to_pylist(), table["edition"].to_pylist(), strict=True))

    if rejected_pairs := query_names(replace(name_filter, statuses=[REJECTED])):
        names = sorted({name for name, _ in rejected_pairs})
        rejected_pairs -= query_names(LexiconFilter(names, selection.editions, best=True))
    return sorted({name for name, _ in rejected_pairs})


def warn_if_lexicon_stale(snapshot: Snapshot, selection: LexiconFilter, progress: Progress) -> None:
    """Report a note if an edition in `selection` changed after its forms were induced."""
    entries = snapshot.entries[Kind.FORMS]
    if any(
        snapshot.list_changed_inputs(entries[name])
        for name in selection.editions or entries
        if name in entries
    ):
        progress.note("The text has changed since `corpus lexicon build`. Run it again.")
