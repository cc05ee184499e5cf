"""A model's input lines, with names and literals as tags, and the decoding of its translations."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np

from verseweave.adapters.engine import Translation
from verseweave.adapters.files import write_lines
from verseweave.catalog.runs import HypothesisBatch
from verseweave.literals.editing import replace_spans
from verseweave.literals.masking import MASKS, list_restorations
from verseweave.names.masking import MAX_TAGS, NAME_TAG_FORMAT, restore_names
from verseweave.names.tagger import NameTagger
from verseweave.schemas.records import Hypothesis
from verseweave.schemas.verses import Spans, Verses
from verseweave.text.normalise import normalise_text
from verseweave.text.tokenise import fold_case
from verseweave.train.masks import LineMasker, assign_tags, replace_tags

DRAFTED = "drafted"
"""The role of a requested verse."""
HELD_OUT = "held_out"
"""The role of a validation verse of the seed."""


@dataclass(frozen=True, kw_only=True)
class InputLine:
    """One line for a model to translate. Plain text has no `ref` or keys."""

    text: str
    tag_entries: dict[str, dict[str, str]]
    """For each tag in `text`: `target` is the form to restore, `carried` is "yes" if that form is
    unconfirmed, and the key `literal` marks a literal rather than a name."""
    source: str
    role: str = DRAFTED
    ref: str = ""
    key: int = 0
    last_key: int = 0

    def to_json(self) -> list[Any]:
        """Return the row of `lines.json`, which is also hashed into the job's directory name."""
        return [
            self.text,
            self.tag_entries,
            self.source,
            self.role,
            self.ref,
            self.key,
            self.last_key,
        ]

    @classmethod
    def from_json(cls, row: Sequence[Any]) -> Self:
        text, tag_entries, source, role, ref, key, last_key = row
        return cls(
            text=text,
            tag_entries=tag_entries,
            source=source,
            role=role,
            ref=ref,
            key=key,
            last_key=last_key,
        )


@dataclass(frozen=True, kw_only=True)
class LineEncoder:
    """Converts the text of the edition `source` to input lines for translation into `target`."""

    tagger: NameTagger | None
    """None if names stay as text."""
    masker: LineMasker | None
    """None for a model that was trained without literal tags."""
    source: str
    target: str
    direction_tag: str
    lower: bool

    def encode_verses(self, verses: Verses, spans: Spans, role: str) -> list[InputLine]:
        """Return a line for each of `spans` that has text in `verses`."""
        texts = verses.get_texts(spans)
        spans = spans.filter_rows(np.array(list(map(bool, texts)), bool))
        return [
            replace(line, role=role, ref=ref, key=key, last_key=last_key)
            for line, ref, key, last_key in zip(
                self.encode_texts(list(filter(None, texts)), spans),
                verses.get_refs(spans),
                spans.keys.tolist(),
                spans.last_keys.tolist(),
                strict=True,
            )
        ]

    def encode_texts(self, texts: Sequence[str], spans: Spans | None = None) -> list[InputLine]:
        """Return a line for each of `texts`. `spans` are their verses, if they are verses."""
        maskings = [
            self.masker.mask_source(self.source, text) if self.masker else (text, {})
            for text in texts
        ]
        lines = self._tag_names([masked_text for masked_text, _ in maskings], spans)
        return [
            _tag_literals(line, literal_forms) if literal_forms else line
            for line, (_, literal_forms) in zip(lines, maskings, strict=True)
        ]

    def _tag_names(self, texts: Sequence[str], spans: Spans | None) -> Iterator[InputLine]:
        tagger, apply_case = self.tagger, fold_case if self.lower else str
        if tagger is None:
            yield from (self._build_line(apply_case(text), {}) for text in texts)
            return
        default_forms = tagger.get_primary_forms(self.target)
        is_confirmed = (
            [bool(forms) and forms[0].status != "proposed" for forms in tagger.lexicon.target_forms]
            if self.target == tagger.target
            else list(map(bool, default_forms))
        )
        for verse in tagger.mask_texts(self.source, texts, spans):
            tag_entries = {
                NAME_TAG_FORMAT.format(tag_index): {
                    "target": default_forms[name_id] or verse.get_form(name_id) or "",
                    "carried": "" if is_confirmed[name_id] else "yes",
                }
                for tag_index, name_id in enumerate(verse.tag_order)
            }
            yield self._build_line(
                verse.map_text(apply_case).format_tagged_text(verse.tag_order), tag_entries
            )

    def _build_line(self, text: str, tag_entries: dict[str, dict[str, str]]) -> InputLine:
        return InputLine(
            text=self.direction_tag + text, tag_entries=tag_entries, source=self.source
        )


