import json
import re
from pathlib import Path

import pytest
from invented import NAMES, generate_edition, write_tsv

from verseweave.catalog.seeds import read_seed
from verseweave.catalog.snapshot import Snapshot
from verseweave.names.masking import restore_names
from verseweave.names.run import build_run_lexicon
from verseweave.names.tagger import NameTagger
from verseweave.text.tokenise import detokenise

EXPORT_OPTIONS = {"target": "tgt-new", "seed": "LUK", "test": "MRK", "tags": "none"}
SOURCES = ["aaa-close", "bbb-fair", "ccc-loose"]


def read_shard_lines(split):
    file_lines = (
        Path(f"shards/{split}.{extension}").read_text("utf-8").splitlines()
        for extension in ("refs", "src", "tgt", "names")
    )
    return [
        (*ref.split("\t"), source, target, json.loads(name_dictionary))
        for ref, source, target, name_dictionary in zip(*file_lines, strict=True)
    ]


@pytest.fixture
def verses_by_edition(corpus):
    """Verses with two names in opposite orders, a name outside the seed, and an ambiguous name."""
    verses_by_edition = {
        edition_name: generate_edition(edition_name[:3]) for edition_name in ["tgt-new", *SOURCES]
    }
    for edition_name, verses in verses_by_edition.items():
        name_phrase = "Zimri" + ", ka Abim" if edition_name == "tgt-new" else "Abim ka Zimri"
        verses["LUK 1:1"] = f"Ka {name_phrase} ka Abim."
        verses["LUK 1:2"] = "Tobar ka tobar, ka Tobar ka."
        verses["MRK 1:1"] = "Ka ka Nasiru ka Kedor."
        corpus.ingest(write_tsv(f"{edition_name}.tsv", verses), replace=True)
    return verses_by_edition


@pytest.mark.parametrize("tokenise", [False, True])
def test_restore_names_inverts_tagging(corpus, verses_by_edition, tokenise):
    corpus.export("complete", **EXPORT_OPTIONS, names=True, tokenise=tokenise)
    for ref, _, target, source_text, target_text, name_dictionary in read_shard_lines(
        "train"
    ) + read_shard_lines("valid"):
        restored_text = restore_names(target_text, name_dictionary)
        assert (
            detokenise(restored_text.split(" ")) if tokenise else restored_text
        ) == verses_by_edition[target][ref]
        assert list(dict.fromkeys(re.findall(r"__NE\d+", source_text))) == list(name_dictionary)
        assert ref == "LUK 1:2" or not re.search("|".join(NAMES), source_text + target_text)


def test_tags_follow_source_order_and_skip_common_words(corpus, verses_by_edition):
    corpus.export(**EXPORT_OPTIONS, names=True, valid=0, sources=SOURCES)
    tagged_pairs = {line[0]: line[3:5] for line in read_shard_lines("train")}
    assert tagged_pairs["LUK 1:1"] == (
        "Ka __NE0 ka __NE1 ka __NE0.",
        "Ka __NE1, ka __NE0 ka __NE0.",
    )
    assert tagged_pairs["LUK 1:2"][0] == "Tobar ka tobar, ka __NE0 ka."


def test_test_split_dictionary_does_not_leak_reference(corpus, verses_by_edition):
    corpus.ingest(
        write_tsv("tgt-new.tsv", verses_by_edition["tgt-new"] | {"MRK 1:1": "Ka Xaxiru Kedorx."})
    )
    corpus.build_lexicon()
    corpus.export(**EXPORT_OPTIONS, names=True)
    *_, source, reference, name_dictionary = read_shard_lines("test")[0]
    assert (source, reference) == ("Ka ka __NE0 ka __NE1.", "Ka Xaxiru Kedorx.")
    assert restore_names("__NE1 __NE0", name_dictionary) == "Kedor Nasiru"


def test_once_subset_tags_only_singleton_names(corpus, verses_by_edition):
    corpus.export(**EXPORT_OPTIONS, name_subset="once")
    assert {
        entry["name"]
        for line in read_shard_lines("train") + read_shard_lines("test")
        for entry in line[5].values()
    } == {"Nasiru"}
    corpus.export(**EXPORT_OPTIONS)
    assert not Path("shards/train.names").exists()


def test_tagger_uses_exact_and_approximate_matching(corpus):
    snapshot = Snapshot.open(corpus.root)
    run_lexicon = build_run_lexicon(
        snapshot, "tgt-new", read_seed(snapshot, "tgt-new", "LUK"), SOURCES, None, 1
    )
    (masked_verse,) = NameTagger(run_lexicon, "tgt-new").mask_texts(
        "aaa-close", ["Hoshan's ka Dorreth, Unknown."], None
    )
    assert masked_verse.format_tagged_text(masked_verse.tag_order) == "__NE0's ka __NE1, Unknown."
    assert [run_lexicon.names.names[name_index] for name_index in masked_verse.tag_order] == [
        "Hoshan",
        "Doreth",
    ]


def test_restore_names_removes_unknown_and_malformed_tags():
    text = "__opt_tgt_usp __NE1 met __NE7 and __ NE1 __NE"
    assert restore_names(text, {"__NE1": {"target": r"A\1"}}) == r"A\1 met and A\1"
