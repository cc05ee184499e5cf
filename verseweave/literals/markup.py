"""Give a hypothesis's HTML tags the source's order and spacing, so that they nest correctly."""

from dataclasses import replace

import regex

from verseweave.literals.detection import TAG_PATTERN
from verseweave.schemas.records import Hypothesis, Word

_TAG = regex.compile(f"({TAG_PATTERN})")
_ATTACHED_PUNCTUATION = regex.compile(r"[.,;:!?\p{Pe}\p{Pf}]")


def arrange_tags(hypothesis: Hypothesis, source_text: str) -> Hypothesis:
    """Return `hypothesis` with its tags arranged, if it has the same ones as `source_text`.

    An engine treats a tag as a word, so it may write `</b>` first, or a space after `<b>`.
    """
    source_parts, parts = _TAG.split(source_text), _TAG.split(hypothesis.text)
    tags = source_parts[1::2]
    if not tags or sorted(tags) != sorted(parts[1::2]):
        return hypothesis
    source_runs = source_parts[::2]
    runs = _merge_runs([run.strip() for run in parts[::2]], source_runs)
    text = runs[0]
    for index, tag in enumerate(tags):
        previous_run, next_run = source_runs[index], source_runs[index + 1]
        has_space_before, has_space_after = previous_run.endswith(" "), next_run.startswith(" ")
        # A tag that touches punctuation in the source may lie between two words here.
        is_between_words = parts[2 * index].endswith(" ") or parts[2 * index + 2].startswith(" ")
        if is_between_words and previous_run and next_run and not has_space_before:
            has_space_after |= tag.startswith("</")
            has_space_before = not has_space_after and not tag.startswith("<br")
        run = runs[index + 1]
        has_space_after &= not _ATTACHED_PUNCTUATION.match(run)
        text = text.rstrip() + " " if has_space_before else text
        text += tag + " " * has_space_after + run
    text = text.strip()
    return replace(hypothesis, text=text, words=_relocate_words(hypothesis, text))


def _merge_runs(runs: list[str], source_runs: list[str]) -> list[str]:
    """Move the text of each run that is empty in the source into the nearest one that is not."""
    indices = [index for index, run in enumerate(source_runs) if run.strip()] or [0]
    merged_runs = [""] * len(runs)
    for index, run in enumerate(runs):
        nearest_index = min(indices, key=lambda other_index: abs(other_index - index))
        separator = "" if _ATTACHED_PUNCTUATION.match(run) else " "
        merged_runs[nearest_index] = f"{merged_runs[nearest_index]}{separator}{run}".strip()
    return merged_runs


def _relocate_words(hypothesis: Hypothesis, text: str) -> list[Word]:
    """Return the words of `hypothesis` with their offsets in `text`. Only tags have moved."""
    blanked_text = _TAG.sub(lambda match: " " * len(match[0]), text)
    tag_starts = [(match[0], match.start()) for match in _TAG.finditer(text)]
    words, end = [], 0
    for word in hypothesis.words:
        if tag_start := next((pair for pair in tag_starts if pair[0] == word.text), None):
            tag_starts.remove(tag_start)
            words.append(word._replace(start=tag_start[1]))
        elif (start := blanked_text.find(word.text, end)) >= 0:
            words.append(word._replace(start=start))
            end = start + len(word.text)
    return sorted(words, key=lambda word: word.start)
