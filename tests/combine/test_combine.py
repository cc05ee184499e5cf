import random
from itertools import pairwise

import pytest
from invented import generate_edition, write_tsv

from verseweave.errors import InputError
from verseweave.runs.combination import combine_batches

REFERENCES = generate_edition("tgt")
MARK_VERSES = {ref: text for ref, text in REFERENCES.items() if ref.startswith("MRK")}
HELD_OUT_VERSES = {ref: text for ref, text in REFERENCES.items() if ref.startswith("LUK 8:")}
METHODS = ["consensus", "central"]


def add_word_noise(verses, noise_rate, random_seed):
    rng = random.Random(random_seed)
    return {
        ref: " ".join(
            f"x{rng.randrange(999)}" if rng.random() < noise_rate else word for word in text.split()
        )
        for ref, text in verses.items()
    }


def import_run(corpus, run, verses, held_out_verses=None, seed="LUK"):
    held_out_path = held_out_verses and write_tsv(f"{run}-held.tsv", held_out_verses)
    path = write_tsv(f"{run}.tsv", verses)
    corpus.import_hypotheses(path, target="tgt-new", seed=seed, run=run, held_out=held_out_path)
    return run


def import_runs(corpus, systems):
    return [import_run(corpus, f"r{index}", verses) for index, verses in enumerate(systems)]


def get_texts_by_ref(draft):
    return {hypothesis.ref: hypothesis.text for hypothesis in draft.hypotheses}


def count_exact_matches(draft):
    return sum(text == REFERENCES[ref] for ref, text in get_texts_by_ref(draft).items())


def test_consensus_corrects_errors_present_in_every_hypothesis(corpus):
    noisy_texts = [
        "She said, “Come to the house and eat bread with us.”",
        "He said, “Come to the boat and eat bread with us.”",
        "He said, “Come to the house and eat fish with us.”",
    ]
    runs = import_runs(corpus, [{"MRK 1:1": text} for text in noisy_texts])
    assert get_texts_by_ref(corpus.combine(runs)) == {
        "MRK 1:1": "He said, “Come to the house and eat bread with us.”"
    }


def test_consensus_adds_no_spaces_to_unspaced_script(corpus):
    noisy_texts = [
        "她们来到迦百农的家里吃饭。",
        "他们来到迦百农的船里吃饭。",
        "他们来到迦百农的家里吃鱼。",
    ]
    runs = import_runs(corpus, [{"MRK 1:1": text} for text in noisy_texts])
    assert get_texts_by_ref(corpus.combine(runs)) == {"MRK 1:1": "他们来到迦百农的家里吃饭。"}


def test_consensus_bigrams_occur_in_hypotheses(corpus):
    systems = [add_word_noise(MARK_VERSES, 0.3, seed) for seed in range(5)]
    runs = import_runs(corpus, systems)
    combined_draft = corpus.combine(runs)
    assert count_exact_matches(combined_draft) > count_exact_matches(
        corpus.combine(runs, method="central")
    )
    for ref, text in get_texts_by_ref(combined_draft).items():
        bigrams = {
            bigram for system in systems for bigram in pairwise(system[ref].rstrip(".").split())
        }
        assert bigrams.issuperset(pairwise(text.rstrip(".").split()))


def test_central_method_matches_sql_macro(corpus, run_command):
    runs = import_runs(corpus, [{"MRK 1:1": text} for text in ("a x", "A b", "y b")])
    # Each has three n-grams, and the middle one shares one with each of the others.
    (row,) = corpus.sql("from most_central(['r0', 'r1', 'r2'])").to_pylist()
    assert (row["run"], row["similarity"]) == ("r1", pytest.approx(2 / 3))
    run_command("combine", *runs, "--method", "central", "--out", "out.tsv")
    assert (corpus.root.parent / "out.tsv").read_text("utf-8") == "MRK 1:1\tA b\n"


