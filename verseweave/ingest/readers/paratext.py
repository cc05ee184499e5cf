"""Read the settings of a Paratext project, a Digital Bible Library (DBL) bundle or a burrito."""

import codecs
import os
import re
from dataclasses import dataclass, replace
from pathlib import PurePath

from verseweave.errors import InputError
from verseweave.fileio.inputs import BYTE_ORDER_MARKS, InputFile, check_encoding
from verseweave.fileio.xml import Element, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.ingest.readers.burrito import Burrito, find_burrito
from verseweave.ingest.readers.manifests import strip_html
from verseweave.ingest.readers.metadata import normalise_licence, parse_language_code
from verseweave.numbering.vrs import decode_table

_VERSIFICATION_CODES = {"1": "org", "2": "lxx", "3": "vul", "4": "eng", "5": "rsc", "6": "rso"}
_CODE_PAGES = {"65001": "utf-8", "1200": "utf-16-le", "1201": "utf-16-be", "10000": "mac-roman"}
_CODE_PAGES |= {"20127": "ascii", "20866": "koi8-r", "54936": "gb18030", "28605": "iso8859-15"}
_CODE_PAGES |= {f"2859{part}": f"iso8859-{part}" for part in range(1, 10)}
_CODE_PAGE = re.compile(r"(?:cp|windows|ansi|code ?page)?[- ]?(\d{3,5})\b", re.IGNORECASE)
_IDE_LINE = re.compile(r"\\ide[ \t]+([^\s\\][^\n\\]{0,80})")
_TRANSLATION_INFO = re.compile(r"\w+:(\w[\w .-]{0,80})(?::.*)?")
_MAX_VRS_BYTES = 16 << 20
TERM_RENDERINGS_FILE = "TermRenderings.xml"


@dataclass(frozen=True)
class ProjectSettings:
    """A project's metadata. `encoding` is spelled as in the file at `settings_path`."""

    language: str | None = None
    licence: str | None = None
    versification: str | None = None
    custom_versification: str | None = None
    encoding: str | None = None
    settings_path: str | None = None
    file_name_parts: tuple[str, str, str] | None = None
    """The prefix of a book's file name, the form of Matthew's name in it, and the suffix."""
    parent_name: str | None = None
    """The project that this one is a daughter, back translation or transliteration of."""
    edition_name: str | None = None
    identity: str | None = None
    """The project's `Guid` and `Name`, if it has a `Guid`."""

    def make_raw_edition(self, file: InputFile) -> RawEdition:
        return RawEdition(
            str(file),
            name=self.edition_name,
            language=self.language,
            licence=self.licence,
            versification=self.versification,
            custom_versification=self.custom_versification,
        )

    def get_declared_encoding(self, path: str, head_bytes: bytes) -> str:
        """Return the codec from the settings, else from `\\ide` in `head_bytes`, else UTF-8."""
        if self.encoding:
            return _resolve_codec(self.encoding, str(self.settings_path))
        ide_match = _IDE_LINE.search(head_bytes.decode("latin-1").replace("\r", "\n"))
        return _resolve_codec(ide_match[1].strip(), path) if ide_match else "utf-8"

    def decode_book(self, file: InputFile, raw_edition: RawEdition) -> str:
        """Decode `file` by the first of: a byte-order mark, `--encoding`, the settings, `\\ide`."""
        with file.open_stream() as stream:
            head_bytes = stream.read(4096)
        if file.encoding or head_bytes.startswith(tuple(BYTE_ORDER_MARKS)):
            return file.read_text()
        if (encoding := self.get_declared_encoding(str(file), head_bytes)) == "utf-8":
            return file.read_text()
        try:
            text = file.read_text()
        except InputError:
            return replace(file, encoding=encoding).read_text()
        # Converted files often keep their old declaration, and legacy text is never valid UTF-8.
        if "\0" in text:
            return replace(file, encoding=encoding).read_text()
        if not text.isascii():
            raw_edition.add_warning(
                1, f"declared as {encoding}, but written in UTF-8 and read as that."
            )
        return text


def is_backup_file(file: InputFile) -> bool:
    """Return whether `file` is a backup or print copy of a book, left by Paratext or an editor."""
    return file.name.lower().endswith((".bak", ".orig", "~")) or file.directory.name == "PrintDraft"


def find_project_directory(file: InputFile) -> PurePath | None:
    """Return the Paratext project directory that contains `file`, up to three levels above it."""
    ancestor_settings = (
        file.find_nearby_file("settings.xml", ancestor) for ancestor in ("..", "../..", "../../..")
    )
    if _find_settings(file):
        return file.path.parent
    return next((settings.path.parent for settings in ancestor_settings if settings), None)


def _find_settings(file: InputFile) -> InputFile | None:
    # Before version 8, Paratext named the settings after the project, and kept them a level up.
    old_name = f"{file.directory.name}.ssf"
    settings = (
        file.find_nearby_file("settings.xml")
        or file.find_nearby_file(old_name)
        or file.find_nearby_file(old_name, "..")
    )
    if settings:
        return settings
    old_settings = file.list_nearby_files(suffix=".ssf")
    return old_settings[0] if len(old_settings) == 1 else None


def load_project_settings(file: InputFile) -> ProjectSettings:
    if (directory := file.path.parent) not in file.project_cache:
        project, burrito = _read_project(file), find_burrito(file)
        file.project_cache[directory] = _apply_burrito(project, burrito) if burrito else project
    return file.project_cache[directory]


