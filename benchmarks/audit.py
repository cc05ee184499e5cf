"""Inject shifted runs into ten editions, and count `corpus audit`'s true and false positives."""

import random
import tempfile
from collections import Counter
from itertools import groupby
from pathlib import Path

from harness import create_parser, print_table, read_books

from verseweave import Corpus
from verseweave.schemas.books import BOOKS
from verseweave.schemas.refs import parse_ref

# Thresholds were chosen on the tuning editions only.
EDITIONS = {
    "test": "eng-kjv cmn-cuvs arb-svd tam-irv srp-kd kor-rv chr-cc usp-cc ztp-ab wol-cc",
    "tuning": "ita-diodati jpn-kougo hin-irv mal-1910 ukr-cc syr-cc cak-cc nhg-cc cjp-cc mam-cc",
}
REFERENCE_EDITIONS = (
    "eng-web deu-luther1912 fra-darby spa-rv1909 fin-1938 hun-karoli ell-vamvas tgl-1905 "
    "quc-ccsil hau-ohcb"
)
RUN_LENGTHS = {"5-8": (5, 8), "9-30": (9, 30)}
_INJECTION_RATE = 0.15


def inject_shifts(verses: dict[str, str], rng: random.Random) -> list[tuple[str, int, list[int]]]:
    """Shift runs of `verses` in place, and return the length class, shift and keys of each.

    The displaced verses wrap around to the run's other end, so no gap or long verse reveals it.
    """
    injected_runs = []
    for _, chapter in groupby(list(verses), key=lambda ref: ref.partition(":")[0]):
        refs = [ref for ref in chapter if not ref.endswith(":0")]
        length_class, shift = rng.choice(list(RUN_LENGTHS)), rng.choice([-2, -1, 1, 2])
        verse_count = rng.randint(*RUN_LENGTHS[length_class]) + abs(shift)
        if rng.random() > _INJECTION_RATE or verse_count > len(refs):
            continue
        start = rng.randint(0, len(refs) - verse_count)
        refs = refs[start : start + verse_count]
        keys, texts = [parse_ref(ref)[0] for ref in refs], [verses[ref] for ref in refs]
        if keys[-1] - keys[0] == verse_count - 1:
            verses.update(zip(refs, texts[shift:] + texts[:shift], strict=True))
            injected_runs.append(
                (length_class, shift, keys[:-shift] if shift > 0 else keys[-shift:])
            )
    return injected_runs


def ingest_and_audit(corpus: Corpus, editions: dict[str, dict[str, str]]) -> list[dict]:
    """Ingest and audit `editions`, and return the `shifted` and `unmatched` findings."""
    paths = [corpus.root.with_name(f"{name}.tsv") for name in editions]
    for path, verses in zip(paths, editions.values(), strict=True):
        path.write_text("".join(f"{ref}\t{text}\n" for ref, text in verses.items()), "utf-8")
    corpus.ingest(paths, versification="english")
    corpus.audit()
    return corpus.sql("from findings where kind in ('shifted', 'unmatched')").to_pylist()


def is_detected(shift: int, keys: list[int], runs: list[dict]) -> bool:
    """Return whether findings with this `shift` cover more than half of `keys`."""
    matching_runs = [run for run in runs if run["shift"] == shift]
    return 2 * sum(
        any(run["key"] <= key <= run["last_key"] for run in matching_runs) for key in keys
    ) > len(keys)


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--editions", choices=EDITIONS, default="test")
    parser.add_argument("--random-seed", type=int, default=2027)
    options = parser.parse_args()
    names, rng = EDITIONS[options.editions].split(), random.Random(options.random_seed)
    texts = {name: read_books(options.data, name, BOOKS[:66]) for name in names}
    with tempfile.TemporaryDirectory() as directory:
        corpus = Corpus(Path(directory) / "catalog.corpus")
        reference_paths = [
            options.data / "bibles" / f"{name}.tsv.gz" for name in REFERENCE_EDITIONS.split()
        ]
        corpus.ingest(reference_paths)
        alarm_counts = Counter(run["edition"] for run in ingest_and_audit(corpus, texts))
        injected_runs = {name: inject_shifts(texts[name], rng) for name in names}
        runs = ingest_and_audit(corpus, texts)
    counts = {name: Counter(alarms=alarm_counts[name]) for name in names}
    for name, count in counts.items():
        edition_runs = [run for run in runs if run["edition"] == name]
        count["books"] = len({ref[:3] for ref in texts[name]})
        for length_class, shift, keys in injected_runs[name]:
            count.update(
                {length_class: 1, f"found {length_class}": is_detected(shift, keys, edition_runs)}
            )
    counts["all"] = sum(counts.values(), Counter())
    rows = [
        [
            name,
            *(
                f"{count[f'found {length_class}']} of {count[length_class]}"
                for length_class in RUN_LENGTHS
            ),
            count["alarms"],
            count["books"],
        ]
        for name, count in counts.items()
    ]
    header = [
        "Edition",
        *(f"Runs of {length_class} found" for length_class in RUN_LENGTHS),
        "Alarms before injection",
        "Books",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
