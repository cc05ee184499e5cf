"""OpenNMT learns an invented language through `corpus train`."""

import random
from pathlib import Path

import pytest
from invented import NAMES, generate_edition, generate_meaning, list_refs, write_tsv

from verseweave import Corpus

BOOKS = {"MAT": 28, "MRK": 2, "LUK": 24, "JHN": 21, "ACT": 28}
UNSEEN_NAMES = ["Rusko", "Lidrem", "Pontar"]


def extract_names(text):
    return [word for word in text.rstrip(".").split()[1:] if word.istitle()]


@pytest.mark.slow
def test_ipml_reaches_bleu_80_and_preserves_unseen_name_order(run_command):
    refs_without_names = [
        ref for ref in list_refs(BOOKS) if not set(generate_meaning(ref)) & set(NAMES)
    ]
    # Mark's pairs of names are in no verse of Luke, and --strict withholds Mark from training.
    name_pairs = {
        ref: random.Random(ref).sample(UNSEEN_NAMES if ref.startswith("MRK") else NAMES, 2)
        for ref in refs_without_names[::2]
    }
    for language in ("tgt", "aaa", "bbb"):
        verses = generate_edition(language, BOOKS)
        for ref, (first_name, second_name) in name_pairs.items():
            words = verses[ref].split()
            verses[ref] = " ".join([words[0], first_name, *words[1:3], second_name, *words[3:]])
        write_tsv(f"bibles/{language}-text.tsv", verses)
    corpus = Corpus("catalog.corpus")
    corpus.ingest("bibles")
    options = (
        "--seed LUK --passages MRK --strict --preset tiny --set steps=1600 --run r --out r.tsv"
    )
    run_command("train", "tgt-text", *options.split(), "--set", "batch_size=500")
    scores = {(row.source, row.metric): row.score for row in corpus.score("r")}
    assert scores["combined", "bleu"] > 80
    drafts = dict(line.split("\t")[:2] for line in Path("r.tsv").read_text().splitlines())
    expected = {ref: pair for ref, pair in name_pairs.items() if ref.startswith("MRK")}
    assert len(expected) > 5
    assert {ref: extract_names(drafts[ref]) for ref in expected} == expected
