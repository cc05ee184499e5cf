"""Encoding of spellings as rows of unit ids, and the target's constraints on unit sequences.

A unit is a lower-case letter, a combining mark or a word separator. A syllabic character is
decomposed into the letters of its reading (its romanisation), so that syllables share statistics.
"""

import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
import regex

from verseweave.text.romanise import romanise
from verseweave.text.scripts import is_unspaced
from verseweave.text.tokenise import APOSTROPHES, HYPHENS, fold_case

UNIT_ROW_WIDTH = 40
"""The width of a row of unit ids. Unit 0 is the boundary of a name, and also the padding."""
WORD_SEPARATORS = " " + HYPHENS

_MAX_UNITS = 120
_SAMPLE_WORD_COUNT = 4000
_MIN_SCRIPT_RATIO = 0.1
_FINAL_FORMS = dict(zip("σכמנפצ", "ςךםןףץ", strict=True))
_SYLLABIC_CHARACTER_NAME = regex.compile("SYLLAB|CJK|(KATAKANA|HIRAGANA|CHEROKEE( SMALL)?) LETTER")
_LETTER = regex.compile(rf"[\p{{L}}\p{{M}}\p{{Sk}}\p{{Co}}\u200c\u200d{APOSTROPHES}]")
_DEPENDENT_SIGN = regex.compile(r"[\p{M}\u200c\u200dー]")
# A reading is encoded in full-width Latin letters, with an initial capital.
_FULL_WIDTH_OFFSET = ord("ａ") - ord("a")
_SYLLABLE_READING = regex.compile("[Ａ-Ｚ][ａ-ｚ]*")


@cache
def _decompose_letter(letter: str) -> str:
    reading = romanise(letter)
    if reading.isalpha() and _SYLLABIC_CHARACTER_NAME.search(unicodedata.name(letter, "")):
        return "".join(
            chr(ord(character) + _FULL_WIDTH_OFFSET) for character in reading.capitalize()
        )
    return fold_case(letter)


def _encode_code_points(text: str) -> np.ndarray:
    return np.frombuffer(text.encode("utf-32-le"), np.uint32)


def _decompose_forms(forms: Sequence[str]) -> np.ndarray:
    """Return the code points of the forms' units, with a zero after each form."""
    code_points = _encode_code_points("\0".join([*forms, ""]))
    distinct_code_points = np.flatnonzero(np.bincount(code_points, minlength=1))
    decompositions = np.array(
        [_decompose_letter(chr(code_point)) for code_point in distinct_code_points.tolist()]
    )
    index_by_code_point = np.zeros(distinct_code_points.max(initial=0) + 1, np.int32)
    index_by_code_point[distinct_code_points] = np.arange(len(distinct_code_points))
    padded_units = decompositions.view(np.uint32).reshape(
        len(distinct_code_points), decompositions.itemsize // 4
    )[index_by_code_point[code_points]]
    is_unit = padded_units > 0
    is_unit[:, 0] = True
    return padded_units[is_unit]


def _encode_unit_ids(code_points: np.ndarray, units: str) -> np.ndarray:
    """Return each code point's index in `units`, omitting code points that are not in `units`."""
    id_by_code_point = np.full(max(code_points.max(initial=0), ord(max(units))) + 1, -1, np.int16)
    id_by_code_point[_encode_code_points(units)] = np.arange(len(units))
    unit_ids = id_by_code_point[code_points]
    return unit_ids[unit_ids >= 0]


def _pad_to_rows(unit_ids: np.ndarray) -> np.ndarray:
    """Return one zero-padded row per zero-terminated form. An overlong form gets an empty row."""
    end_offsets = np.flatnonzero(unit_ids == 0)
    form_lengths = np.diff(end_offsets, prepend=-1)
    flat_indices = np.arange(len(unit_ids)) + np.repeat(
        np.arange(len(end_offsets)) * UNIT_ROW_WIDTH - end_offsets + form_lengths - 1, form_lengths
    )
    is_within_width = np.repeat(form_lengths <= UNIT_ROW_WIDTH, form_lengths)
    unit_rows = np.zeros(len(end_offsets) * UNIT_ROW_WIDTH, np.uint8)
    unit_rows[flat_indices[is_within_width]] = unit_ids[is_within_width]
    return unit_rows.reshape(-1, UNIT_ROW_WIDTH)


