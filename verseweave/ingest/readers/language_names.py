"""Find the ISO 639-3 code of a language that a file identifies only by its English name."""

import re
import unicodedata
from collections import defaultdict
from functools import cache

from verseweave.ingest.raw import RawEdition

# Common English names that the ISO 639 tables lack.
_ALIASES = {
    "Koine Greek": "grc",
    "Scots Gaelic": "gla",
    "Slovakian": "slk",
    "Somalian": "som",
    "Romani": "rom",
    "Kirundi": "run",
}


def find_language_by_name(name: str) -> str | None:
    """Return the code of the only language called `name`, ignoring case, accents and word order."""
    return _load_name_index().get(_normalise_name(name))


def set_inferred_language(raw_edition: RawEdition, name: str) -> None:
    """Set the language of `raw_edition` from `name`, with a warning, since names are inexact."""
    if code := find_language_by_name(name):
        raw_edition.language = code
        raw_edition.warnings.append(
            f"{raw_edition.path}: the language {code} is inferred from the name {name!r}. "
            "Override it with --language."
        )


def _normalise_name(name: str) -> tuple[str, ...]:
    letters = re.sub("[\u0300-\u036f'’ʼ]", "", unicodedata.normalize("NFD", name.casefold()))
    return tuple(sorted(re.findall(r"\w+", letters)))


@cache
def _load_name_index() -> dict[tuple[str, ...], str]:
    """Map each unambiguous name to its code. A reference name takes precedence over other names."""
    from iso639 import iter_langs

    reference_codes, other_codes = defaultdict(set), defaultdict(set)
    for language in iter_langs():
        if language.pt3:
            reference_codes[_normalise_name(language.name)].add(language.pt3)
            for name in language.other_names():
                other_codes[_normalise_name(name)].add(language.pt3)
    aliases = {_normalise_name(name): {code} for name, code in _ALIASES.items()}
    codes_by_name = aliases | other_codes | reference_codes
    return {name: min(codes) for name, codes in codes_by_name.items() if len(codes) == 1}
