"""The report's section on the names that have a rejected form and no approved one."""

from collections.abc import Callable, Iterator

from lxml.builder import E

from verseweave.catalog.snapshot import Snapshot
from verseweave.lexicon.draft_listing import DraftListing
from verseweave.lexicon.draft_spellings import DraftSpellings
from verseweave.schemas.relations import Kind
from verseweave.writers.page import Element, build_table


def render_rejected_names(
    snapshot: Snapshot, run: str, format_ref: Callable[[str], str]
) -> Iterator[Element]:
    """Render each such name or term of `run`, with the spellings that the draft has for it."""
    if snapshot.get_run_attributes(run).target not in snapshot.entries[Kind.DECISIONS]:
        return
    spellings = DraftSpellings(snapshot, run)
    rows = [
        (
            name.key,
            ", ".join(name.forms.rejected),
            ", ".join(name.spelling_counts) or "(not found)",
            len(name.mentions),
            format_ref(spellings.drafts.refs[name.mentions[0].verse_index]),
        )
        for name in DraftListing(snapshot, spellings).list_rejected_names()
    ]
    if rows:
        yield E.h2("Names that need a form")
        yield build_table(["Name", "Rejected", "In the draft", "Verses", "First in"], rows)
        yield E.p(
            "No form of these is approved, so the draft may copy a source's spelling or omit them.",
            {"class": "note"},
        )
