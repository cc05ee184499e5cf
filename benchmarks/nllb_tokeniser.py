"""Encode editions with NLLB's real tokeniser, as the engine does. See docs/huggingface.md."""

import argparse
import gzip
import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

from transformers import M2M100Config

from verseweave.adapters.files import write_lines
from verseweave.adapters.huggingface import ENGINE
from verseweave.adapters.huggingface.punctuation import PunctuationRestorer, normalise_punctuation
from verseweave.adapters.huggingface.vocabulary import Vocabulary
from verseweave.text.normalise import normalise_text
from verseweave.text.scripts import detect_script

# Each has curly quotation marks, guillemets or dashes in over a third of its test verses.
EDITIONS = "fra-darby,hau-ohcb,est-ab,bsn-cc,ukr-ogienko,hin-irv,npi-ulb,asm-fbi,tel-irv,hyw-nt"
SEED_BOOK, TEST_BOOK = "LUK", "MRK"


def read_books(path: Path, book: str) -> list[str]:
    with gzip.open(path, "rt", encoding="utf-8") as file:
        texts = [normalise_text(line.split("\t")[1]) for line in file if line.startswith(book)]
    return list(filter(None, texts))


def build_vocabulary(tokeniser_directory: Path, lines: list[str], directory: Path) -> Vocabulary:
    """Build the default preset's vocabulary, with a model directory that has no weights."""
    model_directory = shutil.copytree(tokeniser_directory, directory / "model")
    settings = replace(ENGINE.presets["silnlp"], model=str(model_directory))
    M2M100Config(vocab_size=settings.embedding_rows).save_pretrained(model_directory)
    # As in a run, the text ends with a line for each character.
    write_lines(directory / "text.txt", [*lines, *sorted(set("".join(lines)) - {" "})])
    ENGINE.build_vocabulary(directory, [], settings, random_seed=0)
    return Vocabulary.from_directory(directory)


def count_outcomes(vocabulary: Vocabulary, seed: list[str], texts: list[str]) -> list[int]:
    """Return the count of `texts` for each column of the table."""
    tokeniser, restorer = vocabulary.tokeniser, PunctuationRestorer.from_lines(seed)
    stock_rows, outcomes = tokeniser(texts).input_ids, []
    for text, stock_ids in zip(texts, stock_rows, strict=True):
        ids = vocabulary.encode_text(text)
        decoded_text = vocabulary.decode_ids(ids).strip()
        outcomes.append(
            (
                tokeniser.unk_token_id in stock_ids,
                tokeniser.unk_token_id in ids,
                decoded_text == normalise_punctuation(text),
                decoded_text == text,
                restorer.restore_marks(decoded_text) == text,
            )
        )
    return [sum(column) for column in zip(*outcomes, strict=True)]


def print_row(edition: str, script: str, verse_count: int, counts: list[int]) -> None:
    cells = [f"{count:,}" for count in counts[:2]]
    cells += [f"{count / verse_count:.2%}" for count in counts[2:]]
    print(f"| {edition} | {script} | {verse_count:,} | {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the data directory of docs/benchmarks.md")
    parser.add_argument("tokeniser", type=Path, help="a directory with NLLB's tokenizer.json")
    parser.add_argument("--editions", default=EDITIONS)
    options = parser.parse_args()
    paths = {
        name: options.data / "bibles" / f"{name}.tsv.gz" for name in options.editions.split(",")
    }
    seeds = {name: read_books(path, SEED_BOOK) for name, path in paths.items()}
    tests = {name: read_books(path, TEST_BOOK) for name, path in paths.items()}
    with tempfile.TemporaryDirectory() as directory:
        lines = [line for texts in tests.values() for line in texts]
        vocabulary = build_vocabulary(options.tokeniser, lines, Path(directory))
    print(
        "| Edition | Script | Verses | With `<unk>`, stock | With `<unk>` | Decoded as normalised "
        "| Identical, not restored | Identical, restored |\n" + "| --- " * 8 + "|"
    )
    rows = []
    for name, texts in tests.items():
        rows.append(count_outcomes(vocabulary, seeds[name], texts))
        print_row(name, detect_script(texts), len(texts), rows[-1])
    totals = [sum(column) for column in zip(*rows, strict=True)]
    print_row("All", "", sum(map(len, tests.values())), totals)


if __name__ == "__main__":
    main()
