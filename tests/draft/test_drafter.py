"""The drafter, on synthetic languages that render the same generated meanings."""

import json
import random
from dataclasses import dataclass, replace

import pytest

from verseweave.draft import decoding_cache
from verseweave.draft.decoding_cache import EVICTIONS_PER_SEED_VERSE, DecodingCache, list_verse_keys
from verseweave.draft.drafter import Drafter
from verseweave.draft.inputs import SourceTexts
from verseweave.draft.model.chunking import MAX_TOKENS
from verseweave.draft.model.seed_model import SeedModel
from verseweave.draft.model.state import update_seed_state
from verseweave.errors import InputError

LATIN = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
HEBREW = list("אבגדהוזחטיכלמנסעפצקרשת")
HAN = [chr(code) for code in range(0x4E00, 0x4E00 + 400)]
NOUNS, VERBS, ADJECTIVES = range(14), range(14, 22), range(22, 28)
CONJUNCTION = 28
NAMES = ["Abner", "Hanok", "Tirzah"]


@dataclass
class Language:
    """A clause is a name or noun, a verb, and a noun with its adjective, put in `order`."""

    random_seed: int
    order: tuple[int, ...] = (0, 1, 2, 3)
    syllables: tuple[str, ...] = tuple(LATIN)
    space: str = " "
    comma: str = ","
    stop: str = "."

    def __post_init__(self):
        rng = random.Random(self.random_seed)
        syllable_count = 3 if self.space else 2
        self.words = [
            "".join(rng.sample(self.syllables, syllable_count)) for _ in range(CONJUNCTION + 1)
        ]

    def render_verse(self, verse_meaning):
        clauses = [
            self.space.join(self._render_word(clause[index]) for index in self.order)
            for clause in verse_meaning
        ]
        text = self.space.join([self.comma, self.words[CONJUNCTION], ""]).join(clauses) + self.stop
        return text[0].upper() + text[1:]

    def render_verses(self, meanings):
        return [self.render_verse(verse_meaning) for verse_meaning in meanings]

    def _render_word(self, meaning):
        return meaning if isinstance(meaning, str) else self.words[meaning]


def generate_meanings(count, random_seed):
    rng = random.Random(random_seed)
    word_classes = [*NOUNS, *NAMES], VERBS, ADJECTIVES, NOUNS
    return [
        [[rng.choice(word_class) for word_class in word_classes] for _ in range(rng.randint(1, 2))]
        for _ in range(count)
    ]


SEED_MEANINGS, TEST_MEANINGS = generate_meanings(150, 1), generate_meanings(30, 2)
TARGET = Language(0, order=(0, 1, 3, 2))
SOURCES = [Language(1), Language(2, order=(0, 1, 3, 2)), Language(3, order=(1, 0, 2, 3))]
UNSPACED = Language(4, syllables=tuple(HAN), space="", comma="，", stop="。")
RIGHT_TO_LEFT = Language(5, syllables=tuple(HEBREW))


def build_source_texts(languages, seed=SEED_MEANINGS, test_verses=TEST_MEANINGS):
    return [
        SourceTexts(language.render_verses(seed), language.render_verses(test_verses))
        for language in languages
    ]


def train_and_draft(seed, sources, workers=None):
    drafter = Drafter.from_seed(seed, [source.seed_texts for source in sources], workers=workers)
    return drafter.draft_verses([source.requested_texts for source in sources], workers=workers)


def compute_exact_match_rate(drafts, language):
    references = language.render_verses(TEST_MEANINGS)
    return sum(draft.text == text for draft, text in zip(drafts, references, strict=True)) / len(
        references
    )


@pytest.fixture(scope="module")
def drafter():
    return Drafter.from_seed(
        TARGET.render_verses(SEED_MEANINGS),
        [source.render_verses(SEED_MEANINGS) for source in SOURCES],
    )


def test_draft_reproduces_target_vocabulary_order_case_and_punctuation(drafter: Drafter):
    drafts = drafter.draft_verses([source.render_verses(TEST_MEANINGS) for source in SOURCES])
    assert compute_exact_match_rate(drafts, TARGET) >= 0.9
    assert all(0 < draft.confidence <= 1 and not draft.unattested_words for draft in drafts)


