"""Capitalisation of proposed names, following the target's known names."""

from collections import Counter
from dataclasses import dataclass

import regex

from verseweave.text.tokenise import HYPHENS, fold_case
from verseweave.transliteration.alphabet import Alphabet

_LOWERCASE_PREFIX = regex.compile(
    rf"^\p{{Ll}}[{HYPHENS}\p{{Ll}}]*(?=\p{{Lu}})|^\p{{Lu}}(?=\p{{Lu}}\p{{Ll}})"
)
_AFTER_HYPHEN = regex.compile(rf"(?<=[{HYPHENS}])[\p{{Lu}}\p{{Ll}}]")
_WORD_START = regex.compile(r"(?<=(?:^| )[^\p{Ll} ]*)\p{Ll}")
_PART_START = regex.compile(rf"(?<=(?:^|[{HYPHENS} ])[^\p{{Ll}} ]*)\p{{Ll}}")


def strip_lowercase_prefix(form: str) -> str:
    """Remove the letters before a name's capital, as in Zulu uJesu, u-Azori and UJuda."""
    return _LOWERCASE_PREFIX.sub("", form)


@dataclass(frozen=True)
class Capitaliser:
    uppercase_by_letter: dict[str, str]
    """The target's capital for each lower-case letter. It is empty if names are not capitalised."""
    capitalises_after_hyphen: bool

    @classmethod
    def from_alphabet(cls, alphabet: Alphabet) -> "Capitaliser":
        uppercase_by_letter = {
            fold_case(letter): letter
            for letter, _ in reversed(alphabet.character_counts.most_common())
            if fold_case(letter) != letter
        }
        if "İ" in alphabet.character_counts:
            uppercase_by_letter |= {"i": "İ"} | (
                {"ı": "I"} if "I" in alphabet.character_counts else {}
            )
        lowercase_name_count = sum(name == fold_case(name) for name in alphabet.names)
        if lowercase_name_count > 0.8 * len(alphabet.names) + 2:
            uppercase_by_letter = {}
        case_counts_after_hyphen = Counter(
            map(str.isupper, _AFTER_HYPHEN.findall(" ".join(alphabet.names)))
        )
        return cls(
            uppercase_by_letter, case_counts_after_hyphen[True] >= case_counts_after_hyphen[False]
        )

    def capitalise_form(self, form: str) -> str:
        """Capitalise `form`, using `str.title` for a letter whose capital the target never uses."""
        if not self.uppercase_by_letter:
            return form
        if form.isalpha():
            return self._get_uppercase(form[0]) + form[1:]
        initial_pattern = _PART_START if self.capitalises_after_hyphen else _WORD_START
        return initial_pattern.sub(lambda match: self._get_uppercase(match[0]), form)

    def _get_uppercase(self, letter: str) -> str:
        return self.uppercase_by_letter.get(letter) or letter.title()
