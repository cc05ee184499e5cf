"""Importing an external system's output as a run."""

import json
from pathlib import Path

import pytest
from invented import generate_edition

from verseweave.errors import InputError

MARK_VERSES = {ref: text for ref, text in generate_edition("tgt").items() if ref.startswith("MRK")}
SOURCES = ["aaa-close", "bbb-fair"]


def import_hypothesis_texts(corpus, path, **options):
    draft = corpus.import_hypotheses(path, target="tgt-new", seed="LUK", run="theirs", **options)
    return {hypothesis.ref: hypothesis.text for hypothesis in draft.hypotheses}


def export_test_references(corpus, **options):
    corpus.export(target="tgt-new", seed="LUK", test="MRK", sources=SOURCES, **options)
    return Path("shards/test.tgt").read_text("utf-8").splitlines()


def write_text_lines(path, lines):
    Path(path).write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return path


def test_import_stores_table_as_scorable_run(corpus, run_command):
    write_text_lines(
        "theirs.csv", ["ref,text", *(f"{ref},{text}" for ref, text in MARK_VERSES.items())]
    )
    run_command(
        "hypotheses", "import", "theirs.csv", "--target", "tgt-new", "--seed", "LUK", "--run", "x"
    )
    score = corpus.score("x")[0]
    assert (round(score.score), score.verses) == (100, len(MARK_VERSES))


def test_import_detokenises_shard_output(corpus):
    assert (
        import_hypothesis_texts(
            corpus,
            write_text_lines("shards/test.hyp", export_test_references(corpus, tokenise=True)),
        )
        == MARK_VERSES
    )
    stored_sources = corpus.sql("select distinct source from hypotheses order by all")["source"]
    assert stored_sources.to_pylist() == [*SOURCES, "combined"]


def test_import_restores_name_placeholders(corpus):
    lines = ["See __NE0.", *export_test_references(corpus)[1:]]
    with pytest.raises(InputError, match=r"no \.names file"):
        import_hypothesis_texts(corpus, write_text_lines("out.txt", lines), refs="shards/test.refs")
    write_text_lines("shards/test.names", [json.dumps({"__NE0": {"target": "Abim"}})] * len(lines))
    import_hypothesis_texts(corpus, "out.txt", refs="shards/test.refs")
    source_texts = corpus.sql("select text from hypotheses where source = 'aaa-close' order by key")
    assert source_texts["text"][0].as_py() == "See Abim."


def test_import_skips_verse_with_only_empty_hypotheses(corpus):
    lines = [
        "" if line == MARK_VERSES["MRK 1:2"] else line for line in export_test_references(corpus)
    ]
    draft = corpus.import_hypotheses(
        write_text_lines("shards/test.hyp", lines), target="tgt-new", seed="LUK"
    )
    assert draft.skipped == {"MRK 1:2": "the system's translation is empty"}


def test_import_rejects_line_count_mismatch(corpus):
    with pytest.raises(InputError, match=r"has 79 lines, but .* has 80"):
        import_hypothesis_texts(
            corpus, write_text_lines("shards/test.hyp", export_test_references(corpus)[1:])
        )


def test_import_rejects_plain_lines_without_refs(corpus):
    with pytest.raises(InputError, match="--refs"):
        import_hypothesis_texts(corpus, write_text_lines("out.txt", MARK_VERSES.values()))


def test_import_rejects_held_out_verses_outside_seed(corpus):
    path = write_text_lines("theirs.tsv", [f"{ref}\t{text}" for ref, text in MARK_VERSES.items()])
    with pytest.raises(InputError, match="must lie in the seed"):
        import_hypothesis_texts(corpus, path, held_out=path)
