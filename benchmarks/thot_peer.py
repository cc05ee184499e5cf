"""Thot, the statistical engine of sil-machine[thot], with its default model and weights."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import machine
from machine.corpora import DictionaryTextCorpus, MemoryText, TextCorpus, TextRow
from machine.tokenization import LatinWordDetokenizer, LatinWordTokenizer
from machine.translation import UnigramTruecaser
from machine.translation.thot import ThotSmtModel, ThotSmtModelTrainer

NEW_MODEL = Path(machine.__file__).parent / "jobs" / "thot" / "thot-new-model"


class UntunedTrainer(ThotSmtModelTrainer):
    """Skips the tuning of the log-linear weights, which takes many minutes."""

    def _tune_translation_model(self, *_: object) -> None:
        pass


def build_text_corpus(texts: Sequence[str]) -> TextCorpus:
    rows = [TextRow("seed", index, [text] if text else []) for index, text in enumerate(texts)]
    return DictionaryTextCorpus(MemoryText("seed", rows))


@contextmanager
def train_model(source: Sequence[str], target: Sequence[str]) -> Iterator[ThotSmtModel]:
    tokenizer, truecaser = LatinWordTokenizer(), UnigramTruecaser()
    for text in target:
        truecaser.train_segment(list(tokenizer.tokenize(text)))
    with tempfile.TemporaryDirectory() as directory:
        shutil.copytree(NEW_MODEL, directory, dirs_exist_ok=True)
        settings = {
            "config": Path(directory, "smt.cfg"),
            "source_tokenizer": tokenizer,
            "target_tokenizer": tokenizer,
            "lowercase_source": True,
            "lowercase_target": True,
        }
        pairs = build_text_corpus(source).align_rows(build_text_corpus(target))
        with UntunedTrainer("hmm", pairs, **settings) as trainer:
            trainer.train()
            trainer.save()
        with ThotSmtModel(
            "hmm", target_detokenizer=LatinWordDetokenizer(), truecaser=truecaser, **settings
        ) as model:
            yield model


def translate_verses(
    source: Sequence[str], target: Sequence[str], test_sources: Sequence[str]
) -> list[str]:
    """Train on the verse pairs, and translate `test_sources`. An empty verse stays empty."""
    with train_model(source, target) as model:
        return [model.translate(text).translation if text else "" for text in test_sources]
