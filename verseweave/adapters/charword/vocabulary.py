"""Reversible word tokenisation, and the character and word vocabularies of a model."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from pathlib import Path

PAD_ID, UNKNOWN_ID, START_ID, END_ID = range(4)
SPECIAL_TOKENS = ["<pad>", "<unknown>", "<start>", "<end>"]
MAX_TOKEN_LENGTH = 24
"""A longer word, such as a clause in a script without spaces, is split into several tokens."""

_JOINER = "\x1f"
"""The prefix of a token that follows the previous token without a space."""
_NAME_TAG = re.compile(r"(__NE\d+)")
_VOCABULARY_FILE = "vocabulary.json"


def tokenise_line(line: str) -> list[str]:
    return [token for word in line.split() for token in _tokenise_word(word)]


def detokenise_line(tokens: Sequence[str]) -> str:
    return " ".join(tokens).replace(f" {_JOINER}", "").replace(_JOINER, "")


@lru_cache(maxsize=1 << 17)
def _tokenise_word(word: str) -> list[str]:
    if word.startswith(("__opt_", "__synthetic", "<2")):
        return [word]
    tokens: list[str] = []
    # The name tags are at the odd indices.
    for index, segment in enumerate(_NAME_TAG.split(word)):
        groups = [(False, segment)] if index % 2 else groupby(segment, _is_punctuation)
        for is_punctuation, characters in groups:
            text, length = "".join(characters), 1 if is_punctuation else MAX_TOKEN_LENGTH - 1
            tokens += [text[start : start + length] for start in range(0, len(text), length)]
    return [tokens[0], *(_JOINER + token for token in tokens[1:])]


def _is_punctuation(character: str) -> bool:
    return unicodedata.category(character)[0] == "P" and character not in "'’-"


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """Each list begins with `SPECIAL_TOKENS`. A tag counts as one character."""

    source_characters: list[str]
    target_characters: list[str]
    words: list[str]

    @classmethod
    def from_text(
        cls,
        *,
        lines: Sequence[str],
        target_lines: Sequence[str],
        symbols: Sequence[str],
        max_word_count: int,
    ) -> "Vocabulary":
        """Take the characters from all lines, and the output words from `target_lines`."""
        alphabet = sorted(set("".join([*lines, *target_lines])))
        characters = [*SPECIAL_TOKENS, *symbols, _JOINER, *alphabet]
        counts = Counter(
            token for line in dict.fromkeys(target_lines) for token in tokenise_line(line)
        )
        # Singletons stay out of the vocabulary, so that the model learns to emit <unknown>.
        words = [word for word, count in counts.most_common(max_word_count) if count > 1]
        return cls(
            source_characters=characters,
            target_characters=characters,
            words=[*SPECIAL_TOKENS, *words],
        )

    @classmethod
    def from_dict(cls, values: Mapping[str, list[str]]) -> "Vocabulary":
        return cls(
            source_characters=values["source_characters"],
            target_characters=values["target_characters"],
            words=values["words"],
        )

    def to_dict(self) -> dict[str, list[str]]:
        """Return the schema that is stored in vocabulary.json and in checkpoints."""
        return {
            "source_characters": self.source_characters,
            "target_characters": self.target_characters,
            "words": self.words,
        }

    @classmethod
    def read_json(cls, directory: Path) -> "Vocabulary":
        return cls.from_dict(json.loads((directory / _VOCABULARY_FILE).read_text("utf-8")))

    def write_json(self, directory: Path) -> None:
        text = json.dumps(self.to_dict(), ensure_ascii=False)
        (directory / _VOCABULARY_FILE).write_text(text, encoding="utf-8")

    def merge_parent(
        self, parent: "Vocabulary", *, keep_source: bool, keep_target: bool
    ) -> "Vocabulary":
        """Use the `parent` vocabulary on each side to keep, appending the characters it lacks."""
        source_prefix = parent.source_characters if keep_source else []
        target_prefix = parent.target_characters if keep_target else []
        return Vocabulary(
            source_characters=list(dict.fromkeys([*source_prefix, *self.source_characters])),
            target_characters=list(dict.fromkeys([*target_prefix, *self.target_characters])),
            words=parent.words if keep_target else self.words,
        )

    @cached_property
    def token_ids(self) -> dict[str, dict[str, int]]:
        """For each key of `to_dict`, the id of each token."""
        return {
            key: {token: token_id for token_id, token in enumerate(tokens)}
            for key, tokens in self.to_dict().items()
        }

    def encode_word(self, word: str, side: str) -> list[int]:
        """Return the character ids of `word` on `side`, between `START_ID` and `END_ID`."""
        ids, stem = self.token_ids[f"{side}_characters"], word.removeprefix(_JOINER)
        characters = [*word[: len(word) - len(stem)], stem] if stem in ids else word
        return [START_ID, *(ids.get(character, UNKNOWN_ID) for character in characters), END_ID]
