"""Invented languages that say the same things, so that tests need no real text."""

import random
from pathlib import Path

BOOKS = {"MRK": 2, "LUK": 8}
VERSES_PER_CHAPTER = 20
NAMES = ["Abim", "Doreth", "Gamul", "Hoshan", "Kedor", "Melku", "Nabit", "Serug", "Tobar", "Zimri"]
_VOCABULARY_SIZE = 50


def list_refs(books=BOOKS):
    return [
        f"{book} {chapter}:{verse}"
        for book, chapters in books.items()
        for chapter in range(1, chapters + 1)
        for verse in range(1, VERSES_PER_CHAPTER + 1)
    ]


def generate_vocabulary(language):
    rng, words = random.Random(language), {}
    while len(words) < _VOCABULARY_SIZE:
        syllables = (rng.choice("ptkmnslrbdg") + rng.choice("aeiou") for _ in range(3))
        words["".join(syllables)] = None
    return list(words)


def generate_meaning(ref):
    """A verse as word numbers, with a name among them in every other verse."""
    rng = random.Random(ref)
    words = rng.sample(range(_VOCABULARY_SIZE), rng.randint(5, 9))
    if rng.random() < 0.5:
        words.insert(rng.randint(1, len(words)), rng.choice(NAMES))
    return words


def generate_edition(language, books=BOOKS, noise=0.0):
    """Map each reference to its text. `noise` is the share of words that are translated freely."""
    words, rng = generate_vocabulary(language), random.Random(language)

    def translate_word(word):
        if isinstance(word, str):
            return word
        return rng.choice(words) if rng.random() < noise else words[word]

    sentences = {
        ref: " ".join(map(translate_word, generate_meaning(ref))) for ref in list_refs(books)
    }
    return {ref: f"{text[0].upper()}{text[1:]}." for ref, text in sentences.items()}


def write_tsv(path, verses):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{ref}\t{text}\n" for ref, text in verses.items()), encoding="utf-8")
    return path
