"""Check each engine on a GPU, and run a scaled-down Table 3 of Zhou and Waibel (2021).

Each step takes a few minutes and needs no network. The catalog and the logs are kept in WORK, so an
interrupted run resumes and a finished one is skipped. The exit status is 1 if any run failed.
"""

import json
import subprocess
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from harness import create_parser, print_table

from verseweave import Corpus

TARGET = "eng-web"
SOURCES = (
    "deu-elb1905,dan-1871,nld-svv,nob-1930,swe-1917,"
    "spa-rv1909,fra-darby,ita-diodati,por-blivre,ron-cornilescu"
)
PAPER_BLEU = {"ipml": 37.3, "mlc": 13.4, "mls": 14.7, "pmlc": 34.7, "pmls": 35.7, "aml": 27.0}
OPENNMT_CHECK = "--set steps=600 --set validations=1"
# The random model has the shape of NLLB-600M, whose weights would need the network.
NLLB_CHECK = "--engine huggingface --preset nllb --set model=random --set steps=200 --set beam=1"
CHECK_OPTIONS = {
    "opennmt-paper": f"--preset paper {OPENNMT_CHECK}",
    "opennmt-fp16": f"--preset small {OPENNMT_CHECK} --set precision=fp16",
    "opennmt-lstm": f"--preset lstm-single {OPENNMT_CHECK}",
    "nllb-sized": NLLB_CHECK,
    "nllb-sized-lora": f"{NLLB_CHECK} --preset lora",
    "huggingface-fp16": "--engine huggingface --preset tiny --set precision=fp16 --set beam=4",
    "charword": "--engine charword --set steps=600 --set validations=1",
}
# A small model leaves most of a GPU idle, so the queues run concurrently. Recipes that share a
# stage are in one queue.
TABLE_QUEUES = (("ipml", "pmlc", "pmls"), ("aml",), ("mls", "mlc"), ("bootstrap",))


class GpuBenchmark:
    def __init__(self, data_directory: Path, work_directory: Path, settings: Sequence[str]) -> None:
        self.work_directory, self.settings = work_directory, settings
        self.corpus = Corpus(work_directory / "catalog.corpus")
        self.failed_runs: list[str] = []
        if not self.corpus.root.exists():
            editions = [TARGET, *SOURCES.split(",")]
            self.corpus.ingest([data_directory / "bibles" / f"{name}.tsv.gz" for name in editions])

    def train_model(self, run_name: str, passages: str, options: Sequence[str]) -> None:
        """Run `corpus train`, unless `run_name` has finished before."""
        if any(run.run == run_name and run.state == "finished" for run in self.corpus.runs()):
            return
        command = [sys.executable, "-m", "verseweave", "train", TARGET, "--seed", "LUK"]
        command += ["--passages", passages, "--sources", SOURCES, "--run", run_name, *options]
        command += ["--catalog", str(self.corpus.root)]
        log_path, start_time = self.work_directory / f"{run_name}.log", time.perf_counter()
        with log_path.open("a") as log_file:
            exit_status = subprocess.run(command, stdout=log_file, stderr=log_file).returncode
        seconds = time.perf_counter() - start_time
        print(f"{run_name}: exit status {exit_status} after {seconds:.0f} s", flush=True)
        if exit_status:
            self.failed_runs.append(run_name)
            print(log_path.read_text()[-1500:], flush=True)

    def check_engines(self) -> None:
        def check_engine(run_name: str) -> None:
            options = ["--recipe", "mls", *CHECK_OPTIONS[run_name].split()]
            self.train_model(run_name, "MRK 1", options)

        with ThreadPoolExecutor(len(CHECK_OPTIONS)) as pool:
            list(pool.map(check_engine, CHECK_OPTIONS))

    def train_recipes(self) -> None:
        options = ["--preset", "small", *(f"--set={setting}" for setting in self.settings)]

        def run_queue(recipes: Sequence[str]) -> None:
            for recipe in recipes:
                self.train_model(recipe, "MRK", ["--recipe", recipe, *options])

        with ThreadPoolExecutor(len(TABLE_QUEUES)) as pool:
            list(pool.map(run_queue, TABLE_QUEUES))

    def print_report(self) -> None:
        header = ["Run", "Paper", "BLEU", "Best single source", "chrF++", "Loss", "Steps"]
        finished_runs = [run for run in self.corpus.runs() if run.state == "finished"]
        print_table([*header, "Seconds", "GPUs"], map(self.build_row, finished_runs))

    def build_row(self, run) -> list[object]:
        """Scores are lower-cased. The loss is the first and the last that training reported."""
        scores = {(row.source, row.metric): row.score for row in self.corpus.score(run.run)}
        best_single_bleu = max(scores[source, "bleu-lc"] for source in SOURCES.split(","))
        metrics = scores["combined", "bleu-lc"], best_single_bleu, scores["combined", "chrf++-lc"]
        curve = self.corpus.sql(f"select loss from curves where run = '{run.run}' and loss > 0")
        losses = curve["loss"].to_pylist()
        stages = run.settings["job"]["stages"]
        stage_records = [
            json.loads((self.corpus.root / "models" / stage["folder"] / "done.json").read_text())
            for stage in stages
        ]
        return [
            run.run,
            PAPER_BLEU.get(run.run, ""),
            *(f"{value:.1f}" for value in metrics),
            f"{losses[0]:.1f} to {losses[-1]:.1f}",
            " + ".join(str(stage["steps"]) for stage in stages),
            " + ".join(f"{record['seconds']:.0f}" for record in stage_records),
            ", ".join(stage_records[-1]["gpus"]) or "none",
        ]


STEPS = {
    "check": GpuBenchmark.check_engines,
    "table": GpuBenchmark.train_recipes,
    "report": GpuBenchmark.print_report,
}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("work", type=Path, help="a directory for the catalog and the logs")
    parser.add_argument("--steps", default=",".join(STEPS))
    parser.add_argument("--set", action="append", default=[], help="for the `small` preset")
    options = parser.parse_args()
    benchmark = GpuBenchmark(options.data, options.work, options.set)
    for step in options.steps.split(","):
        STEPS[step](benchmark)
    if benchmark.failed_runs:
        sys.exit(f"Failed runs: {', '.join(benchmark.failed_runs)}")


if __name__ == "__main__":
    main()