def update_drafter(drafter, seed, meanings):
    sources = [source.render_verses(meanings) for source in SOURCES]
    state = update_seed_state(drafter.seed_model.state, seed, sources, [()] * len(seed))
    return replace(drafter, seed_model=SeedModel(state))


def test_decoding_cache_survives_storage_and_changes_no_draft(drafter: Drafter):
    sources, cache = [source.render_verses(TEST_MEANINGS) for source in SOURCES], DecodingCache()
    expected = drafter.draft_verses(sources)
    assert drafter.draft_verses(sources, cache=cache) == expected
    cache = DecodingCache.from_json(json.loads(json.dumps(cache.to_json())))
    cache.evict_verses(drafter.seed_model, sources)
    assert len(cache.verses) == len(TEST_MEANINGS)
    assert drafter.draft_verses(sources, cache=cache) == expected


def test_new_seed_verse_evicts_the_cached_verses_with_its_words(drafter: Drafter):
    new_meaning = [["Zilpah", VERBS[0], ADJECTIVES[0], NOUNS[0]]]
    sources = [source.render_verses([*TEST_MEANINGS, new_meaning]) for source in SOURCES]
    drafter.draft_verses(sources, cache=(cache := DecodingCache()))
    meanings, keys = [*SEED_MEANINGS, new_meaning], list_verse_keys(sources)
    new_drafter = update_drafter(drafter, TARGET.render_verses(meanings), meanings)
    cache.evict_verses(new_drafter.seed_model, sources)
    assert len(cache.verses) == len(keys) - EVICTIONS_PER_SEED_VERSE
    assert keys[-1] not in cache.verses


def test_word_replaced_in_seed_leaves_cached_verses(drafter: Drafter, monkeypatch):
    monkeypatch.setattr(decoding_cache, "EVICTIONS_PER_SEED_VERSE", 0)
    sources, cache = [source.render_verses(TEST_MEANINGS) for source in SOURCES], DecodingCache()
    old_word = TARGET.words[ADJECTIVES[0]]
    assert any(old_word in draft.text for draft in drafter.draft_verses(sources, cache=cache))
    seed = [text.replace(old_word, "zuzuzu") for text in TARGET.render_verses(SEED_MEANINGS)]
    drafts = update_drafter(drafter, seed, SEED_MEANINGS).draft_verses(sources, cache=cache)
    assert not any(old_word in draft.text for draft in drafts)


def test_draft_from_single_source():
    assert (
        compute_exact_match_rate(
            train_and_draft(TARGET.render_verses(SEED_MEANINGS), build_source_texts(SOURCES[:1])),
            TARGET,
        )
        >= 0.8
    )


def test_draft_is_independent_of_worker_count():
    seed, sources = TARGET.render_verses(SEED_MEANINGS), build_source_texts(SOURCES)
    assert train_and_draft(seed, sources, workers=1) == train_and_draft(seed, sources, workers=3)


@pytest.mark.parametrize("language", [UNSPACED, RIGHT_TO_LEFT], ids=["unspaced", "right-to-left"])
def test_non_latin_scripts_work_as_target_and_source(language):
    assert (
        compute_exact_match_rate(
            train_and_draft(language.render_verses(SEED_MEANINGS), build_source_texts(SOURCES)),
            language,
        )
        >= 0.8
    )
    assert (
        compute_exact_match_rate(
            train_and_draft(TARGET.render_verses(SEED_MEANINGS), build_source_texts([language])),
            TARGET,
        )
        >= 0.7
    )


@pytest.mark.parametrize("word", ["Tebulun", "mlakmlak"])
def test_oov_word_is_copied_and_flagged(drafter: Drafter, word):
    in_vocabulary_verse, oov_verse = [[0, 14, 22, 1]], [[0, 14, 22, word]]
    in_vocabulary_draft, oov_draft = drafter.draft_verses(
        [source.render_verses([in_vocabulary_verse, oov_verse]) for source in SOURCES]
    )
    assert oov_draft.unattested_words == (word,)
    assert word in oov_draft.text
    assert oov_draft.confidence < in_vocabulary_draft.confidence


