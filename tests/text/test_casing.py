"""Truecasing, learned from a sample text."""

from verseweave.text.casing import Truecaser

SAMPLE = [
    "The dog saw Abner . The cat saw the dog",
    "A cat met Abner , and a dog ran . Dog and cat met",
    "The LORD saw a cat . A dog saw the LORD",
]


def restore_case(sample, text, verse_features=None, verse_feature=None):
    truecaser = Truecaser(
        [verse.split() for verse in sample], verse_features or [None] * len(sample)
    )
    return " ".join(truecaser.restore_case(text.split(), verse_feature))


def test_truecaser_capitalises_names_and_sentence_starts():
    cased_text = restore_case(SAMPLE, "cat saw abner , the lord ran . and a dog met")
    assert cased_text == "Cat saw Abner , the LORD ran . And a dog met"


def test_lowercase_sample_adds_no_capitals():
    assert (
        restore_case([verse.lower() for verse in SAMPLE], "abner ran . a cat")
        == "abner ran . a cat"
    )


def test_truecaser_preserves_existing_capitals():
    assert restore_case(SAMPLE, "the dog saw McKay") == "The dog saw McKay"


def test_verse_feature_controls_initial_capital():
    sample, verse_features = (
        ["The dog saw the cat", "the cat saw the dog"] * 4,
        ["opens", "goes on"] * 4,
    )
    assert restore_case(sample, "cat saw", verse_features, "opens") == "Cat saw"
    assert restore_case(sample, "cat saw", verse_features, "goes on") == "cat saw"


def test_truecaser_uses_dotted_capital_i_from_sample():
    assert restore_case(["İki kedi ve iki it", "Kedi ve it"], "it ve kedi") == "İt ve kedi"
