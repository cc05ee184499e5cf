import numpy as np

from verseweave.names.boundaries import score_boundaries
from verseweave.names.candidates import _index_ngrams
from verseweave.names.words import WordSequence


def index_ngrams(verses, multiword_verse_indices=()):
    words = WordSequence.from_texts(verses)
    ngrams = _index_ngrams(words, np.array(multiword_verse_indices, int))
    return words, ngrams, list(map(words.get_ngram_text, ngrams.first_tokens, ngrams.lengths))


def test_sentence_starts_follow_punctuation_other_than_comma():
    words = WordSequence.from_texts(["Ana, Eva came. “Beth-El is near", "", "Eva"])
    assert words.verse_starts.tolist() == [0, 7, 7, 8]
    assert np.flatnonzero(words.is_sentence_start).tolist() == [0, 3, 7]


def test_equal_ngrams_share_type_and_only_multiword_verses_have_spaces():
    _, ngrams, texts = index_ngrams(["Beth-El, Tel Abib", "Beth-El, Tel Abib"], [0])
    assert (texts.count("Beth-El"), texts.count("Tel Abib")) == (2, 1)
    assert len(set(zip(texts, ngrams.type_ids, strict=True))) == len(set(ngrams.type_ids))
    assert len(set(ngrams.type_ids)) == len(set(texts))


def test_dot_joins_parts_of_chinese_name():
    assert "迦特・临门" in index_ngrams(["比拉、迦特・临门"])[2]


def test_particle_that_follows_other_names_is_outside_name():
    names = ["亚比", "多热", "加木", "何山", "基塔"]
    words, ngrams, texts = index_ngrams([f"{name}的儿子" for name in [*names, "玛塔"]])
    links, queries = (
        np.array(list(map(texts.index, forms))) for forms in (names, ["玛塔", "玛塔的", "玛"])
    )
    assert score_boundaries(words, ngrams, links, links, queries).argmax() == 0
