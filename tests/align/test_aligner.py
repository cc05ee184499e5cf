import random
from dataclasses import fields

import numpy as np
import pytest

from verseweave.align.aligner import MAX_TOKENS, MIN_PROBABILITY, align_words
from verseweave.align.hmm import MAX_JUMP
from verseweave.errors import InputError

LATIN, GREEK, HAN = "bdfgklmnprstvz", "αεηιουω", [chr(0x4E00 + offset) for offset in range(60)]


def generate_words(rng, letters, word_count=60, length=5):
    words = set()
    while len(words) < word_count:
        words.add("".join(rng.choices(letters, k=length)))
    return sorted(words)


def generate_parallel_text(
    verse_count=200, reorder=list, inflect=lambda word, rng: word, target_words=None
):
    """Return source and target verses that translate word for word, and their gold links."""
    rng = random.Random(1)
    source_words, target_words = (
        generate_words(rng, LATIN),
        target_words or generate_words(rng, GREEK),
    )
    source, target, gold_links = [], [], set()
    for pair_index in range(verse_count):
        word_ids = rng.sample(range(60), rng.randint(4, 14))
        order = list(reorder(range(len(word_ids))))
        source.append([source_words[word_id] for word_id in word_ids])
        target.append(
            [inflect(target_words[word_ids[source_index]], rng) for source_index in order]
        )
        gold_links |= {
            (pair_index, source_index, target_index)
            for target_index, source_index in enumerate(order)
        }
    return source, target, gold_links


def get_selected_links(links):
    columns = links.pair_index, links.source_index, links.target_index
    return set(zip(*(column[links.is_selected].tolist() for column in columns), strict=True))


def compute_f1(predicted_links, gold_links):
    return 2 * len(predicted_links & gold_links) / (len(predicted_links) + len(gold_links))


def shuffle_order(order):
    order = list(order)
    random.Random(len(order)).shuffle(order)
    return order


def generate_affix(rng):
    return "".join(rng.choices("χψξθφ", k=4))


@pytest.mark.parametrize("reorder", [list, reversed, shuffle_order])
def test_alignment_handles_any_word_order(reorder):
    source, target, gold_links = generate_parallel_text(reorder=reorder)
    assert compute_f1(get_selected_links(align_words(source, target)), gold_links) > 0.99


@pytest.mark.parametrize(
    "inflect",
    [lambda word, rng: word + generate_affix(rng), lambda word, rng: generate_affix(rng) + word],
)
def test_stem_backoff_aligns_prefixed_and_suffixed_singletons(inflect):
    source, target, gold_links = generate_parallel_text(reorder=shuffle_order, inflect=inflect)
    assert compute_f1(get_selected_links(align_words(source, target)), gold_links) > 0.95


def test_alignment_handles_single_character_tokens():
    source, target, gold_links = generate_parallel_text(reorder=shuffle_order, target_words=HAN)
    assert compute_f1(get_selected_links(align_words(source, target)), gold_links) > 0.99


def test_cognate_prior_aligns_singletons_across_scripts():
    links = align_words([["Barnabas", "Timotheus", "Silvanus"]], [["Силван", "Тимофей", "Варнава"]])
    assert get_selected_links(links) == {(0, 0, 2), (0, 1, 1), (0, 2, 0)}


def test_hmm_disambiguates_repeated_words():
    source, target, _ = generate_parallel_text()
    links = align_words([source[0] * 3, *source], [target[0] * 3, *target])
    first_pair_links = {link for link in get_selected_links(links) if link[0] == 0}
    assert first_pair_links == {
        (0, source_index, source_index) for source_index in range(3 * len(source[0]))
    }


@pytest.mark.parametrize(("reorder", "step"), [(list, 1), (reversed, -1)])
def test_hmm_learns_most_frequent_jump(reorder, step):
    source, target, _ = generate_parallel_text(reorder=reorder)
    assert align_words(source, target).jump_weights.argmax() == MAX_JUMP + step


def test_alignment_is_case_insensitive():
    source, target, _ = generate_parallel_text(30)
    mixed_case_source = [[word.upper() for word in verse] for verse in source[:15]] + source[15:]
    assert np.array_equal(
        align_words(mixed_case_source, target).forward_posterior,
        align_words(source, target).forward_posterior,
    )


def test_links_are_sorted_and_posteriors_are_normalised():
    source, target, _ = generate_parallel_text(12, reorder=shuffle_order)
    links = align_words(source, target)
    keys = list(zip(links.pair_index, links.source_index, links.target_index, strict=True))
    assert keys == sorted(set(keys))
    assert {links.pair_index.dtype, links.source_index.dtype, links.target_index.dtype} == {
        np.dtype("i4")
    }
    assert links.probability.dtype == np.float32
    assert links.probability.min() >= MIN_PROBABILITY
    assert (
        np.bincount(links.pair_index * 20 + links.target_index, links.forward_posterior).max()
        < 1.001
    )
    assert (
        np.bincount(links.pair_index * 20 + links.source_index, links.backward_posterior).max()
        < 1.001
    )


def test_alignment_is_independent_of_worker_count():
    source, target, _ = generate_parallel_text(4000, reorder=shuffle_order)
    serial_links, parallel_links = (
        align_words(source, target, workers=1),
        align_words(source, target, workers=3),
    )
    assert serial_links.pair_index[-1] == 3999
    for field in fields(serial_links):
        serial_values, parallel_values = (
            np.asarray(getattr(links, field.name)) for links in (serial_links, parallel_links)
        )
        assert serial_values.tobytes() == parallel_values.tobytes()


def test_alignment_skips_empty_and_overlong_pairs():
    source, target, gold_links = generate_parallel_text()
    source[0], target[1], source[-1], target[-1] = [], [], [], []
    source[5], target[5] = source[5] * 5000, target[5] * 5000
    target[7] = target[7][:1] * (MAX_TOKENS + 1)
    links = align_words(source, target)
    skipped_pairs = {0, 1, 5, 7, 199}
    assert links.skipped_pairs.tolist() == [5, 7]
    assert set(links.pair_index.tolist()) == set(range(200)) - skipped_pairs
    assert (
        compute_f1(
            get_selected_links(links), {link for link in gold_links if link[0] not in skipped_pairs}
        )
        > 0.99
    )


def test_alignment_accepts_pair_at_max_tokens():
    source, target, _ = generate_parallel_text()
    source[0], target[0] = (
        [word for verse in side for word in verse][:MAX_TOKENS] for side in (source, target)
    )
    first_pair_links = {
        link for link in get_selected_links(align_words(source, target)) if link[0] == 0
    }
    assert first_pair_links == {
        (0, source_index, source_index) for source_index in range(MAX_TOKENS)
    }


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("source", "target"), [([], []), ([[]], [[]]), ([["a"]], [[]])])
def test_empty_input_returns_no_links(source, target):
    links = align_words(source, target)
    assert len(links.pair_index) == 0
    assert np.isfinite(links.jump_weights).all()


def test_alignment_rejects_unequal_verse_counts():
    with pytest.raises(InputError, match="2 source verses with 1 target"):
        align_words([["a"], ["b"]], [["c"]])