def _apply_burrito(project: ProjectSettings, burrito: Burrito) -> ProjectSettings:
    """Return `project` with each value that `burrito` declares in place of its own."""
    versification, custom_versification = burrito.read_versification()
    if versification:
        tables = dict.fromkeys(filter(None, [custom_versification, project.custom_versification]))
        project = replace(
            project, versification=versification, custom_versification="\n".join(tables) or None
        )
    return replace(
        project,
        edition_name=burrito.name,
        language=burrito.language or project.language,
        licence=burrito.read_licence() or project.licence,
    )


def _read_project(
    file: InputFile, descendant_names: frozenset[str] = frozenset()
) -> ProjectSettings:
    """Read the project of `file`. `descendant_names` ends a cycle of parent projects."""
    settings = _find_settings(file)
    project = _read_settings(settings) if settings else _read_bundle_settings(file)
    if custom_vrs := file.find_nearby_file("custom.vrs"):
        project = replace(project, custom_versification=_read_vrs_text(custom_vrs))
    parent_name = project.parent_name
    if not parent_name or parent_name in descendant_names:
        return project
    parent_path = os.path.normpath(file.path.parent / ".." / parent_name / file.path.name)
    parent_file = replace(file, path=PurePath(parent_path))
    return _inherit_numbering(project, _read_project(parent_file, descendant_names | {parent_name}))


def _inherit_numbering(project: ProjectSettings, parent: ProjectSettings) -> ProjectSettings:
    """Use the scheme of `parent`, amended by its `custom.vrs` and then by that of `project`."""
    if not parent.settings_path:
        return project
    tables = dict.fromkeys(
        filter(None, [parent.custom_versification, project.custom_versification])
    )
    return replace(
        project,
        versification=parent.versification or project.versification,
        custom_versification="\n".join(tables) or None,
    )


def _read_settings(file: InputFile) -> ProjectSettings:
    root = parse_xml(replace(file, encoding=None))
    prefix, book_name_form, suffix = (
        root.xpath(f"string(Naming/@{part} | FileName{part})").strip()
        for part in ("PrePart", "BookNameForm", "PostPart")
    )
    code = _get_setting(root, "LanguageIsoCode") or _get_setting(root, "EthnologueCode") or ""
    guid = _get_setting(root, "Guid")
    return ProjectSettings(
        identity=guid and f"{guid.lower()} {_get_setting(root, 'Name') or ''}",
        language=parse_language_code(code.partition(":")[0]),
        licence=strip_html(_get_setting(root, "Copyright") or ""),
        versification=_VERSIFICATION_CODES.get(_get_setting(root, "Versification") or ""),
        encoding=_get_setting(root, "Encoding"),
        settings_path=str(file),
        file_name_parts=(prefix, book_name_form, suffix) if suffix else None,
        parent_name=_read_parent_name(root),
    )


def _read_parent_name(root: Element) -> str | None:
    """Return the name in `TranslationInfo`, which has the form `Daughter:NAME:GUID`."""
    match = _TRANSLATION_INFO.fullmatch(_get_setting(root, "TranslationInfo") or "")
    return match[1] if match else None


def _read_bundle_settings(file: InputFile) -> ProjectSettings:
    """Return the settings of the DBL bundle that contains `file`, or empty settings.

    A bundle has its books in `release/USX_1` or `USX_1`, below `metadata.xml`.
    """
    directories = [".", "..", "../.."] if file.directory.name.upper().startswith("USX") else ["."]
    for directory in directories:
        metadata_file = file.find_nearby_file("metadata.xml", directory)
        if (
            metadata_file
            and find_root_tag((metadata_file := replace(metadata_file, encoding=None)).read_head())
            == "dblmetadata"
        ):
            break
    else:
        return ProjectSettings()
    root = parse_xml(metadata_file)
    statement = root.xpath("(copyright//statementContent | copyright/statement)[1]//text()")
    vrs_file = next(
        filter(
            None,
            (file.find_nearby_file("versification.vrs", directory) for directory in directories),
        ),
        None,
    )
    return ProjectSettings(
        language=parse_language_code(_get_setting(root, "language/iso")),
        licence=normalise_licence(" ".join(statement)),
        # The bundle's table is complete, and maps its verses to the Original versification.
        versification="org" if vrs_file else None,
        custom_versification=_read_vrs_text(vrs_file) if vrs_file else None,
    )


def _get_setting(root: Element, path: str) -> str | None:
    return (root.findtext(path) or "").strip() or None


def _read_vrs_text(file: InputFile) -> str:
    text = decode_table(file.read_bytes(_MAX_VRS_BYTES))
    return "\n".join(text.removeprefix("\ufeff").splitlines())


def _resolve_codec(declared_encoding: str, path: str) -> str:
    """Return the Python codec name for a declaration such as `65001`, `CP-1252` or `UTF-8`."""
    codec_name = declared_encoding
    if code_page_match := _CODE_PAGE.match(declared_encoding):
        codec_name = _CODE_PAGES.get(code_page_match[1], f"cp{code_page_match[1]}")
    elif re.search(r"utf[-_ ]?8|^unicode$", declared_encoding, re.IGNORECASE):
        codec_name = "utf-8"
    try:
        check_encoding(codec_name)
    except InputError:
        raise InputError(
            f"{path}: declares the unknown encoding {declared_encoding[:40]!r}. "
            "Name the right one with --encoding, such as --encoding utf-8."
        ) from None
    return codecs.lookup(codec_name).name
