"""Read the `metadata.json` of a Scripture Burrito, whose books are USFM, USX or USJ files."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import Any

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.readers.manifests import (
    get_string,
    get_value,
    load_manifest,
    read_licence_file,
    strip_html,
)
from verseweave.ingest.readers.metadata import normalise_licence, parse_language_code
from verseweave.numbering.schemes import STANDARD
from verseweave.numbering.vrs import MAX_BYTES, decode_table, load_standard_table, parse_table
from verseweave.schemas.books import BOOK_NUMBERS
from verseweave.schemas.licences import PUBLIC_DOMAIN
from verseweave.schemas.refs import BOOK, CHAPTER

_METADATA_NAME = "metadata.json"
_FORMAT_DECLARATION = re.compile(r'"format"\s*:\s*"scripture burrito', re.IGNORECASE)
_BOOK_FORMAT = re.compile(r"u?sfm|usx|usj", re.IGNORECASE)
_ANCESTORS = (".", "..", "../..", "../../..")


@dataclass(frozen=True)
class Burrito:
    """A parsed `metadata.json`. `ingredients` has each listed file's entry by relative path."""

    file: InputFile
    metadata: dict[str, Any]
    ingredients: dict[str, Any]

    @property
    def name(self) -> str:
        """The name of the burrito's directory or archive."""
        return replace(self.file, path=self.file.directory).stem

    @property
    def language(self) -> str | None:
        return parse_language_code(get_string(self.metadata, "languages.0.tag"))

    def read_licence(self) -> str | None:
        """Return the short statements and the licences, separated by semicolons."""
        if get_value(self.metadata, "copyright.publicDomain") is True:
            return PUBLIC_DOMAIN
        statements = [
            strip_html(get_string(self.metadata, "copyright.shortStatements.0.statement"))
        ]
        licences = get_value(self.metadata, "copyright.licenses")
        for licence in licences if isinstance(licences, list) else []:
            licence_file = self._find_ingredient(get_string(licence, "ingredient"))
            statements.append(
                read_licence_file(licence_file) if licence_file else get_string(licence, "url")
            )
        return normalise_licence("; ".join(dict.fromkeys(filter(None, statements))))

    def read_versification(self) -> tuple[str | None, str | None]:
        """Return the code of a standard scheme, and the `.vrs` text that amends it, or None."""
        for path, entry in self.ingredients.items():
            is_versification = PurePosixPath(path).stem.lower() == "versification" or get_string(
                entry, "role"
            ).endswith("versification")
            if is_versification and (file := self._find_ingredient(path)):
                if file.suffix == ".json":
                    return _convert_versification(file)
                return "org", decode_table(file.read_bytes(MAX_BYTES)).removeprefix("\ufeff")
        return None, None

    def get_relative_path(self, file: InputFile) -> str:
        return os.path.relpath(file.directory / file.path.name, self.file.directory).replace(
            os.sep, "/"
        )

    def _find_ingredient(self, path: str) -> InputFile | None:
        """Return the file at `path`. A path that leads outside the burrito is never opened."""
        ingredient_path = PurePosixPath(path)
        if ingredient_path.is_absolute() or ".." in ingredient_path.parts or "\\" in path:
            return None
        # Scribe gives the licence's path relative to `ingredients`.
        directories = (str(ingredient_path.parent), f"ingredients/{ingredient_path.parent}")
        files = (self.file.find_nearby_file(ingredient_path.name, name) for name in directories)
        return next(filter(None, files), None) if path.isprintable() else None


def find_burrito(file: InputFile) -> Burrito | None:
    """Return the burrito whose ingredients include the directory of `file`, or None.

    Raise `InputError` if its `metadata.json` is not valid JSON.
    """
    cache_key = file.path.parent / _METADATA_NAME / "burrito"
    if cache_key not in file.project_cache:
        file.project_cache[cache_key] = _search_ancestors(file)
    return file.project_cache[cache_key]


def _search_ancestors(file: InputFile) -> Burrito | None:
    for ancestor in _ANCESTORS:
        metadata_file = file.find_nearby_file(_METADATA_NAME, ancestor)
        if not metadata_file or not _FORMAT_DECLARATION.search(
            replace(metadata_file, encoding=None).read_head()
        ):
            continue
        metadata = load_manifest(metadata_file)
        ingredients = {
            PurePosixPath(path.replace("\\", "/")).as_posix(): entry
            for path, entry in _get_mapping(metadata, "ingredients").items()
        }
        burrito = Burrito(metadata_file, metadata, ingredients)
        directory = PurePosixPath(burrito.get_relative_path(file)).parent
        if ancestor == "." or any(PurePosixPath(path).parent == directory for path in ingredients):
            return burrito
    return None


def is_support_file(file: InputFile) -> bool:
    """Return whether `file` is a burrito's metadata, or an ingredient that is not a book."""
    try:
        burrito = None if file.is_explicit else find_burrito(file)
    except InputError:  # reported when a book is read
        return False
    if not burrito:
        return False
    path = burrito.get_relative_path(file)
    if path not in burrito.ingredients:
        return path.lower() == _METADATA_NAME
    return not _BOOK_FORMAT.search(file.suffix + get_string(burrito.ingredients[path], "mimeType"))


def _get_mapping(value: dict[str, Any], name: str) -> dict[str, Any]:
    return value[name] if isinstance(value.get(name), dict) else {}


def _convert_versification(file: InputFile) -> tuple[str, str | None]:
    """Convert a file in the Copenhagen Alliance's format to a scheme's code and `.vrs` text."""
    mapping = load_manifest(file)
    lines = [
        " ".join([book, *(f"{chapter}:{count}" for chapter, count in enumerate(counts, start=1))])
        for book, counts in _get_mapping(mapping, "maxVerses").items()
        if isinstance(counts, list)
    ]
    lines += [
        f"{source} = {target}"
        for source, targets in _get_mapping(mapping, "mappedVerses").items()
        for target in (targets if isinstance(targets, list) else [targets])
    ]
    if isinstance(excluded_refs := mapping.get("excludedVerses"), list):
        lines += [f"-{ref}" for ref in excluded_refs]
    text = "\n".join(line for line in lines if line.lstrip("-")[:3] in BOOK_NUMBERS)
    table = parse_table(text, f"{file}, as a .vrs table")
    # The format allows one target per verse, so a standard scheme's own table is more exact.
    end_key = (BOOK_NUMBERS["REV"] + 1) * BOOK
    last_verses = _select_below(table.last_verses, end_key // CHAPTER)
    for scheme in STANDARD:
        standard_table = load_standard_table(scheme)
        if last_verses == _select_below(standard_table.last_verses, end_key // CHAPTER) and all(
            set(targets) <= set(standard_table.targets.get(key, [key]))
            for key, targets in _select_below(table.targets, end_key).items()
        ):
            return scheme, None
    base_scheme = get_string(mapping, "basedOn").lower()
    return base_scheme if base_scheme in STANDARD else "org", text or None


def _select_below(values: dict[int, Any], end: int) -> dict[int, Any]:
    return {key: value for key, value in values.items() if key < end}
