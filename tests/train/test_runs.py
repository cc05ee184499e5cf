"""The life cycle of a neural run, on a real engine with a minimal model."""

import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from invented import generate_edition, write_tsv
from prepared_jobs import unpack_job

from verseweave import Corpus
from verseweave.adapters import charword
from verseweave.adapters.engine import EngineError
from verseweave.errors import InputError
from verseweave.progress import PrintedProgress

SOURCES = ["aaa-close", "bbb-fair"]
TRAIN_OPTIONS = {"seed": "LUK", "passages": "MRK 1:1-4", "sources": SOURCES, "preset": "tiny"}
SHORT_SETTINGS = {"steps": 8, "valid_lines": 4, "beam": 1}
CLI_OPTIONS = [
    "--seed",
    "LUK",
    "--passages",
    "MRK 1:1-4",
    "--sources",
    "aaa-close",
    "--preset",
    "tiny",
]


def train_model(corpus, **options):
    return corpus.train("tgt-new", **TRAIN_OPTIONS | {"settings": SHORT_SETTINGS} | options)


def get_run(corpus, name):
    return next(run for run in corpus.runs() if run.run == name)


def prepare_job_files(corpus, directory, recipe):
    train_model(corpus, recipe=recipe, prepare=directory, run=directory, settings={"steps": 400})
    paths = sorted(path for path in Path(directory, "models").rglob("*") if path.is_file())
    data_paths = (path for path in paths if path.name != "manifest.json")
    return {path.relative_to(directory): path.read_bytes() for path in data_paths}


@pytest.mark.parametrize("recipe", ["ipml", "aml", "bootstrap"])
def test_job_files_do_not_depend_on_target_verses_outside_seed(corpus, recipe):
    original_files = prepare_job_files(corpus, "before", recipe)
    corpus.ingest(
        write_tsv("tgt-new.tsv", generate_edition("tgt") | generate_edition("zzz", {"MRK": 2}))
    )
    assert prepare_job_files(corpus, "after", recipe) == original_files


def test_ipml_stages_have_expected_directions_and_split_sizes(corpus):
    train_model(corpus, prepare="job", run="r", settings={"steps": 4000})
    assert not list(Path("job").rglob("train.src"))
    stage_directories = unpack_job(corpus)

    def read_refs(stage_index, split):
        text = (stage_directories[stage_index] / f"{split}.refs").read_text()
        return [line.split("\t") for line in text.splitlines()]

    verse_counts = [
        [len({row[0] for row in read_refs(stage_index, split)}) for split in ("train", "valid")]
        for stage_index in range(3)
    ]
    assert verse_counts == [[160, 20], [152, 8], [152, 8]]
    assert [
        len({tuple(row[1:]) for row in read_refs(stage_index, "train")}) for stage_index in range(3)
    ] == [2, 6, 2]
    assert not any("tgt-new" in row for row in read_refs(0, "train"))


def test_bootstrap_has_tagged_synthetic_pairs_in_first_stage_only(corpus):
    train_model(corpus, recipe="bootstrap", prepare="job", run="r", settings={"steps": 4000})
    first_stage_text, last_stage_text = (
        (directory / "train.src").read_text() for directory in unpack_job(corpus)
    )
    assert (first_stage_text.count("__synthetic"), last_stage_text.count("__synthetic")) == (
        2 * 20,
        0,
    )


@pytest.mark.slow
def test_recipes_share_first_stage_and_gc_deletes_unused_models(corpus):
    train_model(corpus, recipe="pmlc", run="pmlc")
    done_path = corpus.root / "models" / get_run(corpus, "pmlc").settings["models"][1] / "done.json"
    original_mtime = done_path.stat().st_mtime_ns
    train_model(corpus, recipe="pmls", run="pmls")
    assert done_path.stat().st_mtime_ns == original_mtime
    query = "select distinct stage from curves where run = 'pmls' and bleu is not null order by 1"
    assert corpus.sql(query)["stage"].to_pylist() == ["neighbours", "star"]

    options = {"passages": "MRK 2:1-2", "sources": "aaa-close"}
    result = corpus.translate("pmlc", **options, target="tgt-new", pivot="bbb-fair", run="pivoted")
    assert [hypothesis.ref for hypothesis in result.hypotheses] + list(result.skipped) == [
        "MRK 2:1",
        "MRK 2:2",
    ]
    lines = corpus.translate_text("pmlc", ["Kedor ka.", "", "Ka."], "tgt-new", target="aaa-close")
    assert (len(lines), lines[1]) == (3, "")
    assert "__" not in "".join(lines)
    with pytest.raises(InputError, match="ccc-loose"):
        corpus.translate("pmlc", sources="ccc-loose")

    corpus.remove("pmlc,pivoted")
    corpus.gc(keep=1)
    remaining_directories = {path.name for path in (corpus.root / "models").iterdir()}
    assert remaining_directories == set(get_run(corpus, "pmls").settings["models"])


