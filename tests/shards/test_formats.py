"""`corpus export --format`: JSON Lines, Parquet and the dataset card."""

import json
from pathlib import Path

import markdown
import pyarrow.parquet as pq
import pytest
from invented import generate_edition, write_tsv
from lxml import html

from verseweave import Corpus
from verseweave.errors import InputError

EXPORT_OPTIONS = {"target": "tgt-x", "sources": "aaa-x,bbb-x", "keep_misaligned": True}
SPLITS = ("train", "valid", "test")
LICENCE = 'A | B\n---\n# <img src=x> [link](x) *bold* `code` &amp; \\| "quoted"'


@pytest.fixture(scope="module")
def shared_corpus(tmp_path_factory):
    directory = tmp_path_factory.mktemp("formats")
    corpus = Corpus(directory / "catalog.corpus", workers=2)
    for name, licence in {"tgt": "CC BY-SA 4.0", "aaa": LICENCE, "bbb": None}.items():
        verses = generate_edition(name, {"MRK": 1, "LUK": 2})
        verses["LUK 1:1"] = f'{name} "said", \\n \\ \x01 恩典 😀'
        corpus.ingest(write_tsv(directory / f"{name}-x.tsv", verses), licence=licence)
    for language in ("tgt", "aaa"):
        segments = {"id": "text"} | {f"00{number}": f"{language} {number}" for number in range(4)}
        path = write_tsv(directory / f"{language}-ui.tsv", segments)
        corpus.ingest(path, collection="ui", language=language, licence="MIT")
    return corpus


@pytest.fixture
def load_dataset(tmp_path, monkeypatch):
    import datasets

    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    return lambda directory: datasets.load_dataset(directory, cache_dir=str(tmp_path / "cache"))


def read_text_rows(split):
    refs, source_lines, target_lines = (
        Path(f"text/{split}.{suffix}").read_text("utf-8").split("\n")[:-1]
        for suffix in ("refs", "src", "tgt")
    )
    for line, source_line, target_line in zip(refs, source_lines, target_lines, strict=True):
        ref, source, target = line.split("\t")
        yield {
            "ref": ref,
            "source_edition": source,
            "target_edition": target,
            "source_language": source[:3],
            "target_language": target[:3],
            "source_text": source_line.removeprefix(f"<2{target[:3]}> "),
            "target_text": target_line,
            "tagged_source_text": source_line,
        }


def list_file_names():
    return {path.name for path in Path("shards").iterdir()}


@pytest.mark.parametrize(
    ("format", "options"), [("jsonl", {}), ("parquet", {"mix": "ui*2", "max_words": 8})]
)
@pytest.mark.slow
def test_datasets_loads_the_pairs_of_the_text_format(shared_corpus, load_dataset, format, options):
    options = EXPORT_OPTIONS | {"test": "MRK", "tags": "2xx"} | options
    shared_corpus.export("complete", **options, out="text")
    result = shared_corpus.export("complete", **options, format=format)
    dataset = load_dataset("shards")
    assert dataset.num_rows == {"train": result.train, "validation": result.valid, "test": 120}
    for split, rows in zip(SPLITS, dataset.values(), strict=True):
        assert rows.to_list() == list(read_text_rows(split))
    assert 'tgt "said", \\n \\ \x01 恩典 😀' in dataset["train"]["target_text"]


@pytest.mark.slow
def test_datasets_loads_a_shard_with_empty_splits(shared_corpus, load_dataset):
    shared_corpus.export(target="tgt-ui", sources="aaa-ui", valid=0, format="jsonl")
    dataset = load_dataset("shards")
    assert dataset.num_rows == {"train": 4}
    assert sorted(dataset["train"]["ref"]) == ["000", "001", "002", "003"]


def test_names_column_restores_placeholders(corpus):
    options = {"target": "tgt-new", "sources": "aaa-close", "seed": "LUK 1-4", "names": True}
    corpus.export(**options, format="parquet", keep_misaligned=True)
    verses, restored_count = generate_edition("tgt"), 0
    for row in pq.read_table("shards/train.parquet").to_pylist():
        text = row["target_text"]
        for placeholder, forms in json.loads(row["names"]).items():
            text, restored_count = text.replace(placeholder, forms["target"]), restored_count + 1
        assert text == verses[row["ref"]]
    assert restored_count > 0


def test_card_renders_each_licence_as_text(shared_corpus):
    shared_corpus.export(**EXPORT_OPTIONS, mix="ui", format="jsonl")
    _, _, body = Path("shards/README.md").read_text("utf-8").split("---\n")
    table = html.fromstring(markdown.markdown(body, extensions=["tables"])).find(".//tbody")
    assert {row[0].text: row[2].text for row in table} == {
        "tgt-x": "CC BY-SA 4.0",
        "aaa-x": " ".join(LICENCE.split()),
        "bbb-x": "Not stated",
        "aaa-ui": "MIT",
        "tgt-ui": "MIT",
    }


def test_export_replaces_only_the_earlier_shard(shared_corpus):
    card_path = write_tsv("shards/README.md", {"A person's": "notes"})
    shared_corpus.export(**EXPORT_OPTIONS)
    with pytest.raises(InputError, match=r"README\.md exists"):
        shared_corpus.export(**EXPORT_OPTIONS, format="parquet")
    assert card_path.read_text() == "A person's\tnotes\n"
    assert "train.src" in list_file_names()

    write_tsv("shards/train.jsonl", {"A person's": "data"})
    shared_corpus.export(**EXPORT_OPTIONS, format="parquet", force=True)
    parquet_names = {f"{split}.parquet" for split in SPLITS}
    assert list_file_names() == {*parquet_names, "README.md", "manifest.json", "train.jsonl"}

    card = card_path.read_bytes()
    card_path.write_bytes(card + b"An addition")
    with pytest.raises(InputError, match=r"README\.md exists"):
        shared_corpus.export(**EXPORT_OPTIONS)
    card_path.write_bytes(card)
    shared_corpus.export(**EXPORT_OPTIONS)
    assert not list_file_names() & {*parquet_names, "README.md"}


def test_unknown_format_is_rejected(shared_corpus):
    with pytest.raises(InputError, match="jsonl, parquet, text"):
        shared_corpus.export(**EXPORT_OPTIONS, format="csv")
