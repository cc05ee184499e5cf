"""Memory and work grow linearly with the length of one verse."""

import random
import tracemalloc
from difflib import SequenceMatcher

import pytest
from invented import NAMES, generate_edition, write_tsv

from verseweave import Corpus

LONG_VERSE = "MRK 1:5"


def generate_words(word_count, word_length, random_seed=0):
    rng = random.Random(random_seed)
    words = ("".join(rng.choices("abdeiklmnorstu", k=word_length)) for _ in range(word_count))
    return " ".join(words).title()


def create_corpus(directory, suffix):
    """Append `suffix` to one verse of each edition, and import a run with other added words."""
    for edition_name in ("eng-a", "tgt-new", "bbb-fair"):
        verses = generate_edition(edition_name[:3])
        verses[LONG_VERSE] = f"{verses[LONG_VERSE][:-1]} {suffix}."
        write_tsv(directory / "bibles" / f"{edition_name}.tsv", verses)
    corpus = Corpus(directory / "catalog", workers=1)
    corpus.ingest(directory / "bibles")
    drafts = {ref: text for ref, text in generate_edition("tgt").items() if ref.startswith("MRK")}
    drafts[LONG_VERSE] += " " + suffix[::-1].title()
    path = write_tsv(directory / "drafts.tsv", drafts)
    corpus.import_hypotheses(path, target="tgt-new", seed="LUK", run="r")
    return corpus


def measure_peak_bytes(corpus, output_directory):
    tracemalloc.start()
    try:
        corpus.build_lexicon()
        corpus.export(
            target="tgt-new",
            seed="LUK",
            test="MRK",
            sources="eng-a",
            names=True,
            out=output_directory,
        )
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("word_count", "word_length"), [(1, 20_000), (1300, 6)])
def test_long_verse_has_bounded_memory_and_preserves_other_names(tmp_path, word_count, word_length):
    # Import modules and load kernels before tracing starts.
    short_corpus = create_corpus(tmp_path / "short", "Ka")
    short_corpus.build_lexicon()
    corpus = create_corpus(tmp_path / "long", generate_words(word_count, word_length))
    assert measure_peak_bytes(corpus, tmp_path / "shards") < 100_000_000
    query = "select form from lexicon where edition = 'tgt-new' and status = 'induced'"
    forms = set(corpus.sql(query)["form"].to_pylist())
    assert forms >= set(NAMES)
    assert len(forms) >= len(NAMES) + 0.9 * (word_count - 1)


@pytest.mark.parametrize(("word_count", "word_length"), [(1, 20_000), (600, 6)])
def test_name_scoring_is_not_quadratic_in_verse_length(
    tmp_path, monkeypatch, word_count, word_length
):
    compared_lengths, set_sequence = [], SequenceMatcher.set_seq1

    def record_comparison(matcher, sequence):
        compared_lengths.append(len(sequence) * len(matcher.b or ""))
        set_sequence(matcher, sequence)

    corpus = create_corpus(tmp_path, generate_words(word_count, word_length))
    monkeypatch.setattr(SequenceMatcher, "set_seq1", record_comparison)
    scores = {score.metric: score.score for score in corpus.score("r")}
    assert scores["name-recall"] > 0
    assert sum(compared_lengths) < word_count * word_length
