"""The names that users give to editions, runs, collections and languages."""

import os
import re
from collections.abc import Iterable

from verseweave.errors import InputError
from verseweave.schemas.books import find_exact_book_number
from verseweave.schemas.false_codes import (
    AMBIGUOUS_CODES,
    COMMON_WORDS,
    GENERIC_QUALIFIERS,
    NOT_CODES,
)

PathLike = str | os.PathLike[str]
MANIFEST = "manifest.sqlite"
BIBLE = "bible"
UNDETERMINED = "und"
MAX_NAME_LENGTH = 200

_LEADING_TOKEN = re.compile(r"[A-Za-z]{2,3}(?![^\W\d_])|[a-z]{3}(?=[A-Z])")
_QUALIFIER = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def check_name(description: str, name: str) -> str:
    """Return `name` if it is valid in a comma-separated option and a tab-separated file.

    Otherwise raise `InputError`. `description`, such as "a run", goes into the message.
    """
    if (
        not 0 < len(name) <= MAX_NAME_LENGTH
        or name != name.strip()
        or "," in name
        or not name.isprintable()
    ):
        raise InputError(
            f"{name[:MAX_NAME_LENGTH]!r} cannot name {description}. "
            f"Use 1 to {MAX_NAME_LENGTH} printable "
            "characters, with no comma and no space at either end."
        )
    return name


def check_language(code: str) -> str:
    """Return a language code in lower case. It becomes part of a tag, so it holds no space."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]{0,34}", code):
        raise InputError(f"{code[:40]!r} is not a language code such as usp or en.")
    return code.lower()


def parse_language_prefix(name: str, *, is_code_expected: bool = False) -> str | None:
    """Return the ISO 639 code that `name` clearly begins with, as `usp-cc` and `engWEB` do.

    `is_code_expected` is for a context in which names are usually codes, such as a column's
    header or an eBible file. There `for` and `heb` are codes, and `old` and `kjv` still are not.
    """
    if not (match := _LEADING_TOKEN.match(name)) or (code := match[0].lower()) in NOT_CODES:
        return None
    suffix = name[match.end() :]
    is_word = code in COMMON_WORDS or code in AMBIGUOUS_CODES or find_exact_book_number(code)
    if is_word and not is_code_expected and not _is_word_used_as_code(match[0], suffix):
        return None
    # The usual form, `usp-cc`, is accepted without loading the registry, which is slow.
    if len(code) == 3 and match[0].islower() and (suffix or is_code_expected):
        return code
    # Capitals usually mark an abbreviation, so they need a language with a two-letter code.
    return code if _is_registered(code, needs_part_1=not match[0].islower()) else None


def _is_word_used_as_code(token: str, suffix: str) -> bool:
    """Return whether `rest`, the remainder of a name, makes the word `token` a language code."""
    if not token.islower():
        return False
    if suffix.startswith("NT") and not find_exact_book_number(token):  # eBible's `topNT`
        return True
    if token not in AMBIGUOUS_CODES:
        return False
    if not suffix:  # `fin.tsv` is Finnish, while `dan.tsv` may be Daniel
        return not find_exact_book_number(token) and _is_registered(token, needs_part_1=True)
    if qualifier := _QUALIFIER.search(suffix):
        return qualifier[0].lower() not in GENERIC_QUALIFIERS
    return bool(re.search(r"\d{4}", suffix))  # a year, where fewer digits are a chapter


def _is_registered(code: str, needs_part_1: bool) -> bool:
    from iso639 import Lang, is_language

    if not is_language(code):
        return "qaa" <= code <= "qtz" and len(code) == 3 and not needs_part_1  # private use
    return bool(Lang(code).pt1 if needs_part_1 else Lang(code).pt3)


def parse_name_list(names: str | Iterable[str] | None) -> list[str]:
    """Return the distinct names in an iterable or a comma-separated string, in order."""
    items = names.split(",") if isinstance(names, str) else names or []
    return list(dict.fromkeys(name.strip() for name in items if name.strip()))
