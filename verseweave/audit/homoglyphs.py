"""Finds homoglyphs: letters and apostrophes that look alike and are mixed in one edition."""

import unicodedata
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc
import regex

from verseweave.text.scripts import detect_script

_APOSTROPHES = "'’ʼ‘ʻ`´ꞌ"
_HOMOGLYPH_PAIRS = ("şș", "ţț", "ŞȘ", "ŢȚ", "كک", "ǝə", "εɛ")
_LATIN_HOMOGLYPHS = {"Cyrl": "aceiopxyABCEHIKMOPTX", "Grek": "ovABEHIKMNOPTXYZ"}
_NON_LATIN_HOMOGLYPHS = {"Cyrl": "асеіорхуАВСЕНІКМОРТХ", "Grek": "ονΑΒΕΗΙΚΜΝΟΡΤΧΥΖ"}
_WORD = regex.compile(rf"[\p{{L}}\p{{M}}]+(?:[{_APOSTROPHES}][\p{{L}}\p{{M}}]+)*")
_SAMPLE_VERSE_COUNT = 2000
_MAX_REPAIRABLE_RATIO = 0.1


class HomoglyphDetector:
    """Finds characters used instead of the edition's majority form. `pattern` matches them."""

    def __init__(self, texts: pa.Array) -> None:
        self._texts = texts
        self._sample = texts[:: max(1, len(texts) // _SAMPLE_VERSE_COUNT)]
        self._replacements: dict[str, str] = {}
        self._repairable_characters: set[str] = set()
        self._repair_cache: dict[str, str] = {}
        sample = self._sample.to_pylist()
        sample_text = "".join(sample)
        patterns = [
            self._register_minority_forms(_APOSTROPHES, sample_text, r"[\pL\pM]{}\pL"),
            *(
                self._register_minority_forms(homoglyph_pair, sample_text, "{}")
                for homoglyph_pair in _HOMOGLYPH_PAIRS
            ),
            self._register_other_script(detect_script(sample)),
        ]
        if "đ" in sample_text and "ð" not in sample_text:
            patterns.append(self._register_replacements({"Ð": "Đ"}, "{}"))
        self.pattern = "|".join(filter(None, patterns))

    def _register_minority_forms(self, group: str, sample: str, pattern_template: str) -> str:
        counts = {
            member: pc.sum(
                pc.count_substring_regex(self._sample, pattern_template.format(member))
            ).as_py()
            for member in group
            if member in sample
        }
        if not any(counts.values()):
            return ""
        majority_form = max(counts, key=counts.__getitem__)
        # A frequent minority form may be a distinct letter, so it is reported but not repaired.
        repairable_characters = {
            member
            for member in group
            if counts.get(member, 0) <= _MAX_REPAIRABLE_RATIO * counts[majority_form]
        }
        return self._register_replacements(
            {member: majority_form for member in group if member != majority_form},
            pattern_template,
            repairable_characters,
        )

    def _register_other_script(self, script: str) -> str:
        if script == "Latn":
            table = dict(zip(_NON_LATIN_HOMOGLYPHS["Cyrl"], _LATIN_HOMOGLYPHS["Cyrl"], strict=True))
            return self._register_replacements(table, "[A-Za-z]{0}|{0}[A-Za-z]")
        if script not in _LATIN_HOMOGLYPHS:
            return ""
        script_pattern = r"\p{{Cyrillic}}" if script == "Cyrl" else r"\p{{Greek}}"
        table = dict(zip(_LATIN_HOMOGLYPHS[script], _NON_LATIN_HOMOGLYPHS[script], strict=True))
        return self._register_replacements(table, f"{script_pattern}{{0}}|{{0}}{script_pattern}")

    def _register_replacements(
        self,
        table: dict[str, str],
        pattern_template: str,
        repairable_characters: set[str] | None = None,
    ) -> str:
        """Record the replacements in `table`, and return a pattern that matches its keys."""
        self._replacements |= table
        self._repairable_characters |= (
            set(table) if repairable_characters is None else repairable_characters & set(table)
        )
        return pattern_template.format(f"[{''.join(table)}]")

    def describe_match(self, matched_text: str) -> str:
        homoglyph = next(character for character in matched_text if character in self._replacements)
        names = (
            f"{character} (U+{ord(character):04X})"
            for character in (homoglyph, self._replacements[homoglyph])
        )
        return " in place of ".join(names)

    def repair_verse(self, verse: str) -> str:
        """Replace the homoglyphs in each word whose repaired spelling occurs in the edition."""
        return _WORD.sub(lambda match: self._repair_word(match[0]), verse)

    def _repair_word(self, word: str) -> str:
        if word not in self._repair_cache:
            repaired_word = word
            if self._has_repairable_character(word):
                repaired_word = "".join(
                    self._replacements[character]
                    if character in self._repairable_characters
                    else character
                    for character in word
                )
                repaired_word = unicodedata.normalize("NFC", repaired_word)
            is_attested = repaired_word == word or repaired_word.lower() in self._vocabulary
            self._repair_cache[word] = repaired_word if is_attested else word
        return self._repair_cache[word]

    def _has_repairable_character(self, word: str) -> bool:
        return not self._repairable_characters.isdisjoint(word) and bool(
            regex.search(self.pattern, word)
        )

    @cached_property
    def _vocabulary(self) -> set[str]:
        raw_tokens = pc.unique(pc.list_flatten(pc.ascii_split_whitespace(self._texts))).to_pylist()
        return set(_WORD.findall(" ".join(raw_tokens).lower()))
