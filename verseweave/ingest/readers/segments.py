"""Read parallel text that is not Scripture: Moses line-aligned files, TMX and gettext PO."""

import re
from collections.abc import Iterator
from dataclasses import replace

from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.fileio.tmx import extract_segment_text
from verseweave.fileio.xml import XML_LANG, find_root_tag, parse_xml
from verseweave.ingest.raw import RawEdition
from verseweave.schemas.documents import Document, DocumentLayout
from verseweave.schemas.refs import compute_segment_key, compute_stable_hash

_LANGUAGE_TAG = r"[a-z]{2,3}(?:[-_][A-Z][A-Za-z]{1,3})?"
_MOSES_FILE_NAME = re.compile(
    rf"(?P<set>(?P<collection>.+?)(?:\.(?P<pair>\w+-\w+))?)\.(?P<language>{_LANGUAGE_TAG})"
)
_NON_LANGUAGE_EXTENSIONS = re.compile(
    "txt|tsv|csv|xml|ids|md|py|sh|pdf|htm|log|zip|doc|png|jpg|css|js|vrs|sty|lds|ssf|mo|pot|bak"
    "|in|out|err|tmp|cfg|ini|yml|rst|tex|aux|sql|db|idx|dll|exe|gif|svg|rtf|odt|xls|ttf|otf"
)


def _make_raw_edition(file: InputFile, collection: str, language_tag: str) -> RawEdition:
    """Return an empty edition. The region in `language_tag` is kept only in its name."""
    collection, language_tag = file.collection or collection, language_tag.strip().replace("_", "-")
    return RawEdition(
        str(file),
        name=f"{language_tag}-{collection}".replace(",", "-"),
        language=re.split("[-@]", language_tag)[0].lower(),
        collection=collection.replace(",", "-"),
    )


def read_document(file: InputFile, format: str, keys: list[int]) -> Document:
    """Return `file`, whose segments have `keys`, as the catalog stores it for `corpus write`."""
    content = file.read_bytes()
    encoding = None if format == "tmx" and not file.encoding else file.select_encoding(content)
    return Document(name=file.name, format=format, content=content, encoding=encoding, keys=keys)


def _match_moses_name(file: InputFile) -> re.Match[str] | None:
    name_match = _MOSES_FILE_NAME.fullmatch(file.name.removesuffix(".txt"))
    return (
        name_match
        if name_match and not _NON_LANGUAGE_EXTENSIONS.fullmatch(name_match["language"])
        else None
    )


def _find_parallel_files(file: InputFile, name_match: re.Match[str]) -> list[InputFile]:
    other_files = (
        other_file for other_file in file.list_nearby_files() if other_file.name != file.name
    )
    return [
        other_file
        for other_file in other_files
        if (other_match := _match_moses_name(other_file))
        and other_match["set"] == name_match["set"]
    ]


def is_moses(file: InputFile, head_text: str) -> bool:
    name_match = _match_moses_name(file)
    return bool(name_match and "\0" not in head_text and _find_parallel_files(file, name_match))


def get_moses_group_key(file: InputFile) -> str:
    name_match = _match_moses_name(file)
    return (
        f"{name_match['language']} {file.collection or name_match['collection']}"
        if name_match
        else str(file)
    )


def _read_lines(file: InputFile) -> list[str]:
    """Split at line feeds only: splitting at a stray carriage return would misalign later pairs."""
    return file.read_text(universal_newlines=False).removesuffix("\n").split("\n")


def read_moses(file: InputFile) -> Iterator[RawEdition]:
    """Read one side of `leaflet.en` and `leaflet.fr`, or of OPUS's `EMEA.de-en.de`."""
    name_match = _match_moses_name(file)
    if not name_match:
        raise InputError(f"{file}: end the name in its language's code, as in leaflet.en.")
    lines = _read_lines(file)
    for parallel_file in _find_parallel_files(file, name_match):
        if (line_count := len(_read_lines(parallel_file))) != len(lines):
            raise InputError(
                f"{file} has {len(lines):,} lines and {parallel_file} has {line_count:,}, "
                "so they do not align."
            )
    # Line numbers restart in each language pair, and in each set that is added to another
    # collection, so ids are prefixed.
    is_other_collection = file.collection not in (None, name_match["collection"])
    prefix = name_match["set"] if is_other_collection else name_match["pair"]
    raw_edition = _make_raw_edition(file, name_match["collection"], name_match["language"])
    for line_number, text in enumerate(lines, start=1):
        raw_edition.add_segment(
            f"{prefix}:{line_number}" if prefix else str(line_number), text, line_number
        )
    yield raw_edition