def _tag_literals(line: InputLine, literal_forms: Mapping[str, str]) -> InputLine:
    """Turn the masks in `literal_forms` into tags. Those beyond `MAX_TAGS` become text again."""
    entries = line.tag_entries | {
        mask: {"target": form, "carried": "", "literal": "yes"}
        for mask, form in literal_forms.items()
    }
    tags = dict(islice(assign_tags(line.text).items(), MAX_TAGS))
    replacements = {token: entry["target"] for token, entry in entries.items()} | tags
    return replace(
        line,
        text=replace_tags(line.text, replacements),
        tag_entries={tag: entries[token] for token, tag in tags.items() if token in entries},
    )


def merge_line_spans(lines: Sequence[InputLine]) -> Spans:
    keys, last_keys = np.array([(line.key, line.last_key) for line in lines], np.int64).T
    return Spans.merge_ranges(keys, last_keys)


def save_lines(directory: Path, lines: Sequence[InputLine]) -> None:
    """Write `test.src` for the engine, and `lines.json` for `load_lines`."""
    directory.mkdir(parents=True, exist_ok=True)
    write_lines(directory / "test.src", [line.text for line in lines])
    (directory / "lines.json").write_text(
        json.dumps([line.to_json() for line in lines], ensure_ascii=False), encoding="utf-8"
    )


def load_lines(directory: Path) -> list[InputLine]:
    return list(map(InputLine.from_json, json.loads((directory / "lines.json").read_text("utf-8"))))


def decode_hypothesis(line: InputLine, translation: Translation) -> Hypothesis:
    """Restore the names and literals of `translation`, and flag the unconfirmed names."""
    literals = {
        tag: entry["target"] for tag, entry in line.tag_entries.items() if "literal" in entry
    }
    masks = {tag: {"target": mask} for tag, mask in zip(literals, MASKS, strict=False)}
    text = restore_names(translation.text, line.tag_entries | masks)
    text = normalise_text(
        replace_spans(text, list(list_restorations(text, list(literals.values()))))
    )
    return Hypothesis(
        line.ref,
        text,
        translation.confidence,
        [
            entry["target"]
            for entry in line.tag_entries.values()
            if entry["carried"] and entry["target"] in text
        ],
    )


def group_hypotheses(
    lines: Sequence[InputLine], translations: Sequence[Translation], role: str
) -> dict[str, HypothesisBatch]:
    """Decode the translations of the lines with `role`, by source. Empty ones are omitted."""
    rows_by_source: dict[str, list[tuple[InputLine, Hypothesis]]] = {}
    for line, translation in zip(lines, translations, strict=True):
        if line.role == role and (hypothesis := decode_hypothesis(line, translation)).text:
            rows_by_source.setdefault(line.source, []).append((line, hypothesis))
    return {
        source: HypothesisBatch(
            Spans(
                np.array([line.key for line, _ in rows], np.int64),
                np.array([line.last_key for line, _ in rows], np.int64),
            ),
            [hypothesis for _, hypothesis in rows],
        )
        for source, rows in rows_by_source.items()
    }
