import math
import random

import pytest

from verseweave.rank.methods import DEFAULT_METHOD, MAX_SAMPLE_VERSES, METHODS
from verseweave.workers import map_parallel

parametrize_methods = pytest.mark.parametrize("method", METHODS)


def generate_concept_ids(verse_count, random_seed=0):
    rng = random.Random(random_seed)
    return [rng.sample(range(50), rng.randint(6, 12)) for _ in range(verse_count)]


def render_edition(verses, letters, noise=0.0, shuffle=False):
    """Spell each concept id with `letters`, replacing the fraction `noise` with random words."""
    rng = random.Random(letters)
    words = ["".join(rng.choices(letters, k=7)) for _ in range(50)]
    texts = []
    for verse in verses:
        tokens = [rng.choice(words) if rng.random() < noise else words[word] for word in verse]
        if shuffle:
            rng.shuffle(tokens)
        texts.append(" ".join(tokens))
    return texts


VERSES = generate_concept_ids(200)
SEED = render_edition(VERSES, "αβγδεζηθικ")
LITERAL_SOURCE = render_edition(VERSES, "mnpqrstuvw")


def test_default_method_is_registered():
    assert DEFAULT_METHOD in METHODS


@parametrize_methods
def test_score_decreases_with_source_noise(method):
    scorer = METHODS[method](SEED)
    noisy_source = render_edition(VERSES, "mnpqrstuvw", noise=0.3)
    unrelated_source = render_edition(generate_concept_ids(200, random_seed=1), "mnpqrstuvw")
    assert scorer(LITERAL_SOURCE) > scorer(noisy_source) > scorer(unrelated_source)


@pytest.mark.parametrize(("method", "max_score"), [("famd", 1), ("famp", 100)])
def test_famd_and_famp_reward_same_word_order(method, max_score):
    scorer = METHODS[method](SEED)
    assert scorer(LITERAL_SOURCE) == pytest.approx(max_score, rel=0.01)
    assert scorer(render_edition(VERSES, "mnpqrstuvw", shuffle=True)) < max_score / 4


def test_famp_does_not_reward_memorisation():
    source, target = (
        [" ".join(f"{prefix}{verse}x{word}" for word in range(6)) for verse in range(50)]
        for prefix in "ab"
    )
    assert METHODS["famp"](target)(source) == 0


@parametrize_methods
def test_unspaced_source_is_tokenised(method):
    unspaced_source = ["".join(chr(0x4E00 + word) for word in verse) for verse in VERSES]
    scorer = METHODS[method](SEED)
    assert scorer(unspaced_source) == pytest.approx(scorer(LITERAL_SOURCE), rel=0.05)


@parametrize_methods
def test_missing_verses_lower_score(method):
    scorer = METHODS[method](SEED)
    half_source, sparse_source = LITERAL_SOURCE[:100] + [""] * 100, LITERAL_SOURCE[:3] + [""] * 197
    assert scorer(LITERAL_SOURCE) > scorer(half_source) > scorer(sparse_source)
    assert scorer([""] * 200) == 0


@parametrize_methods
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", [[], [""], ["a"], ["?", "!"], ["a b"] * 3, ["a", "", "b c"]])
def test_tiny_seed_gives_finite_score(method, seed):
    scorer = METHODS[method](seed)
    for source in (seed, LITERAL_SOURCE[: len(seed)], [""] * len(seed), [" "] * len(seed)):
        assert math.isfinite(scorer(source))


@parametrize_methods
def test_large_seed_is_sampled_evenly(method):
    verses = generate_concept_ids(2 * MAX_SAMPLE_VERSES)
    scorer, source = (
        METHODS[method](render_edition(verses, "αβγδεζηθικ")),
        render_edition(verses, "mnpqrstuvw"),
    )
    empty_verses = [""] * MAX_SAMPLE_VERSES
    first_half_score, second_half_score = (
        scorer(source[:MAX_SAMPLE_VERSES] + empty_verses),
        scorer(empty_verses + source[MAX_SAMPLE_VERSES:]),
    )
    assert first_half_score == pytest.approx(second_half_score, rel=0.1)
    assert scorer(source) > first_half_score > 0


@parametrize_methods
def test_scorer_is_thread_safe(method):
    scorer = METHODS[method](SEED)
    sources = [render_edition(VERSES, "mnpqrstuvw", noise=tenths / 10) for tenths in range(8)]
    assert list(map_parallel(scorer, sources, workers=4)) == list(map(scorer, sources))
