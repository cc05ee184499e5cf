"""The shard macros take the command line's passages, in `corpus sql` and in the plain client."""

import random
from pathlib import Path

import duckdb
import pytest
from invented import generate_edition, write_tsv

from verseweave import Corpus
from verseweave.catalog.query import run_sandboxed_query
from verseweave.catalog.shard_passages import resolve_macro_passages
from verseweave.errors import InputError, QueryError

pytestmark = pytest.mark.client_file

BOOKS = {"GEN": 1, "MRK": 3, "LUK": 3, "1JN": 2, "JUD": 1}
EDITIONS = ["tgt-x", "aaa-x", "bbb-x"]
SOURCES = EDITIONS[1:]
SHARD_QUERY = "select split, ref, source, target from star_shard({})"
EDITION_ARGUMENTS = "'tgt-x', ['aaa-x', 'bbb-x']"
SPLITS = ("train", "valid", "test")


def bridge_verses(verses, chapter, verse_number):
    first_ref, second_ref = f"{chapter}:{verse_number}", f"{chapter}:{verse_number + 1}"
    verses[f"{first_ref}-{verse_number + 1}"] = f"{verses.pop(first_ref)} {verses.pop(second_ref)}"


@pytest.fixture(scope="module")
def catalog(tmp_path_factory):
    directory = tmp_path_factory.mktemp("macros")
    texts = {name: generate_edition(name[:3], BOOKS) for name in EDITIONS}
    bridge_verses(texts["tgt-x"], "MRK 1", 4)
    bridge_verses(texts["aaa-x"], "LUK 2", 9)
    corpus = Corpus(directory / "catalog.corpus", workers=1)
    corpus.ingest([write_tsv(directory / f"{name}.tsv", texts[name]) for name in EDITIONS])
    for language, word in {"fra": "un", "deu": "eins"}.items():
        segment_ids = [*(f"s{number}" for number in range(1, 9)), "Intro, part 2"]
        segments = {"id": "text"} | {ref: f"{word} {ref}" for ref in segment_ids}
        path = write_tsv(directory / f"{language}-ui.tsv", segments)
        corpus.ingest(path, collection="ui", language=language)
    return corpus


@pytest.fixture(scope="module")
def client(catalog):
    with duckdb.connect(catalog.root / "catalog.duckdb", read_only=True) as database:
        yield database


def query_corpus(corpus, query):
    return [tuple(row.values()) for row in corpus.sql(query).to_pylist()]


def export_rows(corpus, target="tgt-x", sources=SOURCES, **options):
    corpus.export(target=target, sources=sources, keep_misaligned=True, **options)
    return [
        (split, *line.split("\t"))
        for split in SPLITS
        for line in Path(f"shards/{split}.refs").read_text("utf-8").splitlines()
    ]


@pytest.mark.parametrize(
    ("seed", "test"),
    [
        (["LUK", "MRK"], ["MRK 1-2"]),
        (["NT"], ["Luke 2:10-3:4", "Jude 3"]),
        (["MAT-JHN"], ["rest"]),
        (["rest"], ["MRK 1:5"]),
    ],
)
def test_macro_matches_export_in_corpus_sql_and_plain_client(catalog, client, seed, test):
    expected = export_rows(catalog, seed=",".join(seed), test=",".join(test))
    assert {row[0] for row in expected} == set(SPLITS)
    query = SHARD_QUERY.format(f"{EDITION_ARGUMENTS}, seed := {seed}, test := {test}")
    assert query_corpus(catalog, query) == expected
    assert client.sql(query).fetchall() == expected


@pytest.mark.parametrize(
    ("seed", "test"),
    [("random:60", "MRK 1:1-8,12"), ("all", "random:10"), ("Gen,Lk", "@test.txt")],
)
def test_plain_client_rejects_passages_that_require_python(catalog, client, seed, test):
    Path("test.txt").write_text("MRK 2\n")
    query = SHARD_QUERY.format(
        f"{EDITION_ARGUMENTS}, seed := '{seed}', test := '{test}', random_seed := 3"
    )
    assert query_corpus(catalog, query) == export_rows(catalog, seed=seed, test=test, random_seed=3)
    with pytest.raises(duckdb.Error, match="`corpus sql` takes every passage"):
        client.sql(query).fetchall()


