"""`renderings`, in `Corpus.sql` and in the plain DuckDB client."""

import re
import shutil
from collections import Counter
from pathlib import Path

import duckdb
import pytest
from invented import generate_meaning, generate_vocabulary, list_refs, write_tsv

from verseweave import Corpus
from verseweave.align import rendering_index
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import QueryError
from verseweave.progress import PrintedProgress
from verseweave.schemas.relations import Kind

pytestmark = pytest.mark.client_file

MEANINGS = {
    ref: [word for word in generate_meaning(ref) if isinstance(word, int)] for ref in list_refs()
}
COUNTS = Counter(word for meaning in MEANINGS.values() for word in meaning)
SOURCE_WORDS = ["λόγος", "k’ab", "ka", "kaka", *generate_vocabulary("src")[4:]]
VOCABULARIES = {
    "src-one": SOURCE_WORDS,
    "aaa-plain": generate_vocabulary("aaa"),
    "bbb-hyphens": [f"{word}-na" for word in generate_vocabulary("bbb")],
    "ccc-phrases": [f"{word} {word[::-1]}" for word in generate_vocabulary("ccc")],
    "cmn-han": [chr(0x4E00 + index) + chr(0x5E00 + index) for index in range(50)],
}
TARGETS = list(VOCABULARIES)[1:]


def write_edition(name, words):
    separator = "" if name == "cmn-han" else " "
    verses = {
        ref: separator.join(words[word] for word in meaning) + "."
        for ref, meaning in MEANINGS.items()
    }
    return write_tsv(f"{name}.tsv", verses)


@pytest.fixture(scope="module")
def aligned_catalog(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(tmp_path_factory.mktemp("aligned"))
        corpus = Corpus("catalog")
        corpus.ingest([write_edition(name, words) for name, words in VOCABULARIES.items()])
        corpus.align("src-one", "all")
        return corpus.root


@pytest.fixture
def corpus(aligned_catalog):
    return Corpus(shutil.copytree(aligned_catalog, "catalog"))


def fetch_renderings(corpus, source, phrase):
    query = "select edition, rendering, occurrences from renderings(?, ?)"
    return [tuple(row.values()) for row in corpus.sql(query, [source, phrase]).to_pylist()]


def list_index_sizes(corpus):
    entries = Snapshot.open(corpus.root).entries[Kind.RENDERING_INDEX].values()
    return sorted(len(entry.attributes["pairs"]) for entry in entries)


@pytest.mark.parametrize(("phrase", "word"), [("ΛΌΓΟΣ", 0), (" K'ab ", 1), ("ka", 2)])
def test_renderings_are_whole_words_and_phrases(corpus, phrase, word):
    expected = [(target, VOCABULARIES[target][word], COUNTS[word]) for target in TARGETS]
    assert fetch_renderings(corpus, "src-one", phrase) == expected


def test_part_of_a_word_has_no_rendering(corpus):
    assert fetch_renderings(corpus, "src-one", "ab") == []
    assert fetch_renderings(corpus, "src-one", "") == []


def test_phrase_is_rendered_in_both_directions(corpus):
    words = MEANINGS["LUK 1:1"][:3]
    phrase, han_phrase = (
        separator.join(VOCABULARIES[name][word] for word in words)
        for name, separator in (("src-one", " "), ("cmn-han", ""))
    )
    assert ("cmn-han", han_phrase, 1) in fetch_renderings(corpus, "src-one", phrase)
    assert fetch_renderings(corpus, "cmn-han", han_phrase) == [("src-one", phrase, 1)]


def test_client_file_gives_the_same_rows_and_errors(aligned_catalog):
    query = "from renderings('src-one', 'kaka')"
    with duckdb.connect(aligned_catalog / "catalog.duckdb", read_only=True) as client:
        rows = client.sql(query).to_arrow_table().to_pylist()
        with pytest.raises(duckdb.Error, match="Unknown edition 'absent'"):
            client.sql("from renderings('absent', 'kaka')").fetchall()
    assert rows == Corpus(aligned_catalog).sql(query).to_pylist()
    assert rows[0] == {
        "edition": "aaa-plain",
        "language": "aaa",
        "rendering": VOCABULARIES["aaa-plain"][3],
        "occurrences": COUNTS[3],
        "relative_frequency": 1.0,
    }


@pytest.mark.parametrize(
    "query",
    ["select count(*) from {}", "from {} where relative_frequency > 0.2 and language = 'x'"],
)
def test_unknown_or_unaligned_source_is_an_error(filled_catalog, query):
    for source, message in {"absent": "Unknown edition", "tgt-new": "corpus align tgt-new"}.items():
        with pytest.raises(QueryError, match=message):
            Corpus(filled_catalog).sql(query.format(f"renderings('{source}', 'word')"))


def test_index_follows_changed_and_removed_pairs(corpus, monkeypatch):
    expected = fetch_renderings(corpus, "src-one", "ka")
    assert list_index_sizes(corpus) == [4]
    new_words = generate_vocabulary("new")
    corpus.ingest(write_edition("aaa-plain", new_words), replace=True)
    notes = []
    corpus.progress = PrintedProgress(notes.append)
    assert fetch_renderings(corpus, "src-one", "ka") == expected[1:]
    assert "src-one with aaa-plain" in notes[0]
    corpus.remove(stale=True)
    assert list_index_sizes(corpus) == []
    assert fetch_renderings(corpus, "src-one", "ka") == expected[1:]
    monkeypatch.setattr(rendering_index, "MAX_LINKS", 4000)
    Corpus(corpus.root, workers=1).align("src-one", "aaa-plain")
    assert list_index_sizes(corpus) == [1, 1, 2]
    expected[0] = ("aaa-plain", new_words[2], COUNTS[2])
    assert fetch_renderings(corpus, "src-one", "ka") == expected


def test_documented_recipes_return_the_expected_rows(empty_corpus):
    source_words, target_words = generate_vocabulary("eng"), generate_vocabulary("deu")
    name_word = MEANINGS["MRK 1:16"][1]
    phrase, grace, heaven, sky = [word for word in range(5) if word != name_word][:4]
    for word, text in {phrase: "kingdom of God", grace: "grace", name_word: "Simon"}.items():
        source_words[word] = text
    source_words[heaven], source_words[sky] = "heaven", "sky"
    target_words[heaven] = target_words[sky] = "Himmel"
    empty_corpus.ingest(
        [write_edition("eng-web", source_words), write_edition("deu-luther1912", target_words)]
    )
    empty_corpus.align("eng-web", "all", seed="NT")
    page = (Path(__file__).parents[2] / "docs/sql.md").read_text("utf-8")
    queries = re.findall(r"```sql\n(.*?)```", page, re.DOTALL)[1].split(";\n\n")
    renderings, concordance, colexification, tags = map(empty_corpus.sql, queries)
    assert renderings["rendering"].to_pylist() == [target_words[phrase]]
    assert concordance["keyword"].to_pylist() == [target_words[grace]] * COUNTS[grace]
    assert colexification["rendering"].to_pylist() == ["Himmel"]
    assert tags.select(["key", "target_start", "target_word"]).to_pylist() == [
        {"key": 41001016, "target_start": 7, "target_word": target_words[name_word]}
    ]