def is_tmx(file: InputFile, head_text: str) -> bool:
    return find_root_tag(head_text) == "tmx"


def read_tmx(file: InputFile) -> Iterator[RawEdition]:
    """Yield an edition per language. Ids are the `tuid` values if unique, else unit numbers."""
    units = list(parse_xml(file).iter("{*}tu"))
    ids = [" ".join(unit.get("tuid", "").split()) for unit in units]
    if not all(ids) or len(set(ids)) < len(ids):
        ids = [str(number) for number in range(1, len(units) + 1)]
    prefix = "" if file.collection in (None, file.stem) else f"{file.stem}:"
    editions: dict[str, RawEdition] = {}
    for identifier, unit in zip(ids, units, strict=True):
        for variant in unit:
            if not variant.tag.endswith("tuv"):
                continue
            language_tag = (variant.get(XML_LANG) or variant.get("lang") or "").lower()
            if not language_tag:
                raise InputError(f"{file}:{variant.sourceline}: <tuv> has no xml:lang.")
            if language_tag not in editions:
                editions[language_tag] = _make_raw_edition(file, file.stem, language_tag)
            texts = [extract_segment_text(child) for child in variant if child.tag.endswith("seg")]
            editions[language_tag].add_segment(
                prefix + identifier, " ".join(texts), variant.sourceline
            )
    if not editions:
        raise InputError(f"{file}: holds no translation unit.")
    keys = [compute_segment_key(prefix + identifier) for identifier in ids]
    document = read_document(file, "tmx", keys)
    for language_tag, raw_edition in editions.items():
        raw_edition.document = document
        raw_edition.document_layout = DocumentLayout(label=language_tag)
        yield raw_edition


def is_po(file: InputFile, head_text: str) -> bool:
    return file.suffix == ".po"


def read_po(file: InputFile) -> Iterator[RawEdition]:
    """Yield the translations, then the source texts, whose edition other PO files may share."""
    import polib

    charset_match = re.search(r"charset=([\w.-]+)", file.read_head())
    if charset_match and charset_match[1] != "CHARSET" and not file.encoding:
        file = replace(file, encoding=charset_match[1])
    try:
        # The leading newline stops polib from treating the text as a file path.
        messages = polib.pofile(f"\n{file.read_text()}", encoding="utf-8")
    except (OSError, ValueError, LookupError, AttributeError) as error:
        cause = re.sub(
            r"line (\d+)", lambda line_match: f"line {int(line_match[1]) - 1}", str(error)
        )
        raise InputError(f"{file}: not a valid PO file: {cause}.") from None
    collection, target_language = _parse_po_path(file, messages.metadata.get("Language", ""))
    source_language = messages.metadata.get("X-Source-Language") or "en"
    target = _make_raw_edition(file, collection, target_language)
    source = _make_raw_edition(file, collection, source_language)
    if source.name == target.name:
        source.name = f"{source.name}-original"
    for message in messages:
        forms = [(message.msgid, message.msgstr or message.msgstr_plural.get(0, ""))]
        if message.msgid_plural:
            forms.append((message.msgid_plural, message.msgstr_plural.get(1, "")))
        for form_index, (text, translation) in enumerate([] if message.obsolete else forms):
            # The id is a hash of the source text, so it is the same in every language's file.
            identifier = (
                format(
                    compute_stable_hash(repr([message.msgctxt, message.msgid, form_index]), 48),
                    "012x",
                )
                + "m"
            )
            line_number = max(1, (message.linenum or 0) - 1)
            source.add_segment(identifier, text, line_number)
            if message.fuzzy and translation:
                target.fuzzy_segments.append((identifier, translation, line_number))
            elif translation:
                target.add_segment(identifier, translation, line_number)
    target.document = read_document(file, "po", source.keys)
    yield target
    yield source


def _parse_po_path(file: InputFile, declared_language: str) -> tuple[str, str]:
    """Find the collection and language of `django-af.po`, `af.po` or `af/LC_MESSAGES/django.po`."""
    directory_names = [
        directory_name
        for directory_name in file.directory.parts[::-1]
        if directory_name != "LC_MESSAGES"
    ]
    stem_match = re.fullmatch(
        rf"(?:(.+)[-_.])??({re.escape(declared_language) or _LANGUAGE_TAG})", file.stem
    )
    if stem_match:
        return stem_match[1] or directory_names[0], stem_match[2]
    if not declared_language and not re.fullmatch(_LANGUAGE_TAG, directory_names[0]):
        raise InputError(f"{file}: has no Language in its header. Add one, such as 'Language: cy'.")
    return file.stem, declared_language or directory_names[0]
