"""Read SWORD Bible modules. A module's input file is its `.conf` file in `mods.d`."""

import re
from collections.abc import Iterator
from itertools import groupby

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.metadata import normalise_licence, parse_language_code
from verseweave.ingest.readers.osis import OsisVerseWalker
from verseweave.ingest.readers.sword_data import INDEX_RECORD_FORMATS, SwordModule
from verseweave.ingest.readers.sword_markup import parse_markup
from verseweave.schemas.refs import BOOK, CHAPTER, format_ref

_SETTING = re.compile(r"^(\w++)[ \t]*+=(.*+)", re.MULTILINE)
_SECTION = re.compile(r"^\[([^\]\n]++)\]\s*?$", re.MULTILINE)
# What SWORD calls Latin-1, its default encoding, is Windows code page 1252.
_ENCODINGS = {"utf-8": "utf-8", "utf-16": "utf-16-le", "latin-1": "cp1252"}
_DATA_FILE = re.compile(r"[on]t(\.[bcv]z[svz]|\.vss)?|errata")


def is_sword(file: InputFile, head_text: str) -> bool:
    return (
        file.suffix == ".conf"
        and _parse_settings(head_text).get("moddrv", "").lower() in INDEX_RECORD_FORMATS
    )


def is_module_data(file: InputFile) -> bool:
    return bool(_DATA_FILE.fullmatch(file.name.lower())) and (
        "." in file.name or "modules" in file.directory.parts
    )


def _parse_settings(text: str) -> dict[str, str]:
    return {name.lower(): value.strip() for name, value in reversed(_SETTING.findall(text))}


def read_sword(file: InputFile) -> Iterator[RawEdition]:
    content = file.read_bytes().removeprefix(b"\xef\xbb\xbf")
    is_unicode = "encoding" in _parse_settings(content.decode("latin-1"))
    text = content.decode("utf-8" if is_unicode else "cp1252", errors="replace")
    sections = _SECTION.split(text)
    if len(sections) == 1:
        raise InputError(f"{file}: names no module. Begin it with a line such as [KJV].")
    for name, section in zip(sections[1::2], sections[2::2], strict=True):
        settings = _parse_settings(section)
        if settings.get("moddrv", "").lower() not in INDEX_RECORD_FORMATS:
            raise InputError(f"{file}: {name[:40]} is not a Bible: its ModDrv is not a text's.")
        raw_edition = RawEdition(
            str(file),
            name=name.replace(",", "-").strip(),
            language=parse_language_code(settings.get("lang")),
            licence=normalise_licence(
                settings.get("distributionlicense"), settings.get("copyright")
            ),
        )
        _read_verses(SwordModule(file, settings), raw_edition)
        yield raw_edition


def _read_verses(module: SwordModule, raw_edition: RawEdition) -> None:
    declared_encoding = module.settings.get("encoding", "Latin-1")
    encoding = module.file.encoding or _ENCODINGS.get(declared_encoding.lower())
    if not encoding:
        raise InputError(
            f"{module.file}: the encoding {declared_encoding[:40]!r} is not supported."
        )
    source_type = module.settings.get("sourcetype", "plain").lower()
    walker = OsisVerseWalker(raw_edition)
    for span, encoded_text in _iter_entries(module):
        try:
            text = encoded_text.decode(encoding).replace("\0", "")
        except UnicodeError:
            raise InputError(
                f"{module.file}: {format_ref(span[0])} is not valid {encoding} text. "
                "Name the module's encoding with --encoding."
            ) from None
        if span[0] % CHAPTER:
            walker.begin_verse(span, 1)
        else:
            walker.begin_chapter(span[0])
        if "<" in text or "&" in text:
            tree, has_unclosed_element = parse_markup(text, source_type)
            walker.walk_element(tree)
            if has_unclosed_element:
                raw_edition.add_warning(
                    1, f"{format_ref(span[0])} ends inside a note or title: {text[-80:]!r}."
                )
        else:
            walker.fragments.append(text)
        walker.end_verse()


def _iter_entries(module: SwordModule) -> Iterator[tuple[tuple[int, int], bytes]]:
    """Yield each text once, with the span of the verses that are linked to it."""
    for _, linked_slots in groupby(module.iter_slots(), lambda slot: (slot[0] // BOOK, slot[1])):
        slots = list(linked_slots)
        yield (slots[0][0], slots[-1][0]), slots[0][2]