def encode_source_forms(forms: Sequence[str]) -> tuple[str, np.ndarray]:
    """Return a source's units, most frequent first, and `forms` as rows of unit ids."""
    code_points = _decompose_forms(forms)
    unit_counts = np.bincount(code_points, minlength=1)
    unit_counts[0] = 0
    distinct_code_points = np.flatnonzero(unit_counts)
    units = "\0" + "".join(
        map(
            chr,
            distinct_code_points[np.argsort(-unit_counts[distinct_code_points], kind="stable")][
                :_MAX_UNITS
            ],
        )
    )
    return units, _pad_to_rows(_encode_unit_ids(code_points, units))


def encode_with_units(units: str, forms: Sequence[str]) -> np.ndarray:
    """Return `forms` as rows of indices in `units`, omitting characters that are not in `units`."""
    return _pad_to_rows(_encode_unit_ids(_decompose_forms(forms), units))


def sample_words(words: Sequence[str]) -> Sequence[str]:
    """Return evenly spaced `words`, as many as an `Alphabet` needs for its trigram counts."""
    return words[:: len(words) // _SAMPLE_WORD_COUNT + 1]


@cache
def _get_script(letter: str) -> str:
    """Return the first word of the letter's Unicode name, or "" for marks and modifiers."""
    has_script = unicodedata.category(letter) in ("Ll", "Lu", "Lo")
    return unicodedata.name(letter, "").partition(" ")[0] if has_script else ""


@dataclass(frozen=True)
class Alphabet:
    """The target's units and their constraints, estimated from its `names` and other `words`."""

    names: Sequence[str]
    words: Sequence[str]

    @cached_property
    def character_counts(self) -> Counter[str]:
        character_counts = np.bincount(_encode_code_points("".join([*self.words, *self.names])))
        return Counter(
            {
                chr(code_point): int(character_counts[code_point])
                for code_point in np.flatnonzero(character_counts)
            }
        )

    @cached_property
    def letters(self) -> list[str]:
        """The letters of the names' script, by frequency in the names and then in all words."""
        name_letter_counts = Counter("".join(self.names))
        script_counts: Counter[str] = Counter()
        for letter, letter_count in (
            name_letter_counts if len(self.names) > 10 else self.character_counts
        ).items():
            script_counts[_get_script(letter)] += letter_count * bool(_get_script(letter))
        letters = [
            letter
            for letter in self.character_counts
            if _LETTER.match(letter)
            and (
                not _get_script(letter)
                or script_counts[_get_script(letter)] > _MIN_SCRIPT_RATIO * script_counts.total()
            )
        ]
        return sorted(
            letters,
            key=lambda letter: (-name_letter_counts[letter], -self.character_counts[letter]),
        )

    @cached_property
    def _letter_by_reading(self) -> dict[str, str]:
        """The most frequent syllabic character for each reading."""
        readings = {_decompose_letter(letter): letter for letter in reversed(self.letters)}
        return {
            units: letter for units, letter in readings.items() if _SYLLABLE_READING.match(units)
        }

    @cached_property
    def units(self) -> str:
        spaces = [] if is_unspaced(self.names or self.words) else [" "]
        hyphens = sorted(
            filter(self.character_counts.get, HYPHENS),
            key=lambda hyphen: -self.character_counts[hyphen],
        )[:1]
        units = dict.fromkeys("".join([*spaces, *hyphens, *map(_decompose_letter, self.letters)]))
        return "\0" + "".join(units)[:_MAX_UNITS]

    def encode_forms(self, forms: Sequence[str]) -> np.ndarray:
        return encode_with_units(self.units, forms)

    def count_trigrams(self, forms: Sequence[str]) -> np.ndarray:
        """Return the trigram counts of `forms`, of shape [unit, unit, unit]."""
        unit_count = len(self.units)
        unit_ids = np.r_[0, 0, _encode_unit_ids(_decompose_forms(forms), self.units)].astype(
            np.int64
        )
        first_units, second_units, third_units = (
            unit_ids[:-2] * (unit_ids[1:-1] > 0),
            unit_ids[1:-1],
            unit_ids[2:],
        )
        trigram_codes = ((first_units * unit_count + second_units) * unit_count + third_units)[
            second_units + third_units > 0
        ]
        return (
            np.bincount(trigram_codes, minlength=unit_count**3)
            .reshape(unit_count, unit_count, unit_count)
            .astype(np.float32)
        )

    @cached_property
    def name_trigrams(self) -> np.ndarray:
        return self.count_trigrams(self.names)

    @cached_property
    def word_trigrams(self) -> np.ndarray:
        names = set(self.names)
        return self.count_trigrams([word for word in sample_words(self.words) if word not in names])

    @cached_property
    def unit_classes(self) -> np.ndarray:
        """Each unit's class: 0 for a boundary or separator, 1 vowel, 2 consonant, 3 other."""
        initial_letters = [romanise(unit)[:1] for unit in self.units]
        unit_classes = [
            3 if not initial_letter else 1 if initial_letter in "aeiouy" else 2
            for initial_letter in initial_letters
        ]
        return np.where([unit in "\0" + WORD_SEPARATORS for unit in self.units], 0, unit_classes)

    @cached_property
    def transitions(self) -> np.ndarray:
        """A finite automaton: [state, unit] gives the next state or -1. State 0 is start and end.

        The first `len(units)` states represent the previous unit, and the others a prefix of a
        syllable's reading.
        """
        bigram_counts = (self.word_trigrams + self.name_trigrams).sum(axis=0)
        is_boundary = self.unit_classes == 0
        is_allowed = ~np.outer(is_boundary, is_boundary)
        for unit_id, unit in enumerate(self.units):
            if _DEPENDENT_SIGN.match(unit):
                is_allowed[:, unit_id] &= (bigram_counts[:, unit_id] > 0) & ~is_boundary
            if unit in _FINAL_FORMS and _FINAL_FORMS[unit] in self.units:
                # Hebrew ends some loanwords in a non-final form, so use the observed counts.
                is_allowed[unit_id, is_boundary] &= (
                    bigram_counts[unit_id, 0] > 0.02 * bigram_counts[unit_id].sum()
                )
            if unit in _FINAL_FORMS.values():
                is_allowed[unit_id, ~is_boundary] = False
        return self._add_syllable_states(np.where(is_allowed, np.arange(len(self.units)), -1))

    def _add_syllable_states(self, transitions: np.ndarray) -> np.ndarray:
        unit_count, id_by_unit = (
            len(self.units),
            {unit: index for index, unit in enumerate(self.units)},
        )
        transitions[:, ["ａ" <= unit.lower() <= "ｚ" for unit in self.units]] = -1
        readings = {
            reading for reading in self._letter_by_reading if set(reading) <= id_by_unit.keys()
        }
        prefixes = sorted(
            {reading[:end] for reading in readings for end in range(1, len(reading) + 1)}
        )
        state_by_prefix = {prefix: unit_count + index for index, prefix in enumerate(prefixes)}
        for prefix in [prefix for prefix in prefixes if len(prefix) == 1]:
            transitions[:, id_by_unit[prefix]] = state_by_prefix[prefix]
        # A complete reading has the outgoing transitions of its last unit.
        prefix_transitions = [
            transitions[id_by_unit[prefix[-1]]] if prefix in readings else np.full(unit_count, -1)
            for prefix in prefixes
        ]
        transitions = np.vstack([transitions, *prefix_transitions])
        for prefix in prefixes:
            if len(prefix) > 1:
                transitions[state_by_prefix[prefix[:-1]], id_by_unit[prefix[-1]]] = state_by_prefix[
                    prefix
                ]
        return transitions.astype(np.int32)

    def decode_forms(
        self, unit_rows: np.ndarray, source_forms: Sequence[Sequence[str]]
    ) -> list[str]:
        """Invert `encode_forms`.

        Where characters share a reading, prefer one in `source_forms[source][row]`, with earlier
        sources first.
        """
        forms: list[str] = (
            _encode_code_points(self.units)[unit_rows].view(f"<U{UNIT_ROW_WIDTH}").ravel().tolist()
        )
        if not self._letter_by_reading:
            return forms
        letters = set(self.letters)
        source_forms = [
            forms_of_source
            for forms_of_source in source_forms
            if not letters.isdisjoint("".join(forms_of_source))
        ]

        def compose_syllables(form_index: int, form: str) -> str:
            source_letters = reversed(
                "".join(forms_of_source[form_index] for forms_of_source in source_forms)
            )
            letter_by_reading = {
                _decompose_letter(letter): letter for letter in source_letters if letter in letters
            }
            return _SYLLABLE_READING.sub(
                lambda match: letter_by_reading.get(match[0], self._letter_by_reading[match[0]]),
                form,
            )

        return [compose_syllables(form_index, form) for form_index, form in enumerate(forms)]
