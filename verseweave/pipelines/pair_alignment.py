"""Align sentence pairs that are in a file or in memory, without a catalog."""

import os
from typing import Any

from verseweave.align.aligner import MAX_TOKENS, align_words
from verseweave.align.pharaoh import convert_pairs, format_pharaoh_lines, read_pairs
from verseweave.runs.context import Context


def align_sentence_pairs(context: Context, pairs: Any) -> list[str]:
    """Return one line of Pharaoh links per pair of `pairs`: a path, a table or an iterable."""
    is_path = isinstance(pairs, str | os.PathLike)
    source_sentences, target_sentences = read_pairs(pairs) if is_path else convert_pairs(pairs)
    with context.progress.working("Aligning"):
        links = align_words(source_sentences, target_sentences, context.workers)
    if line_numbers := ", ".join(str(index + 1) for index in links.skipped_pairs):
        context.progress.note(
            f"Lines left unaligned, being over {MAX_TOKENS} tokens long: {line_numbers}."
        )
    return format_pharaoh_lines(links, len(source_sentences))
