"""How an edition writes numbers: learned from its text, and used to format a literal."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import regex

from verseweave.literals.detection import (
    Literal,
    LiteralKind,
    NumberSyntax,
    find_literals,
    may_have_literal,
    to_ascii_digits,
)

# ISO 639-3 codes. They decide only where the edition's own text gives little or no evidence.
_LANGUAGES_BY_DECIMAL_SEPARATOR = {
    ",": "afr aze bel bos bul cat ces dan deu ekk ell est eus fin fra glg hrv hun hye ind isl ita "
    "kat kaz lav lit lvs mkd nld nno nob nor pol por ron rus slk slv spa sqi srp swe tur ukr vie",
    ".": "amh ben ceb cmn eng fil guj hau heb hin jpn kan kor mal mar msa mya npi pan swa swh tam "
    "tel tgl tha urd yor yue zho zsm",
}
_LANGUAGE_VOTES = 1.5
_OTHER_SEPARATOR = {".": ",", ",": "."}
_MIN_LETTER_DIGIT_COUNT = 5
_LETTER_DIGIT = regex.compile(r"(?<=\p{Ll})([0-9])\1?(?=\p{Ll})")
_DECIMAL = regex.compile(r"0([.,])\d+|[\d ,.']+([.,])(?:\d\d?|\d{4,})")
_GROUPED = regex.compile(r"[1-9]\d{0,2}([.,])(?:\d00|(?:\d{2,3}\1)+\d{3})")
_NUMBER = regex.compile(r"([\d_]+)(?:\.(\d+))?")


@dataclass(frozen=True)
class Conventions:
    """An edition's number format. A separator is empty where the edition does not show it."""

    syntax: NumberSyntax = field(default_factory=NumberSyntax)
    group_separator: str = ""
    groups_by_lakh: bool = False
    """Whether 144000 is grouped as 1,44,000."""
    zero: str = "0"
    unit_spaces: Mapping[str, str] = field(default_factory=dict)
    """What stands between a number and each unit symbol: a space or nothing."""

    def find_literals(self, text: str) -> list[Literal]:
        return find_literals(text, self.syntax)

    def format_literal(self, literal: Literal) -> str:
        """Write `literal`, which was parsed from another edition, in this format."""
        if literal.kind is LiteralKind.VERBATIM:
            return literal.value
        value, suffix = literal.value, literal.suffix
        if literal.kind is LiteralKind.NUMBER:
            value = _NUMBER.sub(self._format_number, value)
        if suffix and literal.unit in self.unit_spaces:
            suffix = self.unit_spaces[literal.unit] + suffix.lstrip()
        digits = {ord("0") + digit: ord(self.zero) + digit for digit in range(10)}
        return literal.prefix + value.translate(digits) + suffix

    def _format_number(self, match: regex.Match) -> str:
        integer, fraction = match[1].replace("_", ""), match[2]
        if "_" in match[1]:
            group = r"(?:\d\d)*\d{3}" if self.groups_by_lakh else r"(?:\d{3})+"
            integer = regex.sub(rf"(?<=\d)(?={group}$)", self.group_separator, integer)
        if not fraction:
            return integer
        separator = self.syntax.decimal_separator
        # A reader who expects the other separator would take 1.125 for 1125, but not 1.1250.
        if not separator and len(fraction) == 3 and integer != "0":
            fraction += "0"
        if separator == "." and self.zero in "٠۰" and self.group_separator == "٬":
            separator = "٫"
        return integer + (separator or ".") + fraction


def learn_conventions(texts: Iterable[str], language: str = "") -> Conventions:
    """Learn from an edition's `texts`. `language` is its ISO 639-3 code, if that is known."""
    texts = list(filter(may_have_literal, texts))
    counts = Counter(digit for text in texts for digit in _LETTER_DIGIT.findall(text))
    letter_digits = "".join(
        sorted(digit for digit in counts if counts[digit] >= _MIN_LETTER_DIGIT_COUNT)
    )
    numbers = _list_numbers(texts, NumberSyntax(letter_digits=letter_digits))
    decimal_separator = _choose_decimal_separator([surface for surface, _ in numbers], language)
    numbers = _list_numbers(texts, NumberSyntax(decimal_separator, True, letter_digits))
    # Parsing keeps the length of a grouped number, so "_" is at the index of its separator.
    grouped_numbers = [
        (surface, literal.value) for surface, literal in numbers if "_" in literal.value
    ]
    group_separator = _get_mode(surface[value.index("_")] for surface, value in grouped_numbers)
    groups_with_spaces = group_separator == " " or decimal_separator == ","
    # One "2 500 mg tablets" is not evidence that an edition with a decimal point groups by spaces.
    if decimal_separator == "." and group_separator == " " and len(grouped_numbers) < 3:
        group_separator, groups_with_spaces = "", False
    spaces: dict[str, list[str]] = {}
    for _, literal in numbers:
        if literal.suffix:
            spaces.setdefault(literal.unit, []).append(" " * literal.suffix.startswith(" "))
    digits = (character for surface, _ in numbers for character in surface if character.isdecimal())
    return Conventions(
        syntax=NumberSyntax(decimal_separator, groups_with_spaces, letter_digits),
        group_separator=group_separator,
        groups_by_lakh=any(regex.search(r"_\d\d_", value) for _, value in grouped_numbers),
        zero=_get_mode(chr(ord(digit) - int(digit)) for digit in digits) or "0",
        unit_spaces={unit: _get_mode(observed_spaces) for unit, observed_spaces in spaces.items()},
    )


def _list_numbers(texts: Iterable[str], syntax: NumberSyntax) -> list[tuple[str, Literal]]:
    """Return each number as it is written, without its unit, and as it is parsed."""
    return [
        (text[literal.value_start : literal.value_end], literal)
        for text in texts
        for literal in find_literals(text, syntax)
        if literal.kind is LiteralKind.NUMBER
    ]


def _choose_decimal_separator(surfaces: Iterable[str], language: str) -> str:
    votes = {
        separator: _LANGUAGE_VOTES * (language in languages.split())
        for separator, languages in _LANGUAGES_BY_DECIMAL_SEPARATOR.items()
    }
    # Each distinct number votes once, so that a repeated section number cannot decide.
    for surface in {to_ascii_digits(surface).replace("٫", ".") for surface in surfaces}:
        if match := _DECIMAL.fullmatch(surface):
            votes[match[1] or match[2]] += 1
        elif match := _GROUPED.fullmatch(surface):
            votes[_OTHER_SEPARATOR[match[1]]] += 1
    return "" if votes[","] == votes["."] else max(votes, key=votes.__getitem__)


def _get_mode(values: Iterable[str]) -> str:
    return next((value for value, _ in Counter(values).most_common(1)), "")
