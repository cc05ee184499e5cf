"""Finding the literals of a text, and parsing their values."""

import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from enum import Enum
from functools import cache
from typing import NamedTuple

import regex

UNIT_SYMBOLS = (
    *("mg", "mcg", "µg", "μg", "ng/ml", "g", "kg", "lb", "lbs", "oz"),
    *("ml", "cl", "dl", "l", "cc", "tsp", "tbsp", "iu", "ui", "mmol", "mol", "meq", "mmhg"),
    *("mm", "cm", "m", "km", "ft", "mph", "kcal", "kj", "kw", "kwh", "hz", "khz", "mhz", "ghz"),
    *("kb", "mb", "gb", "tb", "ppm"),
)
_UNIT = "|".join(sorted(UNIT_SYMBOLS, key=len, reverse=True))
_CASED = r"\p{Lu}\p{Ll}"
_URL_CHARACTER = r"[[!#-;=?-~\p{Latin}\p{Cyrillic}\p{Greek}]--[\{\}]]"
_URL_END = r"""(?<![.,;:!?'*(\[])"""
_URL_TAIL = rf"(?:\((?:(?![()]){_URL_CHARACTER}){{0,99}}\)|(?![()\[\]]){_URL_CHARACTER})"
# Only HTML's names are tags, since some orthographies write quotation marks as < and >.
_ELEMENT = "a|abbr|b|br|code|div|em|h[1-6]|hr|i|kbd|li|ol|p|pre|small|span|strong|sub|sup|tt|u|ul"
_ATTRIBUTE = r"""\ +[\w:-]+=(?:"[^"<>]{0,500}"|'[^'<>]{0,500}'|[^\ <>"']{1,500})"""
TAG_PATTERN = rf"</?(?:{_ELEMENT})(?:{_ATTRIBUTE}){{0,20}}\ ?/?>"
_VERBATIM = rf"""
    {TAG_PATTERN} | &(?:[a-z]{{2,8}}|\#\d{{2,6}}|\#x[0-9A-Fa-f]{{2,5}});
  | (?<![A-Za-z0-9._+-])[A-Za-z0-9][A-Za-z0-9._+-]*+@[A-Za-z0-9-]++(?:\.[A-Za-z0-9-]++)+
  | (?<![A-Za-z])(?i:(?:https?|ftp)://|www\.){_URL_TAIL}+{_URL_END}
  | (?<![{_CASED}0-9.-])(?:[A-Za-z0-9-]++\.){{1,6}}
    (?:(?:com|org|net|gov|gob|gouv|edu|int|info|app|io)(?:\.[a-z]{{2}})?|co\.[a-z]{{2}}|[a-z]{{2}}(?=/))
    (?![{_CASED}])(?:/{_URL_TAIL}*{_URL_END})?
  | (?<!\d)%(?:\d{{1,2}}\$|\(\w+\))?[-+0]?\d{{0,2}}(?:\.\d{{1,2}})?l{{0,2}}[sdifuxr@](?![{_CASED}])
  | \{{\{{\ ?[A-Za-z0-9_.]+\ ?\}}\}} | \$?\{{[A-Za-z0-9_.]*(?:[:!][^\{{\}}\s]{{1,12}})?\}}
  | (?<![{_CASED}\d_])[A-Z]{{1,6}}-?[0-9]++[A-Z0-9]*+(?![\p{{Ll}}]|[.,:/-]\d)
"""
# Digits that identify rather than count: telephone numbers, versions and dotted dates.
_DIGIT_STRING = r"""
    (?=(?:[+()\ .-]{0,3}\d){7})
    (?: (?:\+\d{1,3}+[ .-]?)?\(\d{1,4}\)[ .-]?\d++(?:[ .-]\d{2,}+)*+
      | \+\d++(?:[ .-]\d++)*+
      | 0\d++(?:[ .-]\d{2,}+)*+
      | \d{2,4}(?:-\d{2,4}+){2,}+
      | (?!\d{1,3}(?:\ \d{3})+(?!\ ?\d))\d{1,4}(?:\ \d{2,4}+){2,}+
      | \d{3}\ \d{3}\ (?!\d00)\d{3}(?!\d)
    )(?![.,]\d)
  | (?!\d{1,3}(?:\.\d{3})+(?!\.?\d))\d++(?:\.\d++){2,}+
"""
_FRACTIONS = "¼-¾⅐-⅞"
_MAY_HAVE_LITERAL = regex.compile(rf"[\d%{{@<&{_FRACTIONS}]|://|\.[a-zA-Z]{{2}}")
_CONNECTOR = regex.compile(rf"( ?[-–—] ?|[/⁄:x×h]| (?=\d+[/⁄])| ?[{_FRACTIONS}])")
_DIGIT = regex.compile(r"\d")
_ARABIC_SEPARATORS = str.maketrans("٫٬", ".'")


