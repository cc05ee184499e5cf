"""Plant errors in published translations, and measure how many `corpus check` finds.

Errors are planted at random, with the help of an English edition and never of the checker.
"""

import argparse
import random
import time
import unicodedata
from collections import Counter
from difflib import SequenceMatcher
from pathlib import Path

import regex
from harness import print_table

from verseweave.catalog.snapshot import Snapshot
from verseweave.check.pipeline import find_suspects
from verseweave.pipelines.check import read_sources, select_sources
from verseweave.progress import SILENT
from verseweave.runs.context import Context
from verseweave.runs.source_selection import SourceSelector

KINDS = ("number", "name", "negation", "term", "omission", "addition", "spelling", "note")
TEST_EDITIONS = ("csy-ab", "kbh-cc", "lth-ab")
ENGLISH_EDITION = "eng-web"
NEGATORS = {
    "usp-cc": "taˈ",
    "dik-cc": "cii duoki du",
    "kab-cc": "ur mačči",
    "cjp-cc": "ka ke",
    "ppk-cc": "uma neo'",
    "que-cc": "mana ama",
    "cha-cc": "ti chamo",
    "cni-cc": "te eiro",
    "djk-cc": "á ná",
    "rmn-cc": "chi na",
    "csy-ab": "ngawl bua heak",
    "kbh-cc": "ndoñe",
    "lth-ab": "ba kür",
}
TUNING_EDITIONS = tuple(edition for edition in NEGATORS if edition not in TEST_EDITIONS)
NUMBERS = "two three four five six seven ten twelve forty hundred thousand"
TERMS = """kingdom temple prophet angel sin faith law spirit sabbath synagogue disciples priests
heaven bread demon peace glory cross baptized forgiven repent apostles mercy parable covenant"""
NOTES = (
    *("TODO translate", "[check this]", "???", "xxx", "(ask the consultant)", "need better word"),
    *("(revisar con el equipo)", "FIXME", "not sure about this", "à vérifier", "[falta traducir]"),
    *("**", "\\rem old draft", "see Greek"),
)
_WORD = regex.compile(r"[\p{L}\p{N}][\p{L}\p{M}\p{N}']*")


def split_words(text):
    return _WORD.findall(text.lower())


