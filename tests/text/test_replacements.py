"""Global replacements, and edits that are made verse by verse."""

import re

import pytest
from invented import generate_edition, generate_vocabulary

from verseweave.text.replacements import detect_individual_edits

DRAFTS = [text.lower() for text in generate_edition("tgt", {"MRK": 2}).values()]
WORDS = generate_vocabulary("tgt")
GLOBAL_REPLACEMENTS = {
    "words": dict(zip(WORDS[:8], generate_vocabulary("new"), strict=False)),
    "phrase": {WORDS[0]: "two words"},
    "insertion": {WORDS[0]: f"{WORDS[0]} too"},
    "deletion": {WORDS[0]: ""},
    "letters": {"k": "qu", "u": "w", "e": "é"},
    "long vowels": {"a": "aa"},
    "swap": {"b": "p", "p": "b"},
    "punctuation": {".": " !"},
}


@pytest.mark.parametrize("replacements", GLOBAL_REPLACEMENTS.values(), ids=GLOBAL_REPLACEMENTS)
def test_global_replacements_are_not_individual_edits(replacements):
    pattern = re.compile("|".join(map(re.escape, replacements)))
    pairs = [(draft, pattern.sub(lambda match: replacements[match[0]], draft)) for draft in DRAFTS]
    # Where two replacements touch, a verse's diff may show them as one individual edit.
    assert sum(detect_individual_edits(pairs)) <= 4 * (len(replacements) > 1)


def test_individual_edits_are_found_among_global_replacements():
    new_words = iter(generate_vocabulary("new"))
    texts = [f"{next(new_words)} {draft.partition(' ')[2]}" for draft in DRAFTS[:15]]
    pairs = zip(DRAFTS, [text.replace(".", "!") for text in texts + DRAFTS[15:]], strict=True)
    assert detect_individual_edits(list(pairs)) == [True] * 15 + [False] * 25