class LiteralKind(Enum):
    NUMBER = "number"
    """A quantity, range, fraction or time. It is written in the target's number format."""
    DIGIT_STRING = "digit string"
    """A telephone number or version. Only the script of its digits may change."""
    VERBATIM = "verbatim"
    """A URL, e-mail address, placeholder, code, HTML tag or entity."""


class Literal(NamedTuple):
    """The literal at `text[start:end]`. Its `value` lies between `value_start` and `value_end`."""

    kind: LiteralKind
    start: int
    end: int
    value_start: int
    value_end: int
    value: str
    """A number has ASCII digits, "." before its decimals and "_" between its digit groups."""
    prefix: str = ""
    """A currency or percent sign before the number, with any space."""
    suffix: str = ""
    """The unit symbol after the number, with any space."""

    @property
    def unit(self) -> str:
        """The unit symbol, without differences of case, spacing and code point."""
        symbol = unicodedata.normalize("NFKC", (self.prefix + self.suffix).replace("º", "°"))
        return regex.sub(r"[ .]", "", symbol).lower().replace("٪", "%")

    @property
    def key(self) -> str:
        """Equal for two literals of the same value, whatever their format and unit."""
        return _normalise_value(self.kind, self.value)

    def drop_unit(self) -> "Literal":
        return self._replace(start=self.value_start, end=self.value_end, prefix="", suffix="")


@dataclass(frozen=True)
class NumberSyntax:
    """What must be known of an edition to parse its numbers."""

    decimal_separator: str = ""
    """Empty if unknown. Three digits after a separator are then parsed as a digit group."""
    groups_with_spaces: bool = True
    letter_digits: str = ""
    """Digits that the orthography uses as letters, such as 7 for a glottal stop."""


def may_have_literal(text: str) -> bool:
    return _MAY_HAVE_LITERAL.search(text, concurrent=False) is not None


def find_literals(text: str, syntax: NumberSyntax) -> list[Literal]:
    """Return the literals of `text`, in order. They do not overlap."""
    if not may_have_literal(text):
        return []
    literals = []
    for match in _compile_pattern(syntax).finditer(text, concurrent=False):
        start, end = match.span()
        if match["verbatim"]:
            literals.append(
                Literal(
                    kind=LiteralKind.VERBATIM,
                    start=start,
                    end=end,
                    value_start=start,
                    value_end=end,
                    value=match[0],
                )
            )
        elif match["digits"]:
            value = to_ascii_digits(match[0])
            literals.append(
                Literal(
                    kind=LiteralKind.DIGIT_STRING,
                    start=start,
                    end=end,
                    value_start=start,
                    value_end=end,
                    value=value,
                )
            )
        else:
            value = _parse_value(match["number"], syntax.decimal_separator)
            value_start, value_end = match.span("number")
            prefix, suffix = match["prefix"] or "", match["suffix"] or ""
            literals.append(
                Literal(
                    kind=LiteralKind.NUMBER,
                    start=start,
                    end=end,
                    value_start=value_start,
                    value_end=value_end,
                    value=value,
                    prefix=prefix,
                    suffix=suffix,
                )
            )
    return literals


def to_ascii_digits(text: str) -> str:
    return _DIGIT.sub(lambda match: str(int(match[0])), text, concurrent=False)