def test_macro_selects_segments_by_id(catalog, client):
    expected = export_rows(catalog, "fra-ui", "deu-ui", test='s1-2,"Intro, part 2"')
    assert sum(row[0] == "test" for row in expected) == 3
    query = SHARD_QUERY.format("'fra-ui', ['deu-ui'], test := {}")
    assert query_corpus(catalog, query.format(["s1-2", "Intro, part 2"])) == expected
    assert client.sql(query.format(["s1", "s2", "Intro, part 2"])).fetchall() == expected


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("'tgt-x', ['aaa-x', 'bbb-y']", "Unknown edition 'bbb-y'"),
        ("'tgt-y', ['aaa-x']", "Unknown edition 'tgt-y'"),
        ("'nobody', ['nobody-else']", "Unknown edition 'nobody"),
        ("'tgt-x', ['tgt-x']", "listed twice"),
        ("'tgt-x', []", "sources is empty"),
        ("'tgt-x', ['fra-ui']", "different collections"),
        (f"{EDITION_ARGUMENTS}, test := ['MRK 1', 'Marc 2']", "Cannot read the passage 'Marc 2'"),
        (f"{EDITION_ARGUMENTS}, test := ['MRK 1', 'MRK 61']", "has a verse in 'MRK 61'"),
        (f"{EDITION_ARGUMENTS}, seed := ['LUK', 'XYZ']", "Cannot read the passage 'XYZ'"),
        (f"{EDITION_ARGUMENTS}, seed := ['LUK'], test := ['LUK']", "seed"),
        (f"{EDITION_ARGUMENTS}, seed := []", "seed"),
        (f"{EDITION_ARGUMENTS}, left_out := ['tgt-x Mark 1:1']", "left_out has 'tgt-x Mark 1:1'"),
        ("'fra-ui', ['deu-ui'], test := ['s1', 'intro']", "'intro'"),
    ],
)
def test_macro_rejects_unknown_edition_or_passage(catalog, client, arguments, message):
    query = f"select count(*) from star_shard({arguments}) where split = 'train'"
    with pytest.raises(QueryError, match=message):
        catalog.sql(query)
    with pytest.raises(duckdb.Error, match=message):
        client.sql(query).fetchall()


def test_sandboxed_query_resolves_passages_and_rejects_file_access(catalog):
    Path("test.txt").write_text("MRK 2\n")
    query = (
        f"select count(*) from star_shard({EDITION_ARGUMENTS}, test := $test) where split = 'test'"
    )
    snapshot = catalog._open_snapshot()
    assert run_sandboxed_query(snapshot, query, {"test": "MRK 2-3"}, 1, 60)[1] == [("80",)]
    with pytest.raises(QueryError, match="no other file"):
        run_sandboxed_query(snapshot, query, {"test": "LUK, @test.txt"}, 1, 60)


def generate_passage(rng):
    book = rng.choice(["MRK", "mark", "Luke", "1JN", "1 John", "JUD", "Jude", "Gen"])
    chapter, last_chapter = rng.randint(1, 2), rng.randint(1, 3)
    verse, last_verse = rng.randint(1, 10), rng.randint(4, 22)
    return rng.choice(
        [
            rng.choice(["NT", "ot", "all", "rest", "MAT-JHN", "Luke-Jude", "LUK-MRK"]),
            book,
            f"{book} {chapter}",
            f"{book} {chapter}-{last_chapter}",
            f"{book} {chapter}:{verse}",
            f"{book} {chapter}:{verse}-{last_verse}",
            f"{book} {chapter}:{verse} - {last_chapter}:{last_verse}",
            f"{book} {chapter}-{last_chapter}:{last_verse}",
        ]
    )


def test_plain_client_matches_python_on_generated_passages(catalog, client):
    rng, snapshot, accepted_count = random.Random(0), catalog._open_snapshot(), 0
    query = "select list_sort(seed_refs), list_sort(test_refs) from shard_refs(?, ?, ?, 0)"
    for _ in range(40):
        seed, test = ([generate_passage(rng) for _ in range(rng.randint(1, 2))] for _ in range(2))
        try:
            refs = resolve_macro_passages(snapshot, EDITIONS, seed, test, 0, allow_files=False)
        except InputError:
            with pytest.raises(duckdb.InvalidInputException):
                client.execute(query, [EDITIONS, seed, test]).fetchall()
        else:
            actual = client.execute(query, [EDITIONS, seed, test]).fetchone()
            assert actual == tuple(map(sorted, refs)), (seed, test)
            accepted_count += 1
    assert accepted_count >= 15