class ErrorPlanter:
    """Each `plant_KIND` method returns the changed verse, or None if the verse is unsuitable."""

    def __init__(self, snapshot, edition, verses):
        self.texts, self.negators = verses.texts, NEGATORS[edition].split()
        english = snapshot.read_verses(ENGLISH_EDITION)
        self.english_texts = english.get_texts(verses)
        all_verses = snapshot.read_verses(edition)
        self.donor_texts, checked_texts = self.texts, set(self.texts)
        self.unchecked_texts = [text for text in all_verses.texts if text not in checked_texts]
        self.word_sets = [set(split_words(text)) for text in all_verses.texts]
        self.english_sets = [set(split_words(text)) for text in english.get_texts(all_verses)]
        self.frequencies = Counter(word for words in self.word_sets for word in words)
        self.counts = Counter(word for text in self.texts for word in split_words(text))
        self.numbers, self.terms = self.find_renderings(NUMBERS), self.find_renderings(TERMS)
        self.names_by_row = [self.find_names(row) for row in range(len(self.texts))]
        self.names = sorted({match[0] for matches in self.names_by_row for match in matches})

    def find_renderings(self, english_words):
        """Map each English word to the word that has the highest Dice coefficient with it."""
        renderings = {}
        for english_word in english_words.split():
            pairs = zip(self.word_sets, self.english_sets, strict=True)
            verses = [words for words, english in pairs if english_word in english]
            counts = Counter(word for words in verses for word in words)
            dice, word = max(
                (2 * count / (len(verses) + self.frequencies[word]), word)
                for word, count in counts.items()
            )
            if dice >= 0.3:
                renderings[english_word] = word
        return renderings

    def find_names(self, row):
        english_names = regex.findall(r"(?<=[a-z,] )[A-Z][a-z]{2,}", self.english_texts[row])
        return [
            match
            for match in _WORD.finditer(self.texts[row])
            if match[0][0].isupper()
            and any(SequenceMatcher(None, match[0], name).ratio() >= 0.6 for name in english_names)
        ]

    def plant_errors(self, error_count, random_seed, novel_additions=False):
        """Return the texts with `error_count` errors, and the kind of error in each changed row.

        With `novel_additions`, added phrases come from verses that the checker does not see.
        """
        self.donor_texts = self.unchecked_texts if novel_additions else self.texts
        self.rng = random.Random(random_seed)
        texts, kinds_by_row = list(self.texts), {}
        for index, kind in enumerate(KINDS, 1):
            for row in self.rng.sample(range(len(texts)), len(texts)):
                if len(kinds_by_row) >= error_count * index // len(KINDS):
                    break
                text = None if row in kinds_by_row else getattr(self, f"plant_{kind}")(row)
                if text and text != texts[row]:
                    texts[row], kinds_by_row[row] = " ".join(text.split()), kind
        return texts, kinds_by_row

    def replace_word(self, matches, replacements):
        if not matches:
            return None
        match = self.rng.choice(matches)
        word = self.rng.choice([word for word in replacements if word.lower() != match[0].lower()])
        return match.string[: match.start()] + word + match.string[match.end() :]

    def match_words(self, row, words):
        return [match for match in _WORD.finditer(self.texts[row]) if match[0].lower() in words]

    def match_renderings(self, row, renderings):
        english_words = split_words(self.english_texts[row])
        return self.match_words(row, {renderings.get(word) for word in english_words})

    def plant_number(self, row):
        if digits := list(regex.finditer(r"\b\d+\b", self.texts[row])):
            return self.replace_word(digits, [str(number) for number in range(2, 100)])
        return self.replace_word(self.match_renderings(row, self.numbers), self.numbers.values())

    def plant_name(self, row):
        return self.replace_word(self.names_by_row[row], self.names)

    def plant_negation(self, row):
        if regex.search(r"\b(not|no|never)\b|n[’']t", self.english_texts[row]):
            return self.replace_word(self.match_words(row, self.negators), [""])

    def plant_term(self, row):
        """Put another term's rendering, or any word of five letters or more, in a term's place."""
        words = [word for word in split_words(self.rng.choice(self.texts)) if len(word) >= 5]
        replacements = words if len(set(words)) > 1 and self.rng.random() < 0.5 else None
        matches = self.match_renderings(row, self.terms)
        return self.replace_word(matches, replacements or self.terms.values())

    def plant_omission(self, row):
        """Delete 25% to 50% of the words, at least three, and keep the final punctuation."""
        text, matches = self.texts[row], list(_WORD.finditer(self.texts[row]))
        if len(matches) >= 8:
            length = max(3, round(len(matches) * self.rng.uniform(0.25, 0.5)))
            start = self.rng.randint(0, len(matches) - length)
            return text[: matches[start].start()] + text[matches[start + length - 1].end() :]

    def plant_addition(self, row):
        """Insert four to eight consecutive words of another verse."""
        words, other_words = self.texts[row].split(), self.rng.choice(self.donor_texts).split()
        if len(other_words) >= (length := self.rng.randint(4, 8)):
            start = self.rng.randint(0, len(other_words) - length)
            index = self.rng.randint(1, len(words))
            return " ".join([*words[:index], *other_words[start : start + length], *words[index:]])

    def plant_spelling(self, row):
        """Drop, double, swap or replace a character, in a word that occurs three times or more."""
        words = {w for w in split_words(self.texts[row]) if len(w) >= 4 and self.counts[w] >= 3}
        if not (matches := self.match_words(row, words)):
            return None
        match = self.rng.choice(matches)
        word = unicodedata.normalize("NFD", match[0])
        index = self.rng.randrange(1, len(word))
        head, letter, tail = word[:index], word[index], word[index + 1 :]
        other_letter = self.rng.choice("aeiou" if letter in "aeiou" else "ckstnmlr")
        variant = self.rng.choice(
            [
                head + tail,
                head + 2 * letter + tail,
                head + tail[:1] + letter + tail[1:],
                head + other_letter + tail,
            ]
        )
        variant = unicodedata.normalize("NFC", variant)
        return self.replace_word([match], [variant]) if variant != match[0] else None

    def plant_note(self, row):
        words = self.texts[row].split()
        index = self.rng.choice([len(words), self.rng.randint(0, len(words))])
        return " ".join([*words[:index], self.rng.choice(NOTES), *words[index:]])