@cache
def _compile_pattern(syntax: NumberSyntax) -> regex.Pattern:
    space_pattern = r"\d{1,3}(?:\ \d{3})++(?!\d)(?:[.,]\d++)? |" * syntax.groups_with_spaces
    group_pattern = "|".join(
        rf"(?:[{mark}]\d{{2,3}})*[{mark}]\d{{3}}" for mark in (",", ".", "'’", "٬")
    )
    number_pattern = rf"""(?: {space_pattern}
                              (?!0)\d{{1,3}}(?:{group_pattern})(?!\d)(?:[.,٫]\d++)?
                            | \d*+(?:[.,٫]\d++|(?<=\d)) )"""
    operand = rf"(?:\d{{1,2}}\ (?=\d[/⁄]\d))?{number_pattern}(?:\ ?[{_FRACTIONS}])?|[{_FRACTIONS}]"
    letter_guard = rf"(?![{syntax.letter_digits}]+[{_CASED}])" if syntax.letter_digits else ""
    pattern = rf"""
        (?P<verbatim>{_VERBATIM})
      | (?<![{_CASED}\d_]|[{_CASED}][\p{{M}}ʼ']\d*(?<=[{syntax.letter_digits or "_"}]))
        (?: (?P<digits>{_DIGIT_STRING})(?!\ ?(?:{_UNIT})\b)
          | {letter_guard}(?P<prefix>(?:[A-Z]{{0,2}}\p{{Sc}}\ ?|%))?
            (?P<number>
              (?:(?<![^\ (])[-−](?<!\d\ .))?(?=[\d{_FRACTIONS}]|(?<![^\ (])\.\d)(?:{operand})
              (?:(?:[-–—/⁄:x×]|h(?=\d\d))(?=[\d{_FRACTIONS}])(?:{operand}))*+
            )
            (?P<suffix>
              % | \ %(?![a-z@(]|\.?\d) | \ ?(?:[‰٪℃℉]|\p{{Sc}}(?!\d|\{{))
            | \ ?(?:[°º]\ ?[CFcf]|[ap]\.m\.|[AP]M|(?<=:\d\d\ ?)[ap]m
                 |(?i:(?:{_UNIT})[²³]?(?:/(?:{_UNIT}|h|s|min))*))(?![{_CASED}\p{{M}}\d'’ʼ])
            | °
            )?
        )
    """
    return regex.compile(pattern, regex.VERSION1 | regex.VERBOSE)


def _parse_value(text: str, decimal_separator: str) -> str:
    parts = _CONNECTOR.split(to_ascii_digits(text))
    parts[::2] = [_parse_number(part, decimal_separator) for part in parts[::2]]
    return "".join(parts)


def _parse_number(text: str, decimal_separator: str) -> str:
    if "٫" in text or "٬" in text:
        text, decimal_separator = text.translate(_ARABIC_SEPARATORS), "."
    integer, separator, fraction = text, "", ""
    if match := regex.fullmatch(r"(.*)([.,])(\d+)", text):
        is_last_group = (
            len(match[3]) == 3
            and regex.fullmatch(rf"−?[1-9]\d{{0,2}}(?:[{match[2]}]\d+)*", match[1])
            and (match[2] != decimal_separator or match[2] in match[1])
        )
        if not is_last_group:
            integer, separator, fraction = match[1] or "0", ".", match[3]
    return regex.sub(r"[,.'’ ]", "_", integer) + separator + fraction


@cache
def _normalise_value(kind: LiteralKind, value: str) -> str:
    if kind is LiteralKind.VERBATIM:
        return value
    if kind is LiteralKind.DIGIT_STRING:
        return regex.sub(r"[^+\d]", "", value)
    value = regex.sub(rf" ?([{_FRACTIONS}])", r" \1", value.replace("_", "")).strip()
    value = unicodedata.normalize("NFKC", value).translate(str.maketrans("–—−⁄h×", "---/:x"))
    return regex.sub(
        r"\d+\.\d+", lambda match: f"{Decimal(match[0]):f}".rstrip("0").rstrip("."), value
    )
