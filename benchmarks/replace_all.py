"""Make one replace-all in a drafted Mark, and sync more chapters: is the seed the same, and do the
new drafts have the new word?

The project has the target's Luke. Each replacement starts from the state after the first sync.
"""

import shutil
import tempfile
from collections import Counter
from functools import partial
from pathlib import Path

import regex
from harness import create_parser, print_table, read_books
from team_cycle import EDITION, create_project, read_catalog_verses

from verseweave import Corpus

NEW_WORD = "zorvath"
_WORD = regex.compile(r"(?<![\\\w])\p{L}\w*")


def format_book(verses: dict[str, str]) -> str:
    lines, previous_chapter = [f"\\id {next(iter(verses))[:3]}"], None
    for ref, text in verses.items():
        chapter, verse = ref[4:].split(":")
        lines += [f"\\c {chapter}", "\\p"] * (chapter != previous_chapter)
        lines.append(f"\\v {verse} {text}")
        previous_chapter = chapter
    return "\n".join(lines)


def count_words(corpus: Corpus, book: str) -> Counter[str]:
    return Counter(_WORD.findall(" ".join(read_catalog_verses(corpus, book).values())))


def count_origins(corpus: Corpus) -> Counter[str]:
    query = "select origin from verses where edition = ? and book = 'MRK'"
    return Counter(corpus.sql(query, [EDITION])["origin"].to_pylist())


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--target", default="wol-cc")
    parser.add_argument("--sources", default="eng-web,fra-lsg1910,spa-rv1909")
    parser.add_argument("--passages", default="MRK", help="chapters of Mark")
    parser.add_argument("--later-passages", default="MAT 12", help="chapters of Matthew")
    parser.add_argument(
        "--ranks", type=int, nargs="+", default=[1, 20], help="frequency ranks of the old words"
    )
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        working_directory, saved_directory = Path(directory, "working"), Path(directory, "saved")
        project = create_project(working_directory)
        luke = format_book(read_books(options.data, options.target, ["LUK"]))
        (project / "LUK.SFM").write_text(luke, "utf-8")
        open_corpus = partial(Corpus, working_directory / "catalog", workers=options.workers)
        corpus, sources = open_corpus(), options.sources.split(",")
        corpus.ingest([options.data / "bibles" / f"{name}.tsv.gz" for name in sources])
        corpus.sync(
            project,
            passages=options.passages,
            language=options.target[:3],
            sources=sources,
            fast=True,
        )
        frequent_words, rows = count_words(corpus, "MRK").most_common(), []
        shutil.copytree(working_directory, saved_directory)
        for rank in options.ranks:
            old_word, mark_path = frequent_words[rank - 1][0], project / "MRK.SFM"
            text = regex.sub(rf"(?<![\\\w]){old_word}\b", NEW_WORD, mark_path.read_text("utf-8"))
            mark_path.write_text(text, "utf-8")
            (corpus := open_corpus()).sync(project, passages=options.later_passages)
            origins, words = count_origins(corpus), count_words(corpus, "MAT")
            verse_counts = origins["edited"], origins["post-edited"] + origins["human"]
            rows.append([old_word, rank, *verse_counts, words[NEW_WORD], words[old_word]])
            shutil.rmtree(working_directory)
            shutil.copytree(saved_directory, working_directory)
    header = ["Word", "Rank", "Edited verses", "Verses added to the seed"]
    print_table([*header, "New word in later drafts", "Old word"], rows)


if __name__ == "__main__":
    main()
