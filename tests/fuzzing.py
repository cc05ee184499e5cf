"""Each parser, with a sample to mutate. A parser must return a result or raise `InputError`."""

import io
import json
from pathlib import Path, PurePath

import scripture_files
from mutation import generate_mutations
from reading import read_bytes

from verseweave.align.pharaoh import read_pairs
from verseweave.errors import InputError
from verseweave.fileio.inputs import InputFile
from verseweave.ingest.dictionaries import read_dictionary
from verseweave.ingest.languages import read_languages
from verseweave.ingest.normalise import normalise_verses
from verseweave.ingest.readers import READERS
from verseweave.numbering.schemes import build_custom_scheme
from verseweave.numbering.vrs import VrsTable
from verseweave.schemas.passages import Passages
from verseweave.schemas.verses import NO_SPANS
from verseweave.study.spec import read_spec
from verseweave.train.recipe import read_recipe
from verseweave.writers.filling import fill_book
from verseweave.writers.verses import Verse

_VERSES = [(19, 3, 1, 1, "Ka ke."), (41, 1, 1, 1, "Ki ko."), (41, 1, 2, 3, "Ku “ta”.")]
_USFM = (
    b"\\id MRK x\n\\ide UTF-8\n\\c 1\n\\s1 Ha\n\\d Ti\n\\p\n\\v 1 Ka "
    b'\\w ke|lemma="x"\\w*\\f + \\ft n\\f*\n'
    b'\\q1 ki~ko // \\v 2-3a Ku \\zaln-s |x="y"\\* \\esb \\p z \\esbe\n\\c 2\n\\v 1\n\\tr \\tc1 a'
)
_USX = (
    b'<usx version="3.0"><book code="MRK"/><chapter number="1"/><para style="s1">Ha</para><para '
    b'style="p"><verse number="1-2"/>Ka <char style="w">ke</char><note>n</note></para></usx>'
)
_PARAGRAPH = {"type": "para", "marker": "p", "content": [{"type": "verse", "number": "1"}, "Ka"]}
_USJ = [{"type": "book", "code": "MRK"}, {"type": "chapter", "number": "1"}, _PARAGRAPH]
_LIFT = (
    b'<lift><entry><lexical-unit><form lang="usp"><text>ka</text></form></lexical-unit>'
    b'<sense><gloss lang="es"><text>a.b; c</text></gloss></sense></entry></lift>'
)
_STUDY = (
    b'[defaults]\ntarget = "a"\n[[table]]\nname = "t"\ntop = [1, 2]\nsplit = [75, 15, 10]\n'
    b'cases.A = { engine = "x", parent = { target = "b" } }\n'
    b'tests = { a = "MRK" }\nquick = { top = 1 }'
)
_DRAFTS = [Verse(key, key, (key, key), "", "Ka", "machine", 0) for key in (41002001, 41003001)]


def _make_memory_input(files, name):
    """Return the input `name` from `files`, an in-memory directory tree."""
    openers = {path: lambda path=path: io.BytesIO(files[path]) for path in files}

    def list_directory(directory):
        return {
            PurePath(path).name: opener
            for path, opener in openers.items()
            if PurePath(path).parent == directory
        }

    return InputFile(PurePath(name), openers[name], directory_lister=list_directory)


def _make_multi_file_case(format, files, input_name, mutated_name):
    def parse_content(content):
        file = _make_memory_input(files | {mutated_name: content}, input_name)
        return list(map(normalise_verses, READERS[format].read_editions(file)))

    return files[mutated_name], parse_content


def _make_disk_parser(name, read_path):
    def parse_content(content):
        Path(name).write_bytes(content)
        return read_path(name)

    return parse_content


def _make_text_parser(parse_text):
    return lambda content: parse_text(content.decode(errors="replace"))


def _make_scripture_case(name):
    return scripture_files.WRITERS[name][0](_VERSES), _make_format_parser(name.partition("-")[0])


def _make_format_parser(format):
    return lambda content: read_bytes(format, content)


def _parse_dictionary(content):
    return read_dictionary(_make_memory_input({"a": content}, "a"), "usp")


def _make_sword_case():
    markup = '<title type="psalm">A</title><q marker="“"/>b<note n="1">c</note> &amp; <lb/>d'
    files = scripture_files.build_sword_files([(40, 1, 1, 1, markup)], is_uncompressed=True)
    files = {
        name: content.encode() if isinstance(content, str) else content
        for name, content in files.items()
        if "/ot" not in name
    }
    conf_name = next(name for name in files if name.endswith(".conf"))
    return _make_multi_file_case(
        "sword", files, conf_name, next(name for name in files if name.endswith("/nt"))
    )