def load_evidence(snapshot, edition, passages):
    """Return the verses and their sources, as if the edition had nothing but `passages`."""
    selector = SourceSelector(
        context=Context(root=snapshot.root, version=snapshot.version, workers=1, progress=SILENT),
        snapshot=snapshot,
        target=edition,
        seed_passages=passages,
        random_seed=0,
        top=len(snapshot.editions),
    )
    return selector.seed, read_sources(snapshot, select_sources(selector), selector.seed)


def measure_edition(snapshot, edition, arguments):
    """Yield a table row for each of `arguments.variants`."""
    verses, sources = load_evidence(snapshot, edition, arguments.evidence or arguments.passages)
    is_planted = verses.mask_passages(snapshot.parse_passages(edition, arguments.passages))
    planter = ErrorPlanter(snapshot, edition, verses.filter_rows(is_planted))
    rows = is_planted.nonzero()[0].tolist()
    for variant in arguments.variants:
        error_count = 0 if variant == "clean" else arguments.errors
        texts, kinds_by_index = planter.plant_errors(error_count, 0, variant == "novel")
        texts_by_row = dict(enumerate(verses.texts)) | dict(zip(rows, texts, strict=True))
        start_time = time.process_time()
        language = snapshot.get_edition(edition).language
        suspects = find_suspects(list(texts_by_row.values()), language, sources)
        cpu_seconds = time.process_time() - start_time
        kinds_by_row = {rows[index]: kind for index, kind in kinds_by_index.items()}
        suspects = [suspect for suspect in suspects if is_planted[suspect.row]]
        cells = score_suspects(suspects, kinds_by_row, len(rows))
        yield [edition, variant, *cells, f"{cpu_seconds:.1f}"]


def score_suspects(suspects, kinds_by_row, verse_count):
    """Return the errors found of each kind (and with the right kind), and the overall rates."""
    flagged_rows = {suspect.row for suspect in suspects}
    found_counts = Counter(kind for row, kind in kinds_by_row.items() if row in flagged_rows)
    exact_rows = {item.row for item in suspects if kinds_by_row.get(item.row) == item.kind}
    exact_counts = Counter(kinds_by_row[row] for row in exact_rows)
    false_count = sum(suspect.row not in kinds_by_row for suspect in suspects)
    return [
        *(f"{found_counts[kind]} ({exact_counts[kind]})" for kind in KINDS),
        f"{found_counts.total() / max(len(kinds_by_row), 1):.1%}",
        f"{len(exact_rows) / max(len(kinds_by_row), 1):.1%}",
        f"{100 * false_count / (verse_count - len(kinds_by_row)):.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path, help="a catalog of the data directory's Bibles")
    parser.add_argument("--editions", nargs="+", choices=NEGATORS, default=TEST_EDITIONS)
    parser.add_argument("--passages", default="LUK")
    parser.add_argument("--errors", type=int, default=200)
    parser.add_argument("--evidence", help="passages that include --passages, such as MAT-REV")
    parser.add_argument(
        "--variants",
        nargs="+",
        choices=("planted", "novel", "clean"),
        default=["planted"],
        help="novel: added phrases come from outside --passages; clean: nothing is planted",
    )
    arguments = parser.parse_args()
    snapshot = Snapshot.open(arguments.catalog)
    totals = ["Found", "With the right kind", "Per 100 clean verses", "CPU seconds"]
    print_table(
        ["Edition", "Variant", *KINDS, *totals],
        (
            row
            for edition in arguments.editions
            for row in measure_edition(snapshot, edition, arguments)
        ),
    )


if __name__ == "__main__":
    main()
