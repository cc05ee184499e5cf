"""The types of request parameters that several routes share."""

import unicodedata
from typing import Annotated

from fastapi import Body, Query
from pydantic import AfterValidator

from verseweave.errors import InputError
from verseweave.text.normalise import normalise_text

_MAX_AUTHOR_LENGTH = 80


def _validate_author(text: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs") for character in text):
        raise InputError("Your name cannot have a line break or a control character.")
    if len(text) > _MAX_AUTHOR_LENGTH or not any(map(str.isalnum, text)):
        raise InputError(
            f"Your name needs a letter or a digit, and at most {_MAX_AUTHOR_LENGTH} characters."
        )
    return normalise_text(text)


def _validate_passages(text: str) -> str:
    """Refuse `@FILE`, since a request must never name a path on the server."""
    if "@" in text or not text.strip():
        raise InputError("Type the passages themselves, such as MRK or ACT 1-12, with no @.")
    return text


BodyText = Annotated[str, Body(embed=True)]
BodyFlag = Annotated[bool, Body(embed=True)]
BodyPassages = Annotated[str, Body(embed=True), AfterValidator(_validate_passages)]
Author = Annotated[str, Body(embed=True), AfterValidator(_validate_author)]
QueryList = Annotated[list[str], Query(default_factory=list, max_length=8)]