@pytest.mark.slow
def test_job_directory_runs_without_catalog_and_is_collected(corpus, run_command):
    run_command(
        "train",
        "tgt-new",
        *CLI_OPTIONS,
        "--recipe",
        "mls",
        "--set",
        "steps=8",
        "--run",
        "r",
        "--prepare",
        "job",
    )
    assert get_run(corpus, "r").state == "prepared"
    assert "has not finished" in run_command("train", "--collect", "job", status=1).stderr
    command = [sys.executable, "-X", "importtime", "job/run.py"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "verseweave.adapters.job" in import_log
    assert "duckdb" not in import_log
    assert "with the decoder" in import_log
    result = run_command("train", "--collect", "job", "--json")
    assert "Translated on" in result.stderr
    assert get_run(corpus, "r").settings["runtimes"][-1]["decoder"] in ("ctranslate2", "opennmt")
    (row,) = json.loads(result.stdout)
    assert row["verses"] + row["skipped"] == 4
    assert get_run(corpus, "r").state == "finished"


@pytest.mark.parametrize(
    ("engine", "decoder"),
    [("charword", "charword"), pytest.param("huggingface", "transformers", marks=pytest.mark.slow)],
)
def test_runs_store_and_print_runtime(corpus, engine, decoder):
    notes = []
    corpus = Corpus(corpus.root, progress=PrintedProgress(notes.append))
    settings = SHORT_SETTINGS | {"steps": 1}
    train_model(corpus, engine=engine, recipe="plain", settings=settings, run="r")
    training, translation = get_run(corpus, "r").settings["runtimes"]
    assert (training["decoder"], translation["decoder"]) == (None, decoder)
    assert bool(training["fallback_reasons"]) == (training["device"] == "cpu")
    summary = f"Training {training['stage']} on {training['device']}"
    assert any(note.startswith(summary) and training["precision"] in note for note in notes)
    assert any(f"with the decoder {decoder}" in note for note in notes)
    corpus.translate("r", passages="MRK 2:1", sources="aaa-close", run="t")
    assert get_run(corpus, "t").settings["runtimes"] == [translation]


def test_runs_with_shared_vocabulary_train_concurrently(corpus, monkeypatch):
    original_train, barrier = charword.ENGINE.train, threading.Barrier(2, timeout=60)

    def train_after_barrier(*arguments):
        barrier.wait()
        original_train(*arguments)

    monkeypatch.setattr(charword.ENGINE, "train", train_after_barrier)
    with ThreadPoolExecutor(2) as pool:
        futures = [
            pool.submit(
                train_model,
                Corpus(corpus.root),
                engine="charword",
                recipe="plain",
                settings=SHORT_SETTINGS | {"steps": step_count},
                run=f"steps-{step_count}",
            )
            for step_count in (1, 2)
        ]
    first_job, second_job = (
        get_run(corpus, future.result().run).settings["job"] for future in futures
    )
    assert first_job["vocabulary"] == second_job["vocabulary"]


def test_engine_error_marks_run_failed_and_stores_cause(corpus):
    train_model(corpus, recipe="mls", prepare="job", run="r")
    vocabulary_directory = corpus.root / "models" / get_run(corpus, "r").settings["models"][0]
    vocabulary_directory.mkdir(parents=True)
    (vocabulary_directory / "done.json").write_text("{}")
    with pytest.raises(EngineError) as error_info:
        train_model(corpus, recipe="mls", run="r")
    assert get_run(corpus, "r").state == "failed"
    assert vocabulary_directory.name in get_run(corpus, "r").settings["error"]
    assert vocabulary_directory.name in str(error_info.value)


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
@pytest.mark.slow
def test_sigint_marks_run_stopped_and_stores_curve(corpus):
    command = [
        sys.executable,
        "-m",
        "verseweave",
        "train",
        "tgt-new",
        *CLI_OPTIONS,
        "--recipe",
        "mls",
    ]
    with subprocess.Popen(
        [*command, "--run", "r", "--set", "steps=99999"],
        stderr=subprocess.PIPE,
        # A background process inherits SIG_IGN for SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    ) as process:
        while not any(path.stat().st_size for path in corpus.root.glob("models/*/curve.jsonl")):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.2)
        process.send_signal(signal.SIGINT)
        stderr_text = process.stderr.read().decode()
    assert "There is no GPU" in stderr_text or "Training on" in stderr_text
    assert "The same command resumes it" in stderr_text
    assert get_run(Corpus(corpus.root), "r").state == "stopped"
    assert len(corpus.sql("from curves where run = 'r'"))
