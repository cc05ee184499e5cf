"""Identify the licence in a rights statement, and filter texts by what their licences permit."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from verseweave.errors import build_unknown_error
from verseweave.schemas.names import parse_name_list

PUBLIC_DOMAIN = "Public Domain"
LICENCE_TYPES = (
    *(PUBLIC_DOMAIN, "CC BY", "CC BY-SA", "CC BY-NC"),
    *("CC BY-NC-SA", "CC BY-ND", "CC BY-NC-ND"),
)
_TYPES_BY_PERMISSION = {
    "derivatives": frozenset(name for name in LICENCE_TYPES if "-ND" not in name),
    "commercial": frozenset(name for name in LICENCE_TYPES if "-NC" not in name),
}

# Any whitespace, a hyphen, an underscore, or a Unicode dash.
_SEPARATOR = r"[\s_\u2010-\u2015-]"
_CONDITIONS = {
    "NC": rf"nc|non{_SEPARATOR}?commercial",
    "ND": rf"nd|no{_SEPARATOR}?deriv\w*(?: works)?",
    "SA": rf"sa|share{_SEPARATOR}?alike",
}
_ANY_CONDITION = "|".join(_CONDITIONS.values())
# The name must be complete: `Attribution - Pas de Modification` is not CC BY.
_CREATIVE_COMMONS = (
    rf"(?:^|\bcc|creative commons(?: licen[cs]e)?:?|creativecommons\.org/licenses/){_SEPARATOR}*"
    rf"(?:by|attribution)(?:(?:{_SEPARATOR}|,)+(?:{_ANY_CONDITION})\b)*"
    rf"(?:(?:{_SEPARATOR}|/|licen[cs]e|version|v)+(?P<version>\d\.\d)"
    r"|(?=\s*(?:$|[.;/()]|licen[cs]e|international)))"
)
_PUBLIC_DOMAIN_DEDICATION = (
    rf"^public{_SEPARATOR}?domain\b|\bcc{_SEPARATOR}?(?:0|zero)\b"
    r"|creativecommons\.org/publicdomain/"
)
_PUBLIC_DOMAIN_SENTENCE = r"\b(?:is|are) (?:in the |dedicated to the )?public domain\b"
_RIGHTS_RESERVATION = r"©|\(c\)|\bcopyright\b|\breserved\b"


@dataclass(frozen=True)
class Licence:
    """One of `LICENCE_TYPES`, with the version of a Creative Commons licence if it is stated."""

    type: str
    version: str | None = None

    def __str__(self) -> str:
        return f"{self.type} {self.version}" if self.version else self.type


def identify_licence(statement: str | None) -> Licence | None:
    """Return the licence that `statement` names or links to, or None if it has no known one.

    If it has several, or mentions a further condition, the most restrictive reading applies.
    """
    text = " ".join((statement or "").lower().split())
    if match := re.search(_CREATIVE_COMMONS, text):
        conditions = [
            condition
            for condition, pattern in _CONDITIONS.items()
            if re.search(rf"(?<![^\W_])(?:{pattern})(?![^\W_])", text[match.start() :])
        ]
        if "ND" in conditions and "SA" in conditions:
            conditions.remove("SA")
        return Licence("-".join(["CC BY", *conditions]), match["version"])
    if re.search(_PUBLIC_DOMAIN_DEDICATION, text) or (
        re.search(_PUBLIC_DOMAIN_SENTENCE, text) and not re.search(_RIGHTS_RESERVATION, text)
    ):
        return Licence(PUBLIC_DOMAIN)
    return None


def format_rights(licence_statements: Iterable[str], copyright_notice: str | None) -> str | None:
    """Join the standard names of the licences in `licence_statements` and `copyright_notice`."""
    licences = filter(None, map(identify_licence, licence_statements))
    # A later statement of the same type adds nothing to the first.
    names_by_type: dict[str, str] = {}
    for licence in licences:
        names_by_type.setdefault(licence.type, str(licence))
    notice = " ".join((copyright_notice or "").split())
    if notice.lower() == PUBLIC_DOMAIN.lower():
        notice = PUBLIC_DOMAIN
    return "; ".join(dict.fromkeys(filter(None, [*names_by_type.values(), notice]))) or None


@dataclass(frozen=True)
class LicenceFilter:
    """A parsed `--licence` filter. `allowed_types` is None if every text passes."""

    text: str = ""
    allowed_types: frozenset[str] | None = None

    @classmethod
    def parse(cls, names: str | Iterable[str] | None) -> Self:
        """Parse permissions, which are all required, and licence types, which are alternatives."""
        name_list = parse_name_list(names)
        if not name_list:
            return cls()
        permitting_types, listed_types = frozenset(LICENCE_TYPES), set()
        for name in name_list:
            if name.lower() in _TYPES_BY_PERMISSION:
                permitting_types &= _TYPES_BY_PERMISSION[name.lower()]
            elif licence := identify_licence(name):
                listed_types.add(licence.type)
            else:
                type_names = [type_name.lower().replace(" ", "-") for type_name in LICENCE_TYPES]
                raise build_unknown_error("licence", name, [*_TYPES_BY_PERMISSION, *type_names])
        return cls(",".join(name_list), permitting_types & (listed_types or permitting_types))

    def allows(self, statement: str | None) -> bool:
        """Return whether a text passes. With a filter, one with no known licence never does."""
        if self.allowed_types is None:
            return True
        licence = identify_licence(statement)
        return licence is not None and licence.type in self.allowed_types


ANY_LICENCE = LicenceFilter()
