"""Dictionary entries in decoding."""

import random

from invented import generate_vocabulary

from verseweave.draft.drafter import Drafter


def translate_meaning(language, suffix, meaning):
    words = [*generate_vocabulary(language), {"aaa": "mlakmlak", "bbb": "vrekvrek"}.get(language)]
    return " ".join(words[word] + suffix * is_plural for word, is_plural in meaning) + "."


def test_headword_takes_seed_inflection_once():
    rng, suffixes = random.Random(0), {"aaa": "ses", "bbb": "rim"}
    meanings = [
        [(word, rng.random() < 0.4) for word in rng.sample(range(50), 5)] for _ in range(120)
    ]
    requested = [
        [(1, False), (50, is_plural), (2, False), (3, True)] for is_plural in (False, True)
    ]

    def list_sources(verses):
        return [
            [translate_meaning(language, suffix, meaning) for meaning in verses]
            for language, suffix in suffixes.items()
        ]

    drafter = Drafter.from_seed(
        [translate_meaning("tgt", "ni", meaning) for meaning in meanings],
        list_sources(meanings),
        glosses=[[("mlakmlak", "gogotomu")], []],
        workers=1,
    )
    drafts = drafter.draft_verses(list_sources(requested), workers=1)
    assert [
        [word.text for word in draft.words if word.text.startswith("gogo")] for draft in drafts
    ] == [["gogotomu"], ["gogotomuni"]]