def test_held_out_weights_override_noisy_majority(corpus):
    noisy_verses, noisy_held_out = (
        add_word_noise(MARK_VERSES, 0.7, 0),
        add_word_noise(HELD_OUT_VERSES, 0.7, 0),
    )
    runs = [
        import_run(corpus, "bad1", noisy_verses, noisy_held_out),
        import_run(corpus, "bad2", noisy_verses, noisy_held_out),
        import_run(corpus, "good", MARK_VERSES, HELD_OUT_VERSES),
    ]
    assert count_exact_matches(corpus.combine(runs)) == len(MARK_VERSES)
    assert count_exact_matches(corpus.combine(runs, weights=[1, 1, 1])) < 5


@pytest.mark.parametrize("has_held_out", [False, True])
def test_weak_run_does_not_degrade_draft(corpus, has_held_out):
    draft = corpus.draft("tgt-new", seed="LUK", passages="MRK", sources="aaa-close", run="draft")
    weak_run = import_run(
        corpus,
        "weak",
        add_word_noise(MARK_VERSES, 0.7, 0),
        has_held_out and add_word_noise(HELD_OUT_VERSES, 0.7, 0),
    )
    assert (
        count_exact_matches(corpus.combine([weak_run, "draft"]))
        >= count_exact_matches(draft) - 1
        > 20
    )


@pytest.mark.parametrize("method", METHODS)
def test_combine_outputs_each_verse_once_with_bridges(corpus, method):
    first_system = {"MRK 1:1-2": "one two", "MRK 1:3-4": "three four", "MRK 1:6-7": "six seven"}
    second_system = {"MRK 1:1": "one", "MRK 1:2": "two", "MRK 1:3": "three", "MRK 1:5": "five"}
    combined_draft = corpus.combine(
        import_runs(corpus, [first_system, second_system]), method=method
    )
    assert list(get_texts_by_ref(combined_draft).values()) == [
        "one",
        "two",
        "three four",
        "five",
        "six seven",
    ]


def test_combined_seed_is_union_of_input_seeds(corpus):
    runs = [
        import_run(corpus, "a", MARK_VERSES),
        import_run(corpus, "b", MARK_VERSES, seed="LUK, MRK 1"),
    ]
    corpus.combine(runs, run="both")
    assert {score.verses for score in corpus.score("both")} == {20}


def test_per_source_draft_stores_hypotheses_and_held_out(corpus):
    sources = ["aaa-close", "ccc-loose"]
    draft = corpus.draft(
        "tgt-new", seed="LUK", passages="MRK", sources=sources, per_source=True, run="each"
    )
    count_query = "select source, count(*) as n from {} group by all order by all"
    hypothesis_counts, held_out_counts = (
        corpus.sql(count_query.format(name)).to_pydict() for name in ("hypotheses", "held_out")
    )
    assert hypothesis_counts == {"source": [*sources, "combined"], "n": [40, 40, 40]}
    assert held_out_counts == {"source": sources, "n": [8, 8]}
    assert count_exact_matches(draft) > 20
    assert get_texts_by_ref(corpus.combine("each")) == get_texts_by_ref(draft)


def test_combine_empty_input_returns_empty_batch(corpus):
    snapshot = corpus._open_snapshot()
    spans, hypotheses = combine_batches(
        snapshot, snapshot.read_verses("tgt-new"), by_source={}, held_out={}, workers=1
    )
    assert (len(spans), hypotheses) == (0, [])


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        ("", {}, "one or more"),
        ("a", {"run": "a"}, "would replace"),
        ("a", {"method": "best"}, "central"),
        ("a", {"weights": [0]}, "above 0"),
        ("a,other", {}, "one target"),
    ],
)
def test_combine_rejects_invalid_request(corpus, runs, options, message):
    import_run(corpus, "a", MARK_VERSES)
    corpus.import_hypotheses("a.tsv", target="aaa-close", seed="none", run="other")
    with pytest.raises(InputError, match=message):
        corpus.combine(runs, **options)


def test_taken_run_name_is_refused_before_combining(corpus, monkeypatch):
    runs = [import_run(corpus, name, MARK_VERSES) for name in ("first", "second", "third")]
    monkeypatch.delattr("verseweave.pipelines.combination.LiteralEnforcer")
    with pytest.raises(InputError, match="name third is taken"):
        corpus.combine(runs[:2], run="third")
