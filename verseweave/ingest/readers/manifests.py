"""Read the JSON manifests and licence files that describe a directory of Scripture files."""

import html
import json
import re
from dataclasses import replace
from typing import Any

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.readers.metadata import normalise_licence
from verseweave.schemas.licences import identify_licence

_MAX_STATEMENT_LENGTH = 500


def load_manifest(file: InputFile) -> dict[str, Any]:
    """Return the JSON object in `file`, which is parsed once per ingest, or raise `InputError`."""
    if file.path not in file.project_cache:
        try:
            file.project_cache[file.path] = json.loads(replace(file, encoding=None).read_text())
        except (ValueError, RecursionError) as error:
            raise InputError(f"{file}: not valid JSON: {error}.") from None
    manifest = file.project_cache[file.path]
    return manifest if isinstance(manifest, dict) else {}


def get_value(value: Any, path: str) -> Any:
    """Return the value at a dotted `path` such as `languages.0.tag`, or None if there is none."""
    for name in path.split("."):
        if isinstance(value, list) and name.isdecimal():
            value = value[int(name)] if int(name) < len(value) else None
        else:
            value = value.get(name) if isinstance(value, dict) else None
    return value


def get_string(value: Any, *paths: str) -> str:
    """Return the first non-empty string at one of `paths`, or an empty string."""
    candidates = (get_value(value, path) for path in paths)
    return next((text for text in candidates if text and isinstance(text, str)), "")


def strip_html(text: str) -> str | None:
    return normalise_licence(html.unescape(re.sub(r"<[^<>]*>", " ", text)))


def read_licence_file(file: InputFile) -> str | None:
    """Return the standard name of the licence in `file`, else its first paragraph."""
    text = replace(file, encoding=None).read_head()
    if licence := identify_licence(text):
        return str(licence)
    paragraphs = map(strip_html, re.sub(r"(?m)^#.*", "", text).split("\n\n"))
    return next((paragraph[:_MAX_STATEMENT_LENGTH] for paragraph in paragraphs if paragraph), None)
