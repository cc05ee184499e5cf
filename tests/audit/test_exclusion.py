import json
from pathlib import Path

from invented import generate_edition, write_tsv

SOURCES = ["aaa-close", "bbb-fair", "ccc-loose"]
RUN_OPTIONS = {"seed": "LUK", "sources": SOURCES}


def ingest_shifted_verses(corpus, name, chapter):
    """Move the text of verses 6 to 16 one earlier, which misplaces verses 5 to 16."""
    verses, refs = generate_edition(name[:3]), [f"{chapter}:{verse}" for verse in range(5, 17)]
    shifted_verses = dict(zip(refs, map(verses.get, refs[1:] + refs[:1]), strict=True))
    corpus.ingest(write_tsv(f"{name}.tsv", verses | shifted_verses), versification="english")
    return refs


def test_shard_excludes_misaligned_verses_like_sql_macro(corpus, run_command):
    shifted_labels = [f"tgt-new {ref}" for ref in ingest_shifted_verses(corpus, "tgt-new", "LUK 3")]
    shifted_labels += [
        f"aaa-close {ref}" for ref in ingest_shifted_verses(corpus, "aaa-close", "LUK 5")
    ]
    command = ["export", "--config", "complete", "--target", "tgt-new", "--seed", "LUK"]
    note = run_command(*command, "--sources", ",".join(SOURCES)).stderr
    manifest = json.loads(Path("shards/manifest.json").read_text())
    assert (
        set(manifest["left_out"]) >= set(shifted_labels)
        and len(manifest["left_out"]) <= len(shifted_labels) + 4
    )
    assert f"Left out {manifest['misaligned']} misaligned" in note
    lines = [line.split("\t") for line in Path("shards/train.refs").read_text().splitlines()]
    assert not {f"{name} {ref}" for ref, *names in lines for name in names} & set(shifted_labels)
    table = corpus.sql(
        "select ref, source, target from complete_shard('tgt-new', ?, seed := ['LUK'], "
        "left_out := (select left_out from 'shards/manifest.json')) where split = 'train'",
        [SOURCES],
    )
    assert [list(row.values()) for row in table.to_pylist()] == lines
    assert (
        corpus.export("complete", target="tgt-new", **RUN_OPTIONS, keep_misaligned=True).train
        == 1824
    )


def test_misaligned_source_verse_is_used_only_as_fallback(corpus):
    refs = ingest_shifted_verses(corpus, "aaa-close", "MRK 2")
    for name in SOURCES[1:]:
        verses = generate_edition(name[:3])
        del verses["MRK 2:9"]
        corpus.ingest(write_tsv(f"{name}.tsv", verses), versification="english", replace=True)
    draft = corpus.draft("tgt-new", **RUN_OPTIONS, passages="MRK 2")
    texts = {hypothesis.ref: hypothesis.text for hypothesis in draft.hypotheses}
    assert texts.pop("MRK 2:9") == generate_edition("tgt")["MRK 2:10"]
    assert all(text == generate_edition("tgt")[ref] for ref, text in texts.items())
    assert corpus.runs()[0].settings["misaligned"] in range(len(refs), len(refs) + 3)


def test_non_contiguous_seed_has_no_false_gaps(corpus):
    verses = generate_edition("tgt")
    verses["LUK 2:4"] = " ".join(verses[f"LUK 2:{verse}"] for verse in (4, 5, 6))
    corpus.ingest(write_tsv("tgt-new.tsv", verses), versification="english")
    corpus.export(target="tgt-new", seed="LUK 1,LUK 2:1-4,LUK 2:7-20,LUK 3", sources=SOURCES)
    assert json.loads(Path("shards/manifest.json").read_text())["left_out"] == []