_VREF_FILES = {"a.txt": b"Ka\n<range>\n\nKe\n", "vref.txt": b"MRK 1:1\nMRK 1:2\nMRK 1:3\nMRK 2:1\n"}
_PROJECT_FILES = {
    "a.sfm": _USFM,
    "Settings.xml": b"<ScriptureText><Encoding>1252</Encoding><Versification>4</Versification>"
    b"<LanguageIsoCode>en:::</LanguageIsoCode><Copyright>c</Copyright></ScriptureText>",
}
_TSTUDIO_FILES = {
    "manifest.json": b'{"target_language": {"id": "en"}, "project": {"id": "mrk"}}',
    "01/01.txt": b"\\c 1 \\v 1 \\v 2 Ka \\f + \\ft n\\f* \\v 3 Ke",
    "01/04.txt": b'Ki <verse number="5" style="v" />Ko<note>n</note>',
}
_BURRITO_FILES = {
    "a.sfm": _USFM,
    "metadata.json": b'{"format": "scripture burrito", "languages": [{"tag": "en"}], "copyright": '
    b'{"licenses": [{"ingredient": "a.md"}]}, "ingredients": '
    b'{"v.json": {"role": "versification"}}}',
    "v.json": b'{"maxVerses": {"MRK": ["45"]}, "mappedVerses": {"MRK 1:1-2": "MRK 1:2-3"}}',
    "a.md": b"# Licence\n\nCC BY 4.0",
}
_BEBLIA = (
    b'<bible language="en" status="c"><book number="41"><chapter number="1"><verse number="1">'
    b'[1-2] Ka</verse><verse number="2"/><verse number="3">(1:1)</verse></chapter></book></bible>'
)
_NOIA = (
    b"# Bible Language English: Welsh\nINDEX\tBOOK\tCHAPTER\tVERSE\tTEXT\n#\n"
    b"041\tMAR\t001\t001\tKa\n041\tMAR\t001\t003\tKe\n"
)
PARSERS = {
    "beblia": (_BEBLIA, _make_format_parser("beblia")),
    "noia": (_NOIA, _make_format_parser("noia")),
    **{
        f"tstudio-{name}": _make_multi_file_case("tstudio", _TSTUDIO_FILES, "manifest.json", name)
        for name in _TSTUDIO_FILES
    },
    **{
        f"burrito-{name}": _make_multi_file_case("usfm", _BURRITO_FILES, "a.sfm", name)
        for name in ("metadata.json", "v.json")
    },
    "usfm": (_USFM, _make_format_parser("usfm")),
    "usx": (_USX, _make_format_parser("usx")),
    "usj": (json.dumps({"type": "USJ", "content": _USJ}).encode(), _make_format_parser("usj")),
    **{
        name: _make_scripture_case(name)
        for name in ("ces", "osis", "osis-milestones", "usfx", "zefania", "pbc")
    },
    "sword": _make_sword_case(),
    "vref": _make_multi_file_case("vref", _VREF_FILES, "a.txt", "vref.txt"),
    "paratext": _make_multi_file_case("usfm", _PROJECT_FILES, "a.sfm", "Settings.xml"),
    "csv": (
        b'Title\nbook,chapter,verse,eng,spa\nMark,1,1-2,"Ka, ke",Ki\n40,2,1,Ko,\n',
        _make_format_parser("csv"),
    ),
    "tsv": (b"MRK 1:1\tKa ke\nMark 1.2-3\tKi\n", _make_format_parser("tsv")),
    "jsonl": (
        b'{"ref": "MRK 1:1", "text": "Ka"}\n{"ref": "MRK 1:2", "text": 1}\n',
        _make_format_parser("jsonl"),
    ),
    "moses": _make_multi_file_case(
        "moses", {"a.en": b"Ka\n\nKe\n", "a.es": b"Ki\nKo\nKu\n"}, "a.en", "a.en"
    ),
    "tmx": (
        b'<tmx><tu tuid="a"><tuv xml:lang="en"><seg>K<ph>b</ph>a</seg></tuv></tu></tmx>',
        _make_format_parser("tmx"),
    ),
    "po": (
        b'msgid ""\nmsgstr "Language: cy\\n"\n\nmsgctxt "c"\nmsgid "Ka"\nmsgstr "Ke"\n',
        _make_format_parser("po"),
    ),
    "lift": (_LIFT, _parse_dictionary),
    "dictionary": (b"word,gloss (es)\nka,a; b\nke,\n", _parse_dictionary),
    "languages": (
        b"language,family,genus\nusp,Mayan,K\n",
        _make_disk_parser("a.csv", lambda name: read_languages(Path(name), None)),
    ),
    "pairs": (b"a b ||| c\n ||| d\n", _make_disk_parser("pairs", read_pairs)),
    "vrs": (
        b"# x\nMRK 1:45 2:28\nPSA 3:0-8 = PSA 3:1-9\n-MAT 17:21\n",
        _make_text_parser(lambda text: build_custom_scheme(text, "eng", "a")),
    ),
    "passages": (
        b"MRK 1:1-8,12,2:1-3:4;NT,random:5,1JN-JUD,rest",
        _make_text_parser(Passages.parse),
    ),
    "study": (_STUDY, _make_disk_parser("a.toml", lambda name: read_spec(Path(name), True))),
    "recipe": (
        b'valid = 0.1\n[settings]\na = 1\n[[stage]]\nconfig = "star"\ndata = "seed"\nlength = 1.0',
        _make_disk_parser("a.toml", read_recipe),
    ),
    "filling": (
        _USFM,
        _make_text_parser(lambda text: fill_book(text, NO_SPANS, _DRAFTS, "r", VrsTable())),
    ),
}


def fuzz_parser(name, count):
    """Yield `count` mutations of the sample `name`, each with the exception raised or None."""
    sample, parse_content = PARSERS[name]
    parse_content(sample)
    for content in generate_mutations(sample, count):
        try:
            parse_content(content)
            yield content, None
        except Exception as error:
            yield content, error


def is_crash(error):
    return error is not None and not isinstance(error, InputError)
