"""Make `tests/catalog/stored/format-N`: invented text, with every relation filled.

Run it once for each new format, with the code that writes that format. `format-N.json.gz` gets
the rows, the history and the generated texts that later releases must reproduce.
"""

import csv
import gzip
import json
import os
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from verseweave import Corpus
from verseweave.catalog.authors import use_author
from verseweave.catalog.manifest import FORMAT
from verseweave.schemas.relations import FILE_RELATIONS

TESTS_DIRECTORY = Path(__file__).resolve().parents[1] / "tests"
sys.path.append(str(TESTS_DIRECTORY))
from invented import generate_edition, write_tsv  # noqa: E402
from stored import CONFLICT_REF, NEURAL_RUNS, generate_texts, read_history, read_rows  # noqa: E402

RELATIONS = ("editions", "languages", "runs", "lexicon", "names", *FILE_RELATIONS)
BOOKS = {"MRK": 1, "LUK": 4}
DRAFT_OPTIONS = {"seed": "LUK", "passages": "MRK"}
UNTRANSLATED_REFS = [f"MRK 1:{verse}" for verse in range(11, 16)]
TARGET_VERSES = {
    ref: text
    for ref, text in generate_edition("tgt", BOOKS).items()
    if ref not in UNTRANSLATED_REFS
}
TERM_RENDERINGS = """<TermRenderingsList><TermRendering Id="ἐκκλησία">
<Renderings>kaku*</Renderings></TermRendering></TermRenderingsList>"""
# Greedy decoding in fp32 gives the same text on every CPU, which int8 and beam search may not.
COMMON_SETTINGS = {"steps": 400, "valid_lines": 2, "beam": 1, "learning_rate": 0.02}
TRANSFORMER_SETTINGS = {"layers": 1, "heads": 2, "precision": "fp32"}
ENGINE_SETTINGS = {
    "charword": {"hidden_size": 8, "character_size": 4, "validations": 1},
    # The checkpoint has two positional encoding tables, of 20 kB each per unit of hidden_size.
    "opennmt": TRANSFORMER_SETTINGS
    | {"hidden_size": 6, "transformer_ff": 16, "vocabulary_size": 200, "validations": 1}
    | {"decoder": "opennmt"},
    "huggingface": TRANSFORMER_SETTINGS
    | {"width": 12, "feed_forward": 16, "vocabulary": 400, "valid_every": 400},
}
TRAINING_INPUTS = ("*.src", "*.tgt", "text.txt", "answers.txt")
EXCLUDED_FILES = ("catalog.duckdb", "staging", "*.log", "lock", *TRAINING_INPUTS)


def add_editions(corpus: Corpus) -> None:
    write_tsv("bibles/tgt-new.tsv", TARGET_VERSES)
    for name in ("aaa-one", "bbb-two", "ccc-three"):
        verses = generate_edition(name[:3], BOOKS) | (
            {"LUK 1:2": "Ka \ufffd ke."} if name[0] == "c" else {}
        )
        write_tsv(f"bibles/{name}.tsv", verses)
    Path("bibles/ddd-marked.usfm").write_text("\\id MRK\n\\c 1\n\\s1 Ha\n\\p\n\\v 1 Ka\n\\q1 ke.\n")
    corpus.ingest(sorted(Path("bibles").iterdir()))
    Path("families.csv").write_text("language,family,genus\ntgt,Invented,One\naaa,Invented,One\n")
    corpus.import_languages("families.csv")
    corpus.accept("tgt-new", "MRK 1:20", "Ka ke ki.")


def add_derived_data(corpus: Corpus) -> None:
    corpus.audit()
    corpus.accept("tgt-new", "MRK 1:18", "Ka TODO.")
    corpus.check("tgt-new")
    corpus.align("aaa-one", "tgt-new")
    corpus.build_lexicon()
    corpus.set_name("Abim", "tgt-new", "Abimu")
    Path("TermRenderings.xml").write_text(TERM_RENDERINGS, "utf-8")
    corpus.import_lexicon("TermRenderings.xml", edition="tgt-new")
    Path("words.csv").write_text("word,aaa\nka,ki\n")
    corpus.import_dictionary("words.csv", language="tgt")
    corpus.augment_dictionary("words", name="entries")


def add_runs(corpus: Corpus) -> None:
    corpus.draft("tgt-new", **DRAFT_OPTIONS, top=2, fast=True, run="first")
    corpus.score("first")
    for engine in NEURAL_RUNS:
        corpus.train(
            "tgt-new",
            seed="LUK",
            passages="MRK 1:1-4",
            sources="aaa-one,bbb-two",
            engine=engine,
            preset="tiny",
            recipe="plain",
            settings=COMMON_SETTINGS | ENGINE_SETTINGS[engine],
            run=engine,
        )
    corpus.export_ratings("first", "blank.csv", sample=2)
    with Path("blank.csv").open(encoding="utf-8-sig") as ratings_file:
        header, *rows = csv.reader(ratings_file)
    lines = [",".join(header), *(f"{row[0]},,,,yes,no,yes," for row in rows)]
    Path("rated.csv").write_text("\n".join(lines))
    corpus.import_ratings("rated.csv")
    corpus.write("first", "out")


def add_edits(corpus: Corpus) -> None:
    """Accept a verse twice, ingest a conflicting file, and ingest the drafts with one edited."""
    for author, text in {"first-reviewer": "Ka ki.", "second-reviewer": "Ka ki ko."}.items():
        with use_author(author):
            corpus.accept("tgt-new", CONFLICT_REF, text)
    corpus.ingest(write_tsv("bibles/tgt-new.tsv", TARGET_VERSES | {CONFLICT_REF: "Ke ko ku."}))
    [book_path] = Path("out").glob("*MRK*")
    book_path.write_text(book_path.read_text("utf-8").replace("\\v 11 ", "\\v 11 Ku "), "utf-8")
    corpus.ingest(book_path, edition="tgt-new")
    # An ingest merges the overlay file of accepted verses, so this one comes last.
    corpus.accept("tgt-new", "MRK 1:19", "Ki ke ka.")


def collect_expected_values(corpus: Corpus) -> dict[str, Any]:
    relations = {}
    for relation in RELATIONS:
        columns = corpus.sql(f"from {relation}").column_names
        relations[relation] = {"columns": columns, "rows": read_rows(corpus, relation, columns)}
    texts = {
        run: generate_texts(Corpus(shutil.copytree(corpus.root, f"copy-{run}")), run)
        for run in ("first", *NEURAL_RUNS)
    }
    return {"history": read_history(corpus), "texts": texts, "relations": relations}


def main() -> None:
    output_directory = TESTS_DIRECTORY / "catalog" / "stored" / f"format-{FORMAT}"
    if output_directory.exists():
        sys.exit(f"{output_directory} exists. A released format's catalog is never made again.")
    os.environ["CORPUS_AUTHOR"] = "example"
    with tempfile.TemporaryDirectory() as temporary_directory:
        os.chdir(temporary_directory)
        corpus = Corpus("catalog", workers=1)
        add_editions(corpus)
        add_derived_data(corpus)
        add_runs(corpus)
        corpus.gc(keep=3)
        add_edits(corpus)
        expected = json.dumps(collect_expected_values(corpus)).encode()
        ignore = shutil.ignore_patterns(*EXCLUDED_FILES)
        shutil.copytree(corpus.root, output_directory, ignore=ignore)
        output_directory.with_suffix(".json.gz").write_bytes(gzip.compress(expected, mtime=0))


if __name__ == "__main__":
    main()
