"""Kill concurrent writers. As a program, this is one writer, which prints each of its commits."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from pathlib import Path

from invented import generate_edition, list_refs, write_tsv

from verseweave import Corpus
from verseweave.errors import CorpusError

SOURCES = ("aaa-close", "bbb-fair", "ccc-loose")


def _build_checked_operations(corpus, writer_name, directory, sequence_number):
    """Return operations that store `sequence_number` for `read_sequence_numbers` to read."""
    verses = dict.fromkeys(list_refs(), f"Ka {sequence_number}")
    (dictionary_path := directory / f"{writer_name}.csv").write_text(
        f"word,spa\nka,{sequence_number}\n"
    )
    return {
        "ingest": lambda: corpus.ingest(
            write_tsv(directory / f"{writer_name}-in.tsv", verses), language="www"
        ),
        "accept": lambda: corpus.accept(
            "tgt-new", f"JHN 1:{writer_name[1:]}", f"Ka {sequence_number}"
        ),
        "name": lambda: corpus.set_name(writer_name, "tgt-new", f"Ka {sequence_number}", new=True),
        "dictionary": lambda: corpus.import_dictionary(
            dictionary_path, name=writer_name, language="www"
        ),
    }


def read_sequence_numbers(corpus, writer_name):
    """Return the last sequence number that each operation of `writer_name` stored, or 0."""
    queries = {
        "ingest": f"select distinct text from verses where edition = '{writer_name}-in'",
        "accept": "select text from verses "
        f"where edition = 'tgt-new' and ref = 'JHN 1:{writer_name[1:]}'",
        "name": f"select form from decisions where name = '{writer_name}' and status = 'approved'",
        "dictionary": f"select gloss from dictionaries where dictionary = '{writer_name}'",
    }
    stored_values = {kind: corpus.sql(query)[0].to_pylist() for kind, query in queries.items()}
    assert all(len(texts) <= 1 for texts in stored_values.values()), (
        f"a partial version: {stored_values}"
    )
    return {
        kind: int(texts[0].split()[-1]) if texts else 0 for kind, texts in stored_values.items()
    }


def _list_other_operations(corpus, writer_name, directory, is_heavy):
    """Return operations whose results are not checked. `is_heavy` adds the slow ones."""
    run_options = {"seed": "LUK", "run": writer_name}
    drafts_path = write_tsv(
        directory / f"{writer_name}.tsv", dict(list(generate_edition("tgt").items())[:9])
    )
    light_operations = [
        corpus.gc,
        lambda: corpus.import_hypotheses(drafts_path, target="tgt-new", **run_options),
        lambda: corpus.write(writer_name, directory / f"{writer_name}.html"),
        lambda: corpus.remove(runs=writer_name),
    ]
    return light_operations + is_heavy * [
        lambda: corpus.align(*SOURCES[:2]),
        lambda: corpus.rank("tgt-new", seed="LUK"),
        lambda: corpus.draft(
            "tgt-new", passages="MRK 1", sources=SOURCES, fast=True, **run_options
        ),
        lambda: corpus.score(writer_name),
        lambda: corpus.combine(writer_name, run=f"{writer_name}-both"),
        lambda: corpus.audit("aaa-close", fix=True),
        corpus.build_lexicon,
    ]


def run_writer(root, writer_name, first_number, is_heavy):
    corpus, directory, rng = Corpus(root, workers=1), Path(root).parent, random.Random(first_number)
    for sequence_number in count(first_number):
        kind, operation = rng.choice(
            list(_build_checked_operations(corpus, writer_name, directory, sequence_number).items())
        )
        # Another writer's commit or `gc` may conflict with this one, which raises `CorpusError`.
        with suppress(CorpusError):
            operation()
            print(kind, sequence_number, flush=True)
        with suppress(CorpusError):
            rng.choice(_list_other_operations(corpus, writer_name, directory, is_heavy))()


def kill_writers(corpus, writer_count, kill_count, is_heavy=False):
    """Kill each writer `kill_count` times, while reading. Return the acknowledged commit count."""

    def kill_repeatedly(writer_index):
        writer_name, rng, acknowledged_numbers, commit_count = (
            f"w{writer_index + 1}",
            random.Random(writer_index),
            {},
            0,
        )
        for attempt in range(kill_count):
            command = [
                sys.executable,
                __file__,
                corpus.root,
                writer_name,
                str(1 + attempt * 10**6),
                "1" * is_heavy,
            ]
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as writer:
                lines = [writer.stdout.readline()]
                time.sleep(rng.uniform(0, 3 if is_heavy else 1))
                assert writer.poll() is None, "a writer failed by itself"
                writer.kill()
                lines += writer.stdout.readlines()
            acknowledged_numbers |= {
                kind: int(sequence_number) for kind, sequence_number in map(str.split, lines)
            }
            commit_count += len(lines)
            with suppress(CorpusError):
                check_acknowledged(writer_name, acknowledged_numbers)
        return writer_name, acknowledged_numbers, commit_count

    def check_acknowledged(writer_name, acknowledged_numbers):
        stored_values = read_sequence_numbers(corpus, writer_name)
        assert all(
            stored_values[kind] >= sequence_number
            for kind, sequence_number in acknowledged_numbers.items()
        ), (stored_values, acknowledged_numbers)

    with ThreadPoolExecutor(writer_count) as pool:
        results = list(pool.map(kill_repeatedly, range(writer_count)))
    for writer_name, acknowledged_numbers, _ in results:
        check_acknowledged(writer_name, acknowledged_numbers)
    assert [finding for finding in corpus.verify() if finding.problem != "stale"] == []
    return sum(commit_count for *_, commit_count in results)


if __name__ == "__main__":
    run_writer(sys.argv[1], sys.argv[2], int(sys.argv[3]), bool(sys.argv[4]))
