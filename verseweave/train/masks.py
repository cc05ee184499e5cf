"""Literals as tags in a model's lines. They share the names' tags, numbered in source order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from verseweave.adapters.files import read_parallel_lines, write_lines
from verseweave.literals.detection import Literal, may_have_literal
from verseweave.literals.masking import MASK_PATTERN, MASKS, mask_literals
from verseweave.literals.protection import LiteralProtector
from verseweave.names.masking import MAX_TAGS, NAME_TAG_FORMAT

_TAG_OR_MASK_PATTERN = re.compile(rf"{NAME_TAG_FORMAT.format('')}\d+|{MASK_PATTERN.pattern}")
_DIRECTION_TAGS_PATTERN = re.compile(r"(?:(?:__opt_\S+|__synthetic|<2\S+>) )*")


@dataclass(frozen=True)
class LineMasker:
    """`editions` names the protector's target, and then its sources."""

    protector: LiteralProtector
    editions: Sequence[str]

    def _find_literals(self, edition: str, text: str) -> list[Literal]:
        conventions = [self.protector.conventions, *self.protector.source_conventions]
        return conventions[self.editions.index(edition)].find_literals(text)

    def mask_source(self, edition: str, text: str) -> tuple[str, dict[str, str]]:
        """Return `text` with masks, and the target's form of the literal behind each mask."""
        literals = self._find_literals(edition, text)
        required_literals = self.protector.select_required(literals)
        forms = map(self.protector.conventions.format_literal, required_literals)
        return mask_literals(text, literals, required_literals), dict(
            zip(MASKS, forms, strict=False)
        )

    def tag_pair(
        self, source: str, target: str, source_line: str, target_line: str
    ) -> tuple[str, str]:
        """Tag the literals that both lines of a training pair have."""
        if not may_have_literal(target_line):
            return source_line, target_line
        prefix = "".join(_DIRECTION_TAGS_PATTERN.findall(source_line)[:1])
        source_text = source_line.removeprefix(prefix)
        source_literals = self._find_literals(source, source_text)
        target_literals = self._find_literals(target, target_line)
        units = {literal.key: literal.unit for literal in target_literals}
        shared_literals = [
            literal if literal.unit == units[literal.key] else literal.drop_unit()
            for literal in source_literals
            if literal.key in units
        ]
        source_text = mask_literals(source_text, source_literals, shared_literals)
        if not shared_literals or len(tags := assign_tags(source_text)) > MAX_TAGS:
            return source_line, target_line
        target_text = mask_literals(target_line, target_literals, shared_literals)
        return prefix + replace_tags(source_text, tags), replace_tags(target_text, tags)

    def tag_shard(self, directory: Path) -> None:
        """Tag the literals in the `train` and `valid` files of the shard in `directory`."""
        for split in ("train", "valid"):
            refs = (directory / f"{split}.refs").read_text("utf-8").split("\n")[:-1]
            if not refs:
                continue
            pairs = [
                self.tag_pair(source, target, source_line, target_line)
                for ref, source_line, target_line in zip(
                    refs, *read_parallel_lines(directory, split), strict=True
                )
                for source, target in [ref.split("\t")[-2:]]
            ]
            for suffix, lines in zip(("src", "tgt"), zip(*pairs, strict=True), strict=True):
                write_lines(directory / f"{split}.{suffix}", lines)


def assign_tags(source_text: str) -> dict[str, str]:
    """Map the name tags and masks of `source_text` to new tags, in order of first occurrence."""
    tokens = dict.fromkeys(_TAG_OR_MASK_PATTERN.findall(source_text))
    return {token: NAME_TAG_FORMAT.format(index) for index, token in enumerate(tokens)}


def replace_tags(text: str, replacements: Mapping[str, str]) -> str:
    return _TAG_OR_MASK_PATTERN.sub(lambda match: replacements.get(match[0], match[0]), text)
