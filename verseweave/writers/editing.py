"""Changing and adding verses in a USFM book, while every marker, heading and note stays."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher, get_close_matches

from verseweave.errors import InputError
from verseweave.schemas.refs import CHAPTER, parse_verses
from verseweave.text.normalise import normalise_text
from verseweave.text.usfm import PARAGRAPH_ROLES, Role, classify_marker
from verseweave.writers.usfm import escape_markup, render_usfm_chapters
from verseweave.writers.verses import Verse

_TOKEN = re.compile(
    r"\\c\s*(?P<chapter>\d+)|\\v\s*(?P<verse>\d[^\s\\]*)"
    r"|\\\+?(?P<name>[a-z][a-z0-9-]*)?(?:(?P<closing>\*)|\s*)"
    r"|(?P<attributes>\|[^\\]*(?=\\\+?[a-z0-9]*\*))|(?P<space>[\s~]+|//)|(?P<text>.[^\\\s~|]*)",
    re.IGNORECASE,
)
_SKIPPED_SPANS = (Role.NOTE, Role.SIDEBAR, Role.ASIDE)
_NEW_WORD = re.compile(r"([^\s~]+)([\s~]*)")
_MARKUP = re.compile(r"[\\~]|//")
_MIN_WORD_SIMILARITY = 0.75

Word = list[int]
"""The offset in the book of each character. Markup may lie between them."""


@dataclass
class _VerseLocation:
    key: int
    last_key: int
    start: int
    end: int
    """The offset after the verse's last word or note, before any heading of the next verse."""
    words: list[Word] = field(default_factory=list)
    marked_indices: set[int] = field(default_factory=set)
    """The indices of the `words` inside character markup, or just before a note or a heading."""


