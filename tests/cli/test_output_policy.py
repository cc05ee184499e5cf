"""Every command that writes a file, as found in the Typer app, follows the output policy."""

import shlex
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import typer
from invented import generate_edition, write_tsv
from typer.testing import CliRunner

from verseweave import Corpus
from verseweave.cli.app import app
from verseweave.errors import InputError, QueryError
from verseweave.pipelines.write import SUFFIXES
from verseweave.schemas.refs import parse_ref

FOREIGN_CONTENT = b"MRK 1:1\tA person's work.\n"
JOB = "tgt-new --seed LUK --passages 'MRK 1:1-2' --sources aaa-close"
TRAIN = (
    f"train {JOB} --engine charword --preset tiny --recipe mls --names none "
    "--set steps=2 --set validations=1 --set valid_lines=2 --set beam=1"
)
PO_FILE = """msgid ""
msgstr "Language: cy\\nContent-Type: text/plain; charset=UTF-8\\n"

msgid "Open"
msgstr "Agor"

msgid "Close"
msgstr ""
"""
STUDY = '[[table]]\nname = "t"\ntarget = "tgt-new"\nseed = "LUK"\nsources = "aaa-close"\n'
STUDY += 'passages = "MRK 1:1-2"\n'

# Path parameters that name no output: inputs, download caches, and projects that are merged into.
NON_OUTPUT_PARAMETERS = {
    ("align", "pairs"),
    ("dictionary import", "file"),
    ("fetch ebible", "cache"),
    ("fetch glottolog", "cache"),
    ("hypotheses import", "file"),
    ("hypotheses import", "held_out"),
    ("hypotheses import", "refs"),
    ("ingest", "paths"),
    ("languages import", "file"),
    ("lexicon import", "file"),
    ("ratings import", "file"),
    ("serve", "project"),
    ("study", "file"),
    ("sync", "project"),
    ("train", "collect"),
    ("translate", "text"),
    ("write", "project"),
}
# For each output parameter: command lines, each with one of the files that it writes under out/.
OUTPUT_CASES = {
    ("backtranslate", "out"): {
        f"backtranslate tgt-new --into aaa-close --passages MRK --out out/{name}": name
        for name in ("a.html", "a.tsv")
    },
    ("combine", "out"): {"combine first second --out out/a.tsv": "a.tsv"},
    ("demo", "directory"): {"demo out": "bibles/eng-tyndale.tsv"},
    ("draft", "out"): {f"draft {JOB} --fast --out out/a.tsv": "a.tsv"},
    ("embeddings", "out"): {"embeddings model --words 5 --out out/a.png": "a.png"},
    ("export", "out"): {"export --target tgt-new --sources aaa-close --out out": "train.src"},
    ("lexicon export", "file"): {
        f"lexicon export out/a.{suffix} --edition tgt-new": f"a.{suffix}"
        for suffix in ("csv", "xlsx", "xml")
    },
    ("ratings export", "out"): {"ratings export first --out out/a.xlsx": "a.xlsx"},
    ("redraft", "out"): {"redraft first --out out/a.tsv": "a.tsv"},
    ("report", "out"): {"report first --no-curve --out out/a.html": "a.html"},
    ("show", "out"): {"show MRK 1:1 --alignment aaa-close --out out/a.html": "a.html"},
    ("sql", "out"): {
        f"sql 'select 1' --out out/a.{suffix}": f"a.{suffix}" for suffix in ("csv", "parquet")
    },
    ("study", "out"): {"study study.toml --out out": "t.csv"},
    ("suggest", "out"): {f"suggest {JOB} --out out/a.txt": "a.txt"},
    ("train", "out"): {
        f"{TRAIN} --run other --out out/a.tsv": "a.tsv",
        "train --collect job --out out/a.tsv": "a.tsv",
    },
    ("train", "prepare"): {f"{TRAIN} --run other --prepare out": "run.py"},
    ("translate", "out"): {"translate model --passages 'MRK 1:3' --out out/a.tsv": "a.tsv"},
    ("write", "out"): {
        **{
            f"write {'messages' if suffix == '.po' else 'first'} --out out/a{suffix}": f"a{suffix}"
            for suffix in SUFFIXES.values()
        },
        "write first --out out": "42MRKTGTNEW-drafts-only.SFM",
        "write first --format usx --out out": "MRK-drafts-only.usx",
        "write first --project project --out out": "MRK.SFM",
    },
}


def iter_path_parameters(command, words=()):
    """Yield (command, parameter) for each parameter that may name a file, other than --catalog."""
    for parameter in command.params:
        is_path = parameter.type.name in ("path", "file", "filename", "directory")
        is_path |= parameter.metavar in ("FILE", "DIR", "PATH") or parameter.name == "out"
        if is_path and parameter.name != "catalog":
            yield " ".join(words), parameter.name
    for name, subcommand in getattr(command, "commands", {}).items():
        yield from iter_path_parameters(subcommand, (*words, name))


OUTPUT_PARAMETERS = set(iter_path_parameters(typer.main.get_command(app))) - NON_OUTPUT_PARAMETERS


