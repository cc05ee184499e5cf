"""Parse the language tags, licences and number labels that several formats share."""

import re

from verseweave.errors import InputError
from verseweave.schemas.names import check_language
from verseweave.schemas.refs import parse_verses

# Nearly every verse label is a plain number, and a dictionary lookup is faster than parsing.
NUMBERS_BY_LABEL = {str(number): number for number in range(1, 1000)}
_NUMERALS = ["0", *NUMBERS_BY_LABEL]
_CHAPTER_PREFIX = re.compile(r"|(?:\w+[.:])+\d+")
_BIBLIOGRAPHIC_CODES = (
    "alb arm baq bur chi cze dut fre geo ger gre ice mac mao may per rum slo tib wel"
)


def parse_language_code(*tags: str | None) -> str | None:
    """Return the ISO 639-3 code of the first of `tags`, such as `sw-KE` or `GER`, that has one."""
    for tag in tags:
        code = re.split("[-_]", (tag or "").strip().lower())[0]
        if re.fullmatch("[a-z]{2,3}", code) and code not in ("und", "mul", "zxx"):
            # Importing iso639 takes as long as parsing a Bible, and most codes need no conversion.
            if len(code) == 3 and code not in _BIBLIOGRAPHIC_CODES.split():
                return code
            from iso639 import Lang, is_language

            if is_language(code) and Lang(code).pt3:
                return Lang(code).pt3
    return None


def normalise_language(code: str) -> str:
    """Validate `code` and convert it to ISO 639-3, unless it is unknown or has a subtag."""
    code = check_language(code)
    return (code.isalpha() and parse_language_code(code)) or code


def normalise_licence(*statements: str | None) -> str | None:
    """Return the first non-empty statement, with its whitespace collapsed."""
    return next(
        filter(None, (" ".join((statement or "").split()) for statement in statements)), None
    )


def are_consecutive_labels(labels: list[str], first_verse: int) -> bool:
    """Return whether `labels`, such as `3` or `Mark.1.3`, are consecutive from `first_verse`."""
    chapter_prefix, separator, _ = labels[0].rpartition(".")
    expected = (
        chapter_prefix
        + separator
        + f"\0{chapter_prefix}{separator}".join(_NUMERALS[first_verse : first_verse + len(labels)])
    )
    return "\0".join(labels) == expected and bool(_CHAPTER_PREFIX.fullmatch(chapter_prefix))


def parse_chapter_number(label: str | None) -> int:
    """Return the number in `label`, which may use the digits of any script."""
    try:
        return parse_verses(label or "")[0]
    except InputError:
        raise InputError(f"{(label or '')[:40]!r} is not a chapter number.") from None
