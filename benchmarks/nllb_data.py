"""The comparisons of `nllb.py`: their seeds, references and NLLB's published predictions."""

import csv
import random
import re
import unicodedata
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from sacremoses import MosesPunctNormalizer

FAMILY_BY_TARGET = {
    "daa": "Afro-Asiatic",
    "kqw": "Austronesian",
    "cwe": "Niger-Congo",
    "zat": "Otomanguean",
    "taj": "Sino-Tibetan",
    "yut": "Trans-NewGuinea",
    "mal": "Dravidian",
    "pan": "Indo-European",
}
NLLB_LANGUAGES = ("mal", "pan")
"""The targets that NLLB was pretrained on."""
TUNING_LANGUAGES = ("nop", "ndj", "udu", "lif", "arn", "agg", "zad", "tel")
SCENARIO_BY_TASK = {
    "gospel": "PartialNT.Scenario1",
    "completion": "PartialNT.Scenario3",
    "old-testament": "NewToOld.Scenario1",
    "one-source": "PartialNT.Scenario1",
}
PAPER_TASKS = ("gospel", "completion", "old-testament")
OLD_TESTAMENT_PASSAGES = {"cwe": ("GEN", 15), "zat": ("PSA", 35)}
"""The book and its last scored chapter."""
RANDOM_TARGET_COUNT = 5
_MIN_LUKE_VERSES, _MIN_ROMANS_VERSES = 1000, 380
_ZERO_WIDTH = re.compile("[\u200b-\u200d\u2060\ufeff]")

TextByRef = dict[str, str]
"""Verses in Original numbering. A reference may be a range, such as `ROM 3:25-26`."""


@dataclass(frozen=True, kw_only=True)
class TaskData:
    seed: TextByRef
    passages: str
    references: TextByRef
    """Normalised, as the paper's are."""
    nllb_predictions: TextByRef | None = None


@dataclass(frozen=True)
class Comparison:
    """One target and task. `path` is a scenario's directory, or a random target's eBible file."""

    language: str
    task: str
    path: Path

    @property
    def name(self) -> str:
        return f"{self.language}-{self.task}"

    def load_data(self) -> TaskData:
        if self.task == "random":
            references = read_vref_book(self.path.parents[1], self.path, "ROM")
            return TaskData(
                seed=read_vref_book(self.path.parents[1], self.path, "LUK"),
                passages="ROM",
                references={ref: normalise_text(text) for ref, text in references.items()},
            )
        book, last_chapter = (
            OLD_TESTAMENT_PASSAGES[self.language] if self.task == "old-testament" else ("ROM", 16)
        )
        references = {
            ref: text
            for ref, text in read_split(self.path, "test", "trg.detok.txt").items()
            if ref[:3] == book and int(ref[4:].split(":")[0]) <= last_chapter
        }
        # Training stopped early, so the best checkpoint precedes the last one.
        best_step = min(
            int(path.suffix[1:]) for path in self.path.glob("test.trg-predictions.detok.txt.*[0-9]")
        )
        predictions = read_split(self.path, "test", f"trg-predictions.detok.txt.{best_step}")
        return TaskData(
            seed=read_split(self.path, "train", "trg.detok.txt")
            | read_split(self.path, "val", "trg.detok.txt"),
            passages=f"{book} 1-{last_chapter}",
            references=references,
            nllb_predictions={ref: predictions[ref] for ref in references},
        )


@cache
def _get_punctuation_normaliser() -> MosesPunctNormalizer:
    return MosesPunctNormalizer()


def normalise_text(text: str) -> str:
    """Normalise `text` as the paper's references were normalised."""
    text = _get_punctuation_normaliser().normalize(_ZERO_WIDTH.sub(" ", text))
    return " ".join(unicodedata.normalize("NFKC", text).split())