def invoke_command(line):
    result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == 0, result.output


def read_outputs():
    paths = (path for path in Path("out").rglob("*") if "catalog.corpus" not in path.parts)
    return {path: path.read_bytes() for path in paths if path.is_file()}


def assert_refused(line):
    def read_state():
        catalogs = Path().glob("**/catalog.corpus")
        return read_outputs(), {path: Corpus(path).log() for path in catalogs}

    state = read_state()
    with pytest.raises(InputError, match="--force"):
        invoke_command(line)
    assert read_state() == state


@pytest.fixture(scope="module")
def prepared_directory(filled_catalog, tmp_path_factory):
    """A directory with a catalog and every input that `OUTPUT_CASES` name."""
    directory = tmp_path_factory.mktemp("prepared")
    corpus = Corpus(shutil.copytree(filled_catalog, directory / "catalog.corpus"))
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(directory)
        monkeypatch.delenv("CORPUS_CATALOG", raising=False)
        corpus.set_name("Abim", "tgt-new", "Abim", new=True)
        corpus.align("aaa-close", "tgt-new")
        invoke_command(f"draft {JOB} --fast --run first")
        hypotheses = write_tsv("second.tsv", {"MRK 1:1": "One.", "MRK 1:2": "Two."})
        corpus.import_hypotheses(hypotheses, target="tgt-new", seed="LUK", run="second")
        invoke_command(f"{TRAIN} --run model")
        invoke_command(f"{TRAIN} --run prepared --prepare job")
        Path("app.po").write_text(PO_FILE)
        corpus.ingest("app.po")
        target = next(edition for edition in corpus.editions() if edition.language == "cym")
        query = "select ref from verses where text = 'Close'"
        messages = write_tsv("messages.tsv", {corpus.sql(query)["ref"][0].as_py(): "Cau"})
        corpus.import_hypotheses(messages, target=target.edition, seed="all", run="messages")
        Path("study.toml").write_text(STUDY)
        Path("project").mkdir()
        Path("project/MRK.SFM").write_text("\\id MRK\n\\c 1\n\\p\n\\v 1\n\\v 2\n\\v 3 Three.\n")
    return directory


@pytest.fixture
def small_demo_bibles(monkeypatch):
    """Replace the demo's five Bibles with 60 invented verses each."""
    for code in ("wyc", "web", "asv", "ylt", "tyn"):
        verses = {
            parse_ref(ref)[0]: text
            for ref, text in generate_edition(code, {"MRK": 1, "LUK": 2}).items()
        }
        bible = SimpleNamespace(get_verse_ids=verses.keys, get_scripture=verses.get)
        module_name = f"pythonbible_{code}.plain_text_readers_bible"
        monkeypatch.setitem(sys.modules, module_name, SimpleNamespace(bible=bible))


@pytest.mark.usefixtures("small_demo_bibles")
def test_the_demo_does_not_ingest_the_users_files(monkeypatch):
    write_tsv("bibles/fra-private.tsv", generate_edition("fra"))
    monkeypatch.setattr("verseweave.cli.demo._ALIGNMENT_QUERY", "stop after the first commands")
    with pytest.raises(QueryError):
        invoke_command("demo .")
    assert len(Corpus().editions()) == 5


def test_every_output_parameter_has_a_case():
    """Add a new path parameter to `OUTPUT_CASES`, or to `NON_OUTPUT_PARAMETERS` if it is read."""
    assert set(OUTPUT_CASES) == OUTPUT_PARAMETERS


@pytest.mark.usefixtures("small_demo_bibles")
@pytest.mark.parametrize(
    ("line", "file_name"),
    [case for key in sorted(OUTPUT_PARAMETERS) for case in OUTPUT_CASES.get(key, {}).items()],
)
def test_a_command_replaces_only_unmodified_output(prepared_directory, line, file_name):
    shutil.copytree(prepared_directory, ".", dirs_exist_ok=True)
    foreign_path = Path("out", file_name)
    foreign_path.parent.mkdir(parents=True)
    foreign_path.write_bytes(FOREIGN_CONTENT)
    assert_refused(line)

    invoke_command(f"{line} --force")
    outputs = read_outputs()
    assert outputs[foreign_path] != FOREIGN_CONTENT

    invoke_command(line)
    assert read_outputs().keys() == outputs.keys()

    for path, content in read_outputs().items():
        # A job's batch script and finished models are kept, and its many modules are alike.
        if path.name != "job.sbatch" and not {"models", "adapters"} & set(path.parts):
            path.write_bytes(content + b"\n")
            assert_refused(line)
            path.write_bytes(content)


def test_preparing_a_job_again_keeps_its_batch_script_and_finished_stages(prepared_directory):
    shutil.copytree(prepared_directory, ".", dirs_exist_ok=True)
    paths = [Path("job/job.sbatch"), *Path("job/models").glob("*/best.pt")]
    assert len(paths) > 1
    for path in paths:
        path.write_bytes(FOREIGN_CONTENT)
    invoke_command(f"{TRAIN} --run prepared --prepare job")
    assert {path.read_bytes() for path in paths} == {FOREIGN_CONTENT}
