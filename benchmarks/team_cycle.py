"""Sync a project while a simulated team replaces one drafted chapter a round by the reference.

The project has the edition's Luke. Its own catalog is built without the edition, which would
otherwise be a source.
"""

import re
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import create_parser, print_table, read_books, time_call
from machine.corpora import UsfmFileTextCorpus
from sacrebleu.metrics import CHRF

from verseweave import Corpus
from verseweave.schemas.records import Synced
from verseweave.text.normalise import normalise_text

EDITION = "team"
_CHAPTER_START = re.compile(r"(?=\\c \d)")
_SETTINGS = """<ScriptureText><Name>TEAM</Name><Guid>1</Guid><Versification>4</Versification>
<Encoding>65001</Encoding><Naming PrePart="" PostPart=".SFM" BookNameForm="MAT"/></ScriptureText>"""


def create_project(parent_directory: Path) -> Path:
    (project := parent_directory / EDITION).mkdir(parents=True)
    (project / "Settings.xml").write_text(_SETTINGS)
    return project


def split_chapters(path: Path) -> list[str]:
    """Return the book's header, and then the USFM of each chapter."""
    return _CHAPTER_START.split(path.read_bytes().decode())


def read_peer_verses(project: Path, book: str) -> dict[str, str]:
    rows = UsfmFileTextCorpus(project).get_rows([book])
    return {str(row.ref): normalise_text(row.text) for row in rows if row.text}


def read_catalog_verses(corpus: Corpus, book: str) -> dict[str, str]:
    query = "select native_ref, text from verses where edition = ? and book = ?"
    return dict(zip(*corpus.sql(query, [EDITION, book]).to_pydict().values(), strict=True))


def read_files(project: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in project.rglob("*") if path.is_file()}


def main() -> None:
    parser = create_parser(__doc__)
    parser.add_argument("--target", default="hin-irv", help="an edition of DATA/native/usfm")
    parser.add_argument("--book", default="MRK")
    parser.add_argument("--chapters", type=int, default=16, help="how many chapters to draft")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--sources", help="default: the best-ranked")
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--redraft-all", action="store_true")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    book, usfm_directory = options.book, options.data / "native" / "usfm" / options.target
    source_names = options.sources.split(",") if options.sources else ["*"]
    source_paths = [
        path
        for name in source_names
        for path in (options.data / "bibles").glob(f"{name}.tsv.gz")
        if path.name != f"{options.target}.tsv.gz"
    ]
    reference_chapters = split_chapters(next(usfm_directory.glob(f"*{book}*")))
    with tempfile.TemporaryDirectory() as directory:
        project = create_project(Path(directory))
        luke_path = Path(shutil.copyfile(next(usfm_directory.glob("*LUK*")), project / "LUK.SFM"))
        luke_content, book_path = luke_path.read_bytes(), project / f"{book}.SFM"
        corpus = Corpus(Path(directory, "catalog"), workers=options.workers)
        corpus.ingest(source_paths)
        sync_project = partial(
            corpus.sync,
            project,
            passages=f"{book} 1-{options.chapters}",
            language=options.target[:3],
            sources=options.sources,
            fast=options.fast,
            redraft_all=options.redraft_all,
        )
        references = {
            ref: text
            for ref, text in read_books(options.data, options.target, [book]).items()
            if options.rounds < int(ref[4:].partition(":")[0]) <= options.chapters
        }
        results: list[Synced] = []
        rows = []
        for round_number in range(options.rounds + 1):
            team_chapters = slice(1, round_number + 1)
            if round_number:
                chapters = split_chapters(book_path)
                chapters[round_number] = reference_chapters[round_number]
                book_path.write_bytes("".join(chapters).encode())
            cost = time_call(lambda: results.append(sync_project()))
            files, verses = read_files(project), read_catalog_verses(corpus, book)
            drafts = [verses.get(ref, "") for ref in references]
            chrf3 = CHRF(beta=3).corpus_score(drafts, [list(references.values())]).score
            is_kept = split_chapters(book_path)[team_chapters] == reference_chapters[team_chapters]
            peer_verses = read_peer_verses(project, book)
            rows.append(
                [
                    round_number,
                    f"{cost.cpu:.1f}",
                    results[-1].added + results[-1].refreshed,
                    f"{chrf3:.1f}",
                    is_kept and luke_path.read_bytes() == luke_content,
                    not sync_project().drafted and read_files(project) == files,
                    len({ref for ref, _ in verses.items() ^ peer_verses.items()}),
                ]
            )
            print(*rows[-1], file=sys.stderr, flush=True)
    header = ["Round", "CPU seconds", "Drafts written", "chrF3 of the last chapters"]
    header += [
        "Human bytes kept",
        "Repeat changes nothing",
        "Verses that sil-machine reads otherwise",
    ]
    print_table(header, rows)


if __name__ == "__main__":
    main()