@pytest.mark.parametrize("word", ["Wyxyq", "παρουσία", "פרוסיה", "復活"])
def test_draft_uses_only_target_alphabet(drafter: Drafter, word):
    (draft,) = drafter.draft_verses(
        [[source.render_verse([[0, 14, 22, word]])] for source in SOURCES]
    )
    assert draft.unattested_words
    assert set(draft.text.lower()) - {"…"} <= set(
        "".join(TARGET.render_verses(SEED_MEANINGS)).lower()
    )


def test_words_have_offsets_and_loanword_has_lowest_confidence(drafter: Drafter):
    (draft,) = drafter.draft_verses(
        [[source.render_verse([[0, 14, 22, "mlakmlak"]])] for source in SOURCES]
    )
    assert [draft.text[word.start :].startswith(word.text) for word in draft.words] == [True] * 4
    assert min(draft.words, key=lambda word: word.confidence).origin == "borrowed"
    assert sorted(word.confidence for word in draft.words)[1] > 0.7


def test_shuffled_source_gets_lowest_weight():
    shuffled_source = Language(7).render_verses(
        random.Random(0).sample(SEED_MEANINGS, len(SEED_MEANINGS))
    )
    sources = [shuffled_source, *(source.render_verses(SEED_MEANINGS) for source in SOURCES)]
    state = Drafter.from_seed(TARGET.render_verses(SEED_MEANINGS), sources).seed_model.state
    assert (state.source_indices[0], state.source_indices[-1]) == (2, 0)
    assert state.source_weights[-1] < state.source_weights[0] / 4


def test_draft_uses_available_sources_per_verse(drafter: Drafter):
    test_verses = [source.render_verses(TEST_MEANINGS[:3]) for source in SOURCES]
    test_verses[0][0] = test_verses[2][0] = test_verses[0][1] = test_verses[1][1] = test_verses[2][
        1
    ] = ""
    drafts = drafter.draft_verses(test_verses)
    assert [draft.text for draft in drafts] == [
        TARGET.render_verse(TEST_MEANINGS[0]),
        "",
        TARGET.render_verse(TEST_MEANINGS[2]),
    ]


def test_training_skips_empty_seed_verses():
    seed = [
        "" if index % 7 == 0 else text
        for index, text in enumerate(TARGET.render_verses(SEED_MEANINGS))
    ]
    sources = build_source_texts(SOURCES)
    for source_index, source in enumerate(sources):
        for index in [*range(source_index, len(SEED_MEANINGS), 4), 3]:
            source.seed_texts[index] = ""
    sources.append(SourceTexts([""] * len(SEED_MEANINGS), Language(9).render_verses(TEST_MEANINGS)))
    assert compute_exact_match_rate(train_and_draft(seed, sources), TARGET) >= 0.9


@pytest.mark.parametrize("size", [1, 2, 5])
def test_tiny_seed_drafts_every_verse_and_flags_oov_words(size):
    seed = TARGET.render_verses(SEED_MEANINGS[:size])
    seed_words = set(" ".join(seed).lower().replace(",", "").replace(".", "").split())
    for draft in train_and_draft(seed, build_source_texts(SOURCES, SEED_MEANINGS[:size])):
        words = set(draft.text.lower().replace(",", "").replace(".", "").split())
        assert words
        assert words - seed_words <= {word.lower() for word in draft.unattested_words}


def test_overlong_verse_is_not_truncated(drafter: Drafter):
    verse_meaning = [
        clause for verse_meaning in generate_meanings(60, 3) for clause in verse_meaning
    ]
    (draft,) = drafter.draft_verses([[source.render_verse(verse_meaning)] for source in SOURCES])
    length = len(TARGET.render_verse(verse_meaning).split())
    assert length > MAX_TOKENS
    assert 0.7 * length < len(draft.text.split()) < 1.2 * length


def test_punctuation_only_verse_is_drafted(drafter: Drafter):
    assert drafter.draft_verses([["..."], ["?"], [""]])[0].text


def test_empty_input_returns_no_drafts(drafter: Drafter):
    assert drafter.draft_verses([[], [], []]) == []


def test_training_rejects_sources_disjoint_from_seed():
    with pytest.raises(InputError, match="shares a verse"):
        train_and_draft(["One.", ""], [SourceTexts(["", "Twee."], ["Drie."])])


def test_training_rejects_unequal_verse_counts():
    with pytest.raises(InputError, match="differ in length"):
        train_and_draft(["One.", "Two."], [SourceTexts(["Een."], ["Drie."])])
