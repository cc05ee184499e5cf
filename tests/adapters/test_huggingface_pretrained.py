"""Pretrained tokenisers and weights. These tests download google/flan-t5-small."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, ByT5Tokenizer, T5Config
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

from verseweave.adapters.engine import TrainingConfig
from verseweave.adapters.files import write_lines
from verseweave.adapters.huggingface import ENGINE
from verseweave.adapters.huggingface.hub import locate_model
from verseweave.adapters.huggingface.languages import NLLB_CODES, find_language_token
from verseweave.adapters.huggingface.network import build_model
from verseweave.adapters.huggingface.vocabulary import Vocabulary

FLAN_MODEL = "google/flan-t5-small"
LANGUAGES = ["deu", "swa", "swh", "usp", "cmn-hant"]
SYMBOLS = [
    *(f"__opt_{side}_{language}" for side in ("src", "tgt") for language in LANGUAGES),
    *("__opt_family_src_mayan", "__synthetic", "__NE0", "__NE1", "__NE10"),
]
EDGE_CASE_LINES = [
    "Xꞌan ŋa kʼut ɨɨ __NE1, ri __NE10ʼs (__NE0) a__NE0b.",
    "ŋ ɛ\u0301ɔ\u0303 ẹ\u0300 ɓa ʔ tʰa kʷe ma² ma³ ﬁ … ½ № ǆ",
    "น้ำ ทำ 起初，神创造天地。 می\u200cخواهم ക്\u200dക a\u00adb",
    "Wait , what ? do n't a ▁ b </s> <unk> deu_Latn {x} ~ \\ 𐐷",
]


def create_vocabulary(model, lines=EDGE_CASE_LINES, **overrides):
    settings = replace(ENGINE.presets["tiny"], model=model, **overrides)
    write_lines(Path("text.txt"), lines)
    ENGINE.build_vocabulary(Path(), SYMBOLS, settings, 0)
    return Vocabulary.from_directory(Path()), TrainingConfig(
        stage_directory=Path(), vocabulary_directory=Path(), settings=settings, random_seed=0
    )


@pytest.mark.parametrize("model", [FLAN_MODEL, "random", "bytes"])
def test_round_trip_preserves_characters_and_spaces(model):
    ByT5Tokenizer().save_pretrained("bytes")
    T5Config(vocab_size=384).save_pretrained("bytes")
    vocabulary, _ = create_vocabulary(model)
    for line in EDGE_CASE_LINES:
        ids = vocabulary.encode_text(line)
        assert vocabulary.decode_ids(ids) == f" {line}"
        assert not set(ids) & set(vocabulary.tokeniser.all_special_ids)
    assert len(vocabulary.encode_text("__NE10")) == len(vocabulary.encode_text("__NE1")) == 2


@pytest.mark.slow
def test_flan_token_ids_and_logits_are_unchanged():
    vocabulary, config = create_vocabulary(FLAN_MODEL)
    text = "translate English to German: The house is wonderful."
    ids = vocabulary.tokeniser(text).input_ids
    assert [*vocabulary.encode_text(text), vocabulary.tokeniser.eos_token_id] == ids
    inputs = {"input_ids": torch.tensor([ids]), "decoder_input_ids": torch.tensor([[0, 644]])}
    logits = build_model(config, vocabulary)(**inputs).logits
    expected = AutoModelForSeq2SeqLM.from_pretrained(locate_model(FLAN_MODEL))(**inputs).logits
    assert logits.shape[-1] == vocabulary.size > expected.shape[-1]
    assert torch.allclose(logits[..., : expected.shape[-1]], expected, atol=1e-4)


@pytest.mark.slow
def test_flan_learns_added_characters_with_lora():
    target = "ŋaꞌ __NE0."
    settings = {"lora_rank": 4, "steps": 40, "batch_size": 1, "learning_rate": 0.003}
    vocabulary, config = create_vocabulary(FLAN_MODEL, [target], **settings)
    assert {"ŋ", "ꞌ"} < vocabulary.added_tokens.keys()
    source = "__opt_src_deu __opt_tgt_usp Gut, __NE0."
    for split in ("train", "valid"):
        write_lines(Path(f"{split}.src"), [source])
        write_lines(Path(f"{split}.tgt"), [target])
    ENGINE.train(config, lambda metrics: None)
    assert ENGINE.translate_lines(config, [source], lambda line_count: None)[0].text == target


def test_tags_map_to_nllb_codes_or_added_tokens():
    vocabulary, _ = create_vocabulary("random")
    get_token_id = vocabulary.tokeniser.convert_tokens_to_ids
    source = vocabulary.encode_source("__opt_family_src_mayan __opt_src_deu __opt_tgt_cmn-hant ri")
    assert (source.tag_ids[0], source.forced_ids) == (
        get_token_id("deu_Latn"),
        [get_token_id("zho_Hant")],
    )
    assert (
        vocabulary.decode_ids(source.tag_ids[1:] + source.text_ids) == "__opt_family_src_mayan ri"
    )
    vocabulary.tokeniser.src_lang = "deu_Latn"
    source = vocabulary.encode_source("__opt_src_deu __opt_tgt_usp ri ma")
    assert [
        *source.tag_ids,
        *source.text_ids,
        vocabulary.tokeniser.eos_token_id,
    ] == vocabulary.tokeniser("ri ma").input_ids
    assert source.forced_ids[0] >= vocabulary.first_added_id
    assert (
        vocabulary.language_ids["swa"] == get_token_id("swh_Latn") != vocabulary.language_ids["swh"]
    )


def test_finds_language_tokens_of_other_models():
    assert sorted(NLLB_CODES) == sorted(FAIRSEQ_LANGUAGE_CODES)
    codes = ["__de__", "__sw__", "__ceb__"]
    assert [find_language_token(language, codes) for language in ("deu", "swh", "ceb", "usp")] == [
        *codes,
        None,
    ]
    assert find_language_token("deu", ["de_DE", "en_XX"]) == "de_DE"


@pytest.mark.parametrize(("preset", "expected"), [("nllb", ["spa", "cmn", "swa"]), ("tiny", [])])
def test_reports_pretraining_languages(preset, expected):
    languages, settings = ("spa", "cmn", "swa", "usp"), ENGINE.presets[preset]
    assert [
        language for language in languages if ENGINE.is_pretrained_on(language, settings)
    ] == expected


def test_engine_import_loads_no_framework():
    script = "import sys, verseweave.adapters.huggingface; print(*sys.modules)"
    module_names = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "transformers"} & set(module_names)
