"""`corpus align`: word alignment of editions."""

from collections.abc import Sequence

from verseweave.align.aligner import MAX_TOKENS
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import InputError, format_list
from verseweave.runs.context import Context
from verseweave.schemas.records import Aligned

ALL_EDITIONS = "all"


def align_with_targets(
    context: Context, snapshot: Snapshot, source: str, names: Sequence[str], seed: str | None
) -> list[Aligned]:
    """Align `source` with `names`, which are editions, `all`, `family:NAME` or `genus:NAME`."""
    from verseweave.align.store import align_editions

    targets = _resolve_targets(snapshot, source, names)
    snapshot.parse_passages(source, seed or "all")
    entries = align_editions(
        snapshot,
        source,
        targets,
        required_targets=names,
        seed=seed,
        workers=context.workers,
        progress=context.progress,
    )
    if skipped_targets := [target for target in targets if target not in entries]:
        context.progress.note(
            f"Skipped, having no verse of {source} in the seed: {format_list(skipped_targets)}."
        )
    if skipped_refs := [
        ref if len(targets) == 1 else f"{target} {ref}"
        for target, entry in entries.items()
        for ref in entry.attributes["skipped_refs"]
    ]:
        context.progress.note(
            f"Left unaligned, being over {MAX_TOKENS} tokens long: {format_list(skipped_refs)}."
        )
    return [
        Aligned(source, target, entry.attributes["verses"], entry.row_count)
        for target, entry in entries.items()
    ]


def _resolve_targets(snapshot: Snapshot, source: str, names: Sequence[str]) -> list[str]:
    from verseweave.rank.selection import list_related_editions

    candidates = dict.fromkeys(snapshot.list_parallel_editions(source))
    del candidates[source]
    targets: list[str] = []
    for name in names:
        if name in candidates:
            targets.append(name)
        elif name.lower() == ALL_EDITIONS:
            targets += candidates
        elif name.lower().startswith(("family:", "genus:")):
            targets += filter(candidates.__contains__, list_related_editions(snapshot, name))
        else:
            snapshot.get_edition(name)
            raise InputError(f"{source} and {name} must be two editions with verses in common.")
    if not targets:
        raise InputError(f"The targets {','.join(names)!r} have no edition to align with {source}.")
    return list(dict.fromkeys(targets))
