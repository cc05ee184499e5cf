"""Write a whole drafted Bible and read it back, and time the review page's server on it."""

import random
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import requests
from drafter import SEED, build_draft_parser, open_benchmark_corpus
from harness import CORPUS, print_table, time_call
from machine.corpora import UsfmFileTextCorpus

from verseweave import Corpus

RUN, CLIENTS = "large", 10


def measure_round_trip(corpus: Corpus, target: str, directory: Path) -> None:
    cost = time_call(lambda: corpus.write(RUN, directory / "usfm", versification="eng"))
    query = "select ref, text from hypotheses where run = ?"
    drafts = dict(zip(*corpus.sql(query, [RUN]).to_pydict().values(), strict=True))
    (second_corpus := Corpus(directory / "other")).ingest(
        directory / "usfm", edition=target, versification="eng"
    )
    messages = second_corpus.ingest(directory / "usfm", edition=target)[0].messages
    verseweave_texts = {
        verse.ref.partition("-")[0]: verse.text for verse in second_corpus.show("all")
    }
    machine_texts = {str(row.ref): row.text for row in UsfmFileTextCorpus(directory / "usfm")}
    print(f"Writing {len(drafts):,} verses took {cost.wall:.1f} s. Faults of markup: {messages}")
    for reader, texts in {"verseweave": verseweave_texts, "sil-machine": machine_texts}.items():
        mismatched_refs = [ref for ref, text in drafts.items() if texts.get(ref) != text]
        title_count = sum(ref.endswith(":0") for ref in mismatched_refs)
        verse_refs = [ref for ref in mismatched_refs if not ref.endswith(":0")]
        print(
            f"{reader}: {title_count} Psalm titles and "
            f"{len(verse_refs)} verses differ {verse_refs[:5]}"
        )


def simulate_client(
    url: str, client_index: int, saves: int, pause: float
) -> list[tuple[float, float]]:
    """Open a chapter and save a verse of it, again and again. No two clients share a chapter."""
    session, rng, times = requests.Session(), random.Random(f"{client_index} {pause}"), []
    session.trust_env = False
    sections = session.get(f"{url}chapter", params={"run": RUN}).json()["sections"][
        client_index::CLIENTS
    ]

    def time_request(method: str, path: str, **request) -> tuple[dict, float]:
        time.sleep(rng.uniform(0, 2 * pause))
        start_time = time.perf_counter()
        (response := session.request(method, url + path, **request)).raise_for_status()
        return response.json(), 1000 * (time.perf_counter() - start_time)

    for index in range(saves):
        parameters = {"run": RUN, "section": rng.choice(sections)}
        chapter, open_ms = time_request(
            "GET", "chapter", params=parameters | {"source": ["eng-web", "dan-1871"]}
        )
        verse = rng.choice(chapter["verses"])
        edit = {
            "id": verse["id"],
            "was": verse["was"],
            "text": f"{''.join(verse['words'])} {index}",
        }
        times.append(
            (open_ms, time_request("POST", "accept", json=parameters | edit | {"author": "A"})[1])
        )
    return times


def measure_catalog(corpus: Corpus) -> list[str]:
    def measure_megabytes() -> str:
        return f"{sum(path.stat().st_size for path in corpus.root.rglob('*')) / 1e6:.0f}"

    size_before = measure_megabytes()
    corpus.gc(keep=1)
    open_seconds = min(time_call(corpus.editions).wall for _ in range(30))
    return [size_before, measure_megabytes(), f"{1000 * open_seconds:.1f}"]


def measure_server(corpus: Corpus, saves: int) -> None:
    states, rows = [["Before", *measure_catalog(corpus)]], []
    command = [CORPUS, "serve", "--port", "0", "--catalog", corpus.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        url = server.stdout.readline().strip() + "api/"
        try:
            for clients, count, pause in [(1, 50, 0), (CLIENTS, 30, 1), (CLIENTS, saves, 0)]:
                with ThreadPoolExecutor(clients) as pool:
                    futures = [
                        pool.submit(simulate_client, url, client_index, count, pause)
                        for client_index in range(clients)
                    ]
                times = np.concatenate([future.result() for future in futures])
                percentiles = np.percentile(times, [50, 95], axis=0).T.ravel()
                rows.append(
                    [clients, pause, len(times), *(f"{value:.0f}" for value in percentiles)]
                )
        finally:
            server.terminate()
    header = ["Clients", "Mean pause, s", "Saves", "Opening, ms", "95th", "Saving, ms", "95th"]
    print_table(header, rows)
    print_table(
        ["Catalog", "MB", "After gc", "Opening, ms"], [*states, ["After", *measure_catalog(corpus)]]
    )


def main() -> None:
    parser = build_draft_parser(__doc__, "swe-1917", "rest")
    parser.add_argument("--saves", type=int, default=500, help="by each client, without a pause")
    options = parser.parse_args()
    with open_benchmark_corpus(options) as corpus, tempfile.TemporaryDirectory() as directory:
        if RUN not in [run.run for run in corpus.runs()]:
            corpus.draft(options.targets, seed=SEED, passages=options.books, run=RUN, fast=True)
        measure_round_trip(corpus, options.targets, Path(directory))
        measure_server(corpus, options.saves)


if __name__ == "__main__":
    main()
