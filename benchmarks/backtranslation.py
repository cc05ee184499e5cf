"""Plant the errors of benchmarks/check.py in Acts, and print their back-translations for labelling.

Glosses are learned from Luke. Each sample has the English verse, and the literal rendering with
the planted error's effect marked as {correct verse => changed verse}.
"""

import argparse
import difflib
import tempfile
from pathlib import Path

from check import ENGLISH_EDITION, NEGATORS, ErrorPlanter

from verseweave import Corpus
from verseweave.catalog.snapshot import Snapshot

TEST_EDITIONS = ("cjp-cc", "ppk-cc", "que-cc")


def read_passages(snapshot, edition, passages):
    verses = snapshot.read_verses(edition)
    return verses.filter_rows(verses.mask_passages(snapshot.parse_passages(edition, passages)))


def render_verses(team_texts, english_texts, refs):
    """Return the literal rendering of each of `refs`. The other arguments map a ref to its text."""
    with tempfile.TemporaryDirectory() as directory:
        paths = [Path(directory, f"{name}.tsv") for name in ("und-team", ENGLISH_EDITION)]
        for path, texts in zip(paths, (team_texts, english_texts), strict=True):
            path.write_text("".join(f"{ref}\t{text}\n" for ref, text in texts.items()), "utf-8")
        corpus = Corpus(Path(directory, "catalog"), workers=1)
        corpus.ingest(paths, versification="eng")
        verses = corpus.backtranslate("und-team", ENGLISH_EDITION, passages="; ".join(refs))
        return {verse.ref: verse.literal for verse in verses}


def format_difference(old_text, new_text):
    old_words, new_words = old_text.split(), new_text.split()
    opcodes = difflib.SequenceMatcher(None, old_words, new_words, autojunk=False).get_opcodes()
    return " ".join(
        " ".join(old_words[old_start:old_end])
        if tag == "equal"
        else f"{{{' '.join(old_words[old_start:old_end])} => {' '.join(new_words[start:end])}}}"
        for tag, old_start, old_end, start, end in opcodes
    )


def print_samples(snapshot, edition, error_count, random_seed):
    verses = read_passages(snapshot, edition, "ACT")
    planter = ErrorPlanter(snapshot, edition, verses)
    changed_texts, kinds_by_row = planter.plant_errors(error_count, random_seed)
    seed_texts, english_texts = (
        dict(zip(seed.refs, seed.texts, strict=True))
        for seed in (read_passages(snapshot, name, "LUK") for name in (edition, ENGLISH_EDITION))
    )
    refs = [verses.refs[row] for row in kinds_by_row]
    correct_renderings, changed_renderings = (
        render_verses(seed_texts | dict(zip(verses.refs, texts, strict=True)), english_texts, refs)
        for texts in (verses.texts, changed_texts)
    )
    for row, kind in kinds_by_row.items():
        ref = verses.refs[row]
        difference = format_difference(correct_renderings[ref], changed_renderings[ref])
        print(f"{edition} {ref} {kind}\n  {planter.english_texts[row]}\n  {difference}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalog", type=Path, help="a catalog of the data directory's Bibles")
    parser.add_argument("--editions", nargs="+", choices=NEGATORS, default=TEST_EDITIONS)
    parser.add_argument("--errors", type=int, default=40, help="errors in each edition")
    parser.add_argument("--random-seed", type=int, default=1)
    arguments = parser.parse_args()
    snapshot = Snapshot.open(arguments.catalog)
    for edition in arguments.editions:
        print_samples(snapshot, edition, arguments.errors, arguments.random_seed)


if __name__ == "__main__":
    main()
