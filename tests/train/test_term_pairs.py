"""Approved key terms as training pairs."""

from pathlib import Path

import pytest
from invented import generate_edition, generate_vocabulary, write_tsv

from verseweave.adapters.files import read_parallel_lines
from verseweave.adapters.job import Job
from verseweave.adapters.job_main import unpack_inputs

SOURCE_WORDS, TARGET_WORDS = generate_vocabulary("aaa"), generate_vocabulary("tgt")


def prepare_job(corpus, name, **settings):
    """Return the job, and each stage's pairs that have a one-word target."""
    corpus.train(
        "tgt-new",
        seed="LUK",
        passages="MRK",
        sources=["aaa-close", "bbb-fair"],
        engine="huggingface",
        preset="tiny",
        recipe="pmls",
        settings={"steps": 4, "key_terms": True} | settings,
        prepare=name,
        run=name,
    )
    job = next(run for run in corpus.runs() if run.run == name).settings["job"]
    unpack_inputs(Path(name, "models"), Job.from_dict(job))
    shards = [Path(name, "models", stage["folder"]) for stage in job["stages"]]
    pair_lists = [zip(*read_parallel_lines(path, "train"), strict=True) for path in shards]
    return job, [{pair for pair in pairs if " " not in pair[1]} for pairs in pair_lists]


@pytest.mark.slow
def test_target_stage_trains_on_approved_terms_without_held_out_text(corpus):
    corpus.set_name(SOURCE_WORDS[0], "tgt-new", "ŋuna", new=True)
    corpus.set_name(SOURCE_WORDS[1], "tgt-new", f"{TARGET_WORDS[1][:5]}*", new=True)
    corpus.set_name(SOURCE_WORDS[2], "tgt-new", "zuzu*", new=True)
    held_out_verses = dict.fromkeys(generate_edition("tgt", {"MRK": 2}), "Zuzuka zuzuka.")
    corpus.ingest(write_tsv("tgt-new.tsv", generate_edition("tgt") | held_out_verses))
    job, (pretraining_pairs, pairs) = prepare_job(corpus, "terms")
    tags = "__opt_src_aaa __opt_tgt_tgt "
    assert {(tags + SOURCE_WORDS[0], "ŋuna"), (tags + SOURCE_WORDS[1], TARGET_WORDS[1])} <= pairs
    assert {target for _, target in pairs} == {"ŋuna", TARGET_WORDS[1]}
    assert not pretraining_pairs
    assert "ŋ" in Path("terms/models", job["vocabulary"], "text.txt").read_text("utf-8")
    assert not any(prepare_job(corpus, "plain", key_terms=False)[1])
    corpus.set_name(SOURCE_WORDS[0], "tgt-new", "ŋana")
    assert prepare_job(corpus, "changed")[0]["stages"][-1] != job["stages"][-1]
