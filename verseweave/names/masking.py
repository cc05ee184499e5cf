"""Order-preserving name tags (Zhou and Waibel 2021, section 3.1.3), and their removal."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

NAME_TAG_FORMAT = "__NE{}"
MAX_TAGS = 40
"""Further names in a line stay as text, so that a model's vocabulary can contain every tag."""

# A model may generate a tag with an extra space, or without its number.
_NAME_TAG_PATTERN = re.compile(r"__ ?NE ?(\d*)")
_LANGUAGE_TAG_PATTERN = re.compile(r"__opt_[\w-]+|__synthetic|<2[a-z][\w-]{1,34}>")
_EXTRA_WHITESPACE = re.compile(r"(?<=\s)\s+|^\s+|\s+$")
# The tokeniser treats a private-use character as a letter, so it is tokenised as a name would be.
_NAME_PLACEHOLDER = "\uf8ff"


class MaskedVerse(NamedTuple):
    """A verse split at its names. `segments` has one more element than `names` and `forms`."""

    segments: tuple[str, ...]
    names: tuple[int, ...] = ()
    forms: tuple[str, ...] = ()

    @property
    def tag_order(self) -> tuple[int, ...]:
        """The name indices in order of first occurrence. The source's order numbers the tags."""
        return tuple(dict.fromkeys(self.names))[:MAX_TAGS]

    def get_form(self, name_index: int) -> str | None:
        return self.forms[self.names.index(name_index)] if name_index in self.names else None

    def format_tagged_text(self, tag_order: Sequence[int], exact: bool = False) -> str:
        """Return the text with a tag for each name in `tag_order`.

        If `exact`, tag only the occurrences that equal the name's first form in the verse, which is
        the form in the line's dictionary.
        """
        text = self.segments[0]
        for name_index, form, segment in zip(
            self.names, self.forms, self.segments[1:], strict=True
        ):
            is_tagged = name_index in tag_order and not (
                exact and form != self.get_form(name_index)
            )
            text += (
                NAME_TAG_FORMAT.format(tag_order.index(name_index)) if is_tagged else form
            ) + segment
        return text

    def map_text(self, transform: Callable[[str], str]) -> "MaskedVerse":
        """Apply `transform`, such as a tokeniser, to the text around the names."""
        segments = tuple(transform(_NAME_PLACEHOLDER.join(self.segments)).split(_NAME_PLACEHOLDER))
        # The text already contains `_NAME_PLACEHOLDER`, so no name is masked.
        if len(segments) != len(self.segments):
            return MaskedVerse((transform(self.format_tagged_text(())),))
        return self._replace(segments=segments)

    @staticmethod
    def concatenate(verses: Sequence["MaskedVerse"]) -> "MaskedVerse":
        merged_verse, *remaining_verses = verses or [MaskedVerse(("",))]
        for verse in remaining_verses:
            segments = (
                *merged_verse.segments[:-1],
                f"{merged_verse.segments[-1]} {verse.segments[0]}",
                *verse.segments[1:],
            )
            merged_verse = MaskedVerse(
                segments, merged_verse.names + verse.names, merged_verse.forms + verse.forms
            )
        return merged_verse


def restore_names(text: str, dictionary: Mapping[str, Mapping[str, str]]) -> str:
    """Return `text` with each name tag replaced by the target's form.

    `dictionary` is one parsed line of a `.names` file. Name tags that it lacks, language tags and
    extra whitespace are removed.
    """

    def get_target_form(match: re.Match[str]) -> str:
        return dictionary.get(NAME_TAG_FORMAT.format(match[1]), {}).get("target", "")

    return _EXTRA_WHITESPACE.sub(
        "", _NAME_TAG_PATTERN.sub(get_target_form, _LANGUAGE_TAG_PATTERN.sub("", text))
    )