class BookEditor:
    """Collects edits to `text`, the USFM of the book whose first key is `book_key`."""

    def __init__(self, text: str, book_key: int) -> None:
        self._text, self._characters = text, list(text)
        self._newline = "\r\n" if "\r\n" in text else "\n"
        self._chapter_offsets: dict[int, int] = {}
        self._locations = sorted(self._scan_verses(book_key), key=lambda location: location.key)
        self._keys = [location.key for location in self._locations]

    def get_text(self) -> str:
        return "".join(self._characters)

    def replace_verses(self, keys: Sequence[int], new_text: str) -> None:
        """Make the verses at `keys` read `new_text`, changing only the words that differ."""
        if words := self._find_words(keys)[0]:
            self._edit_words(words, new_text)

    def replace_draft(self, keys: Sequence[int], new_text: str) -> bool:
        """Replace the draft at `keys` by `new_text`, unless that changes a word that is marked up.

        Return whether it was replaced.
        """
        words, marked_indices = self._find_words(keys)
        if not words:
            return False
        for operation, start, end, _, _ in self._diff_words(words, new_text):
            affected_indices = (start - 1, start) if operation == "insert" else range(start, end)
            if not marked_indices.isdisjoint(affected_indices):
                return False
        start, end = words[0][0], words[-1][-1] + 1
        if _MARKUP.search(self._text, start, end):
            self._edit_words(words, new_text)
        else:
            self._characters[start:end] = [new_text, *[""] * (end - start - 1)]
        return True

    def _find_words(self, keys: Sequence[int]) -> tuple[list[Word], set[int]]:
        """Return the words of the verses at `keys`, and the indices of those that are marked up."""
        words: list[Word] = []
        marked_indices: set[int] = set()
        for key in keys:
            for location in self._locations[self._find_index(key) : self._find_index(key + 1)]:
                marked_indices |= {len(words) + index for index in location.marked_indices}
                words += location.words
        return words, marked_indices

    def _diff_words(
        self, words: Sequence[Word], new_text: str
    ) -> list[tuple[str, int, int, int, int]]:
        """Return the `difflib` opcodes, other than `equal`, that turn `words` into `new_text`."""
        old_words = [escape_markup(normalise_text(self._get_word_text(word))) for word in words]
        new_words = [normalise_text(word) for word, _ in _NEW_WORD.findall(new_text)]
        opcodes = SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()
        return [opcode for opcode in opcodes if opcode[0] != "equal"]

    def _edit_words(self, words: Sequence[Word], new_text: str) -> None:
        new_words = _NEW_WORD.findall(new_text)
        old_texts = [normalise_text(self._get_word_text(word)) for word in words]
        new_texts = [normalise_text(word) for word, _ in new_words]
        for start, end, new_start, new_end in (
            part
            for opcode in self._diff_words(words, new_text)
            for part in _split_at_similar_words(old_texts, new_texts, *opcode[1:])
        ):
            replacement = new_words[new_start:new_end]
            if start == end:
                self._insert_words(words, start, _join_words(replacement))
            else:
                # Distributed evenly, so that each poetry line of a replaced draft keeps some words.
                count = end - start
                bounds = [-(-index * len(replacement) // count) for index in range(count + 1)]
                for index, word in enumerate(words[start:end]):
                    self._replace_word(
                        word, _join_words(replacement[bounds[index] : bounds[index + 1]])
                    )
        self._remove_trailing_spaces(words)

    def _remove_trailing_spaces(self, words: Sequence[Word]) -> None:
        """Remove the space that deleted `words` leave before a line's end, a note or a marker."""
        word_ends = {word[-1] + 1 for word in words}
        for word in words:
            offset = word[-1]
            if self._text[offset + 1 : offset + 2] != " ":
                while not self._characters[offset]:
                    offset -= 1
                if offset in word_ends and self._characters[offset] == " ":
                    self._characters[offset] = ""

    def insert_verses(self, verses: Sequence[Verse]) -> list[Verse]:
        """Insert the `verses` whose chapter has other verse numbers but not theirs.

        Return the rest, which belong in an empty verse or a new chapter.
        """
        remaining_verses = []
        groups: dict[tuple[int, int], list[Verse]] = defaultdict(list)
        for verse in verses:
            chapter, index = verse.key // CHAPTER, self._find_index(verse.last_key + 1)
            is_numbered = index > 0 and self._locations[index - 1].last_key >= verse.key
            has_chapter_verses = self._find_index(chapter * CHAPTER) < self._find_index(
                (chapter + 1) * CHAPTER
            )
            if is_numbered or not has_chapter_verses:
                remaining_verses.append(verse)
            else:
                groups[chapter, index].append(verse)
        for (chapter, index), group in groups.items():
            self._insert_group(chapter, index, group)
        return remaining_verses

    def _insert_group(self, chapter: int, index: int, verses: list[Verse]) -> None:
        """Insert consecutive `verses` of `chapter` before the location at `index`."""
        if not verses[0].last_key % CHAPTER and chapter in self._chapter_offsets:
            self._insert_before(self._chapter_offsets[chapter], f"\n\\d {verses[0].text}")
            verses = verses[1:]
        if not verses:
            return
        lines = [f"\\v {verse.label} {verse.text}" for verse in verses]
        previous = (
            self._locations[index - 1] if index > self._find_index(chapter * CHAPTER) else None
        )
        follows_verse = previous is not None and previous.last_key % CHAPTER > 0
        is_chapter_end = index == self._find_index((chapter + 1) * CHAPTER)
        if previous and is_chapter_end:
            # No existing verse follows, so these may bring their own paragraphs.
            _, _, *lines = render_usfm_chapters(verses).split("\n")
            if follows_verse and not any(offset == 0 for offset, _ in verses[0].breaks):
                lines = lines[1:]
        if previous and (follows_verse or is_chapter_end):
            self._insert_before(previous.end, "".join(f"\n{line}" for line in lines))
        else:
            self._insert_before(
                self._locations[index].start, "".join(f"{line}\n" for line in lines)
            )

    def _find_index(self, key: int) -> int:
        return bisect_left(self._keys, key)

    def _get_word_text(self, word: Word) -> str:
        return "".join(self._text[offset] for offset in word)

    def _insert_before(self, offset: int, text: str) -> None:
        self._characters[offset - 1] += text.replace("\n", self._newline)

    def _insert_words(self, words: Sequence[Word], index: int, text: str) -> None:
        """Insert before `words[index]`, without separating the previous word from its note."""
        previous_end = words[index - 1][-1] + 1
        if index == len(words) or (index and self._text[previous_end].isspace()):
            self._insert_before(previous_end, f" {text}")
        else:
            self._insert_before(words[index][0], f"{text} ")

    def _replace_word(self, word: Word, new_text: str) -> None:
        """Keep the common prefix and suffix, since markup may separate them from the rest."""
        old_text = self._get_word_text(word)
        prefix_length = _count_common_prefix(old_text, new_text)
        old_rest, new_rest = old_text[prefix_length:], new_text[prefix_length:]
        suffix_length = _count_common_prefix(old_rest[::-1], new_rest[::-1])
        inserted_text = new_rest[: len(new_rest) - suffix_length]
        removed_offsets = word[prefix_length : len(word) - suffix_length]
        for offset in removed_offsets:
            self._characters[offset] = ""
        if removed_offsets:
            self._characters[removed_offsets[0]] = inserted_text
        else:
            offset = word[prefix_length - 1] + 1 if prefix_length else word[0]
            self._insert_before(offset, inserted_text)
        end = word[-1] + 1
        if not new_text and self._text[word[0] - 1] == self._text[end : end + 1] == " ":
            self._characters[end] = self._characters[end][1:]

    def _scan_verses(self, book_key: int) -> list[_VerseLocation]:
        locations: list[_VerseLocation] = []
        location, chapter_key = None, book_key + CHAPTER
        is_verse_text = is_in_word = follows_annotation = False
        span_depth = 0
        for token in _iterate_tokens(self._text):
            role = classify_marker(token["name"]) if token["name"] else None
            if token["chapter"] or role in PARAGRAPH_ROLES:
                span_depth = 0
            elif role is Role.CHARACTER or role is Role.UNKNOWN or (token["closing"] and not role):
                span_depth = max(span_depth + (-1 if token["closing"] else 1), 0)
            follows_annotation |= role in _SKIPPED_SPANS or role is Role.HEADING
            if token["chapter"]:
                location, chapter_key = None, book_key + int(token["chapter"]) * CHAPTER
                self._chapter_offsets.setdefault(chapter_key // CHAPTER, token.end())
            elif token["verse"] or (role is Role.PSALM_TITLE and not location):
                with suppress(InputError):
                    first, last = parse_verses(token["verse"] or "0")
                    end = token.start() + len(token[0].rstrip())
                    location = _VerseLocation(
                        chapter_key + first, chapter_key + last, token.start(), end
                    )
                    locations.append(location)
                is_verse_text, is_in_word = True, False
            elif role in PARAGRAPH_ROLES:
                is_verse_text, is_in_word = role is Role.BODY, False
            elif token["space"] or role is Role.CELL:
                is_in_word = False
            elif location and is_verse_text and (token["text"] or token["closing"]):
                location.end = token.end()
                if token["text"]:
                    if follows_annotation and location.words:
                        location.marked_indices.add(len(location.words) - 1)
                    follows_annotation = False
                    if not is_in_word:
                        location.words.append([])
                    if span_depth:
                        location.marked_indices.add(len(location.words) - 1)
                    location.words[-1] += range(*token.span())
                    is_in_word = True
        return locations


def _split_at_similar_words(
    old_words: Sequence[str],
    new_words: Sequence[str],
    start: int,
    end: int,
    new_start: int,
    new_end: int,
) -> Iterator[tuple[int, int, int, int]]:
    """Split a changed range at its respelled words, so that each keeps its markup and its notes."""
    for index in range(start, end) if end - start > 1 else ():
        candidates = new_words[new_start:new_end]
        if matches := get_close_matches(old_words[index], candidates, 1, _MIN_WORD_SIMILARITY):
            new_index = new_start + candidates.index(matches[0])
            if (start, new_start) != (index, new_index):
                yield start, index, new_start, new_index
            yield index, index + 1, new_index, new_index + 1
            start, new_start = index + 1, new_index + 1
    if (start, new_start) != (end, new_end):
        yield start, end, new_start, new_end


def _join_words(words: Sequence[tuple[str, str]]) -> str:
    """Join (word, following space) pairs without the last space, keeping no-break spaces."""
    parts = [part for word_and_space in words for part in word_and_space]
    return "".join(parts[:-1])


def _count_common_prefix(first: str, second: str) -> int:
    length = min(len(first), len(second))
    return next((index for index in range(length) if first[index] != second[index]), length)


def _iterate_tokens(text: str) -> Iterator[re.Match[str]]:
    """Yield the tokens outside notes, sidebars and figures, and the marker that closes each."""
    skipped_name = None
    for token in _TOKEN.finditer(text):
        name = (token["name"] or "").lower()
        if token["chapter"] or token["verse"]:
            skipped_name = None
        if skipped_name is None:
            if (
                name
                and not token["closing"]
                and name != "esbe"
                and classify_marker(name) in _SKIPPED_SPANS
            ):
                skipped_name = name
            else:
                yield token
        elif name == "esbe" or (name == skipped_name and token["closing"]):
            skipped_name = None
            yield token
