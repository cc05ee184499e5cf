"""Time the review page's completions while several clients type at once.

Each client types verses of its own chapter at five keystrokes a second. As the page does, it asks
for a completion when a verse gets the focus, and after each keystroke that the last one lacked.
"""

import argparse
import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import requests
from harness import CORPUS, print_table

from verseweave import Corpus

KEYSTROKES_PER_SECOND = 5


def simulate_client(url, run, verses, seconds) -> tuple[list[float], list[float]]:
    """Return the milliseconds of each verse's first request, and those of the other requests."""
    session, rng = requests.Session(), random.Random(verses[0][0])
    session.trust_env, deadline = False, time.perf_counter() + seconds
    first_times, other_times = [], []
    for verse_id, text in verses:
        completion = None
        for length in range(len(text)):
            time.sleep(rng.uniform(0, 2 / KEYSTROKES_PER_SECOND))
            if (start_time := time.perf_counter()) > deadline:
                return first_times, other_times
            if completion is None or not completion.startswith(text[:length]):
                body = {"run": run, "id": verse_id, "prefix": text[:length]}
                completion = "".join(session.post(url, json=body).json()["completions"][:1])
                times = other_times if length else first_times
                times.append(1000 * (time.perf_counter() - start_time))
    return first_times, other_times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path, help="one on which completion.py has run")
    parser.add_argument("target")
    parser.add_argument("--clients", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=60)
    options = parser.parse_args()
    run = f"{options.target}-completion"
    query = """select key || '-' || last_key as id, text from verses
        where edition = ? and book = 'ROM' and chapter = ? order by key"""
    verses_by_client = [
        list(
            zip(
                *Corpus(options.catalog).sql(query, [options.target, chapter]).to_pydict().values(),
                strict=True,
            )
        )
        for chapter in range(1, options.clients + 1)
    ]
    command = [CORPUS, "serve", "--port", "0", "--catalog", options.catalog]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, session = server.stdout.readline().strip() + "api/complete", requests.Session()
            session.trust_env, start_time = False, time.perf_counter()
            body = {"run": run, "id": verses_by_client[0][-1][0], "prefix": ""}
            while session.post(url, json=body).json().get("loading"):
                time.sleep(0.2)
            print(f"The first completion took {time.perf_counter() - start_time:.1f} s.")
            with ThreadPoolExecutor(options.clients) as pool:
                results = list(
                    pool.map(
                        lambda verses: simulate_client(url, run, verses, options.seconds),
                        verses_by_client,
                    )
                )
        finally:
            server.terminate()
    first_times, other_times = map(np.concatenate, zip(*results, strict=True))
    rows = {"All": np.r_[first_times, other_times], "A verse's first": first_times}
    print_table(
        ["Requests", "Count", "Median, ms", "95th percentile, ms"],
        [
            [name, len(times), *np.percentile(times, [50, 95]).round()]
            for name, times in rows.items()
        ],
    )


if __name__ == "__main__":
    main()