def align_hypotheses(hypotheses: TextByRef, references: TextByRef) -> list[str]:
    """Return, for each reference, the concatenation of the hypotheses that begin in its range."""
    text_by_first_verse = {ref.split("-")[0]: text for ref, text in hypotheses.items()}
    texts = []
    for ref in references:
        chapter, verse_range = ref.split(":")
        bounds = list(map(int, verse_range.split("-")))
        verses = (f"{chapter}:{verse}" for verse in range(bounds[0], bounds[-1] + 1))
        texts.append(" ".join(text_by_first_verse.get(verse, "") for verse in verses))
    return texts


def read_lines(path: Path) -> list[str]:
    with path.open(encoding="utf-8") as lines:
        return [line.rstrip("\n") for line in lines]


def read_split(scenario_directory: Path, split: str, suffix: str) -> TextByRef:
    refs, texts = (
        read_lines(scenario_directory / f"{split}.{name}") for name in ("vref.txt", suffix)
    )
    return dict(zip(refs, texts, strict=True))


def list_paper_comparisons(experiments: Path) -> list[Comparison]:
    """Return the paper's 18 comparisons, and then the gospel task from one source."""
    return [
        Comparison(language, task, experiments / "MT" / "experiments" / family / scenario)
        for task, scenario in SCENARIO_BY_TASK.items()
        for language, family in FAMILY_BY_TARGET.items()
        if task != "old-testament" or language in OLD_TESTAMENT_PASSAGES
    ]


def read_source_name(comparison: Comparison) -> str:
    """Return the edition name that the benchmark gives to NLLB's source, such as `hau-paper`."""
    config = (comparison.path / "config.yml").read_text(encoding="utf-8")
    return re.search(r"\bsrc: ([a-z]+)-", config)[1] + "-paper"


def read_paper_sources(experiments: Path) -> dict[str, TextByRef]:
    """Return the text of each of NLLB's sources, from all the splits that have it."""
    sources: dict[str, TextByRef] = {}
    for comparison in list_paper_comparisons(experiments):
        texts = sources.setdefault(read_source_name(comparison), {})
        for split in ("train", "val", "test"):
            texts |= read_split(comparison.path, split, "src.detok.txt")
    return sources


def read_vref_book(ebible: Path, path: Path, book: str) -> TextByRef:
    """Read `book` from a file in eBible's format, in which `<range>` extends the last verse."""
    refs, verses = read_lines(ebible / "metadata" / "vref.txt"), []
    for ref, text in zip(refs, read_lines(path), strict=False):
        if ref[:3] != book or not text.strip():
            continue
        if text != "<range>":
            verses.append([ref, text])
        elif verses and verses[-1][0].split(":")[0] == ref.split(":")[0]:
            verses[-1][0] = f"{verses[-1][0].split('-')[0]}-{ref.split(':')[1]}"
    return dict(verses)


def draw_random_comparisons(data: Path, ebible: Path, random_seed: int) -> list[Comparison]:
    """Draw New Testaments in languages that neither the pretraining nor the tuning has seen.

    Pretraining reads only texts that allow derivatives, so a language qualifies if all its eBible
    texts forbid them, and the data directory has none.
    """
    with (ebible / "metadata" / "ebible_status.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    excluded_languages = {
        *FAMILY_BY_TARGET,
        *TUNING_LANGUAGES,
        *(path.name.split("-")[0] for path in (data / "bibles").iterdir()),
        *(row["languageCode"] for row in rows if not row["licence_Licence_Type"].endswith("-nd")),
    }
    path_by_language = {
        row["languageCode"]: path
        for row in rows
        if row["languageCode"] not in excluded_languages
        and float(row["NTbooks"] or 0) == 27
        and (path := ebible / "corpus" / f"{row['translationId']}.txt").exists()
    }
    comparisons = []
    for language in random.Random(random_seed).sample(
        sorted(path_by_language), len(path_by_language)
    ):
        path = path_by_language[language]
        if (
            len(read_vref_book(ebible, path, "LUK")) >= _MIN_LUKE_VERSES
            and len(read_vref_book(ebible, path, "ROM")) >= _MIN_ROMANS_VERSES
        ):
            comparisons.append(Comparison(language, "random", path))
        if len(comparisons) == RANDOM_TARGET_COUNT:
            break
    return comparisons
