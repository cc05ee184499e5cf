"""Families of choice by distortion (FAMD) and performance (FAMP): Zhou and Waibel 2021, 3.2."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from verseweave.align.aligner import align_sides
from verseweave.align.vocabulary import EncodedSide
from verseweave.text.tokenise import Tokeniser

HELD_OUT_STRIDE = 5


def build_distortion_scorer(seed: Sequence[str]) -> Callable[[Sequence[str]], float]:
    """FAMD: the probability that a source word is translated with a distortion of zero."""
    target = EncodedSide.from_verses(_tokenise_texts(seed))

    def score_source(texts: Sequence[str]) -> float:
        source = EncodedSide.from_verses(_tokenise_texts(texts))
        has_zero_distortion = _align_with_distortion(source, target)[2]
        coverage = sum(map(bool, texts)) / len(texts)
        return float(coverage * has_zero_distortion.sum() / max(len(source.tokens), 1))

    return score_source


def build_performance_scorer(seed: Sequence[str]) -> Callable[[Sequence[str]], float]:
    """FAMP: the BLEU of word-for-word replacement on held-out seed verses."""
    from sacrebleu import BLEU

    train_verses, held_out_verses = _split_held_out(_tokenise_texts(seed))
    target = EncodedSide.from_verses(train_verses)
    references = [" ".join(verse) for verse in held_out_verses]
    bleu = BLEU(tokenize="none", force=True, effective_order=True, references=[references])

    def score_source(texts: Sequence[str]) -> float:
        train_verses, held_out_verses = _split_held_out(_tokenise_texts(texts))
        table = _learn_replacement_table(EncodedSide.from_verses(train_verses), target)
        hypotheses = [
            " ".join(table.get(word, word) for word in verse) for verse in held_out_verses
        ]
        return bleu.corpus_score(hypotheses, None).score

    return score_source


def _tokenise_texts(texts: Sequence[str]) -> list[list[str]]:
    return list(map(Tokeniser.from_texts(texts).split_lowercase, texts))


def _split_held_out(verses: list[list[str]]) -> tuple[list[list[str]], list[list[str]]]:
    train_verses = [verse for index, verse in enumerate(verses) if index % HELD_OUT_STRIDE]
    return train_verses, verses[::HELD_OUT_STRIDE]


def _align_with_distortion(
    source: EncodedSide, target: EncodedSide
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each link's source token and target token, and whether its distortion is zero.

    Distortion is zero when a source word's translation starts just after that of the last linked
    word, or starts the verse if there was none (Koehn 2009). Only a word's first link counts.
    """
    # A hidden Markov model's jump prior favours zero distortion where lexical evidence is weak,
    # which would inflate the scores of badly aligned sources. The paper's fast_align has no such
    # prior.
    links = align_sides(source, target, hmm=False)
    verse_indices, target_indices = (
        links.pair_index[links.is_selected],
        links.target_index[links.is_selected],
    )
    source_positions = source.verse_starts[verse_indices] + links.source_index[links.is_selected]
    is_first_link = np.diff(verse_indices, prepend=-1) > 0
    is_adjacent = np.where(
        is_first_link, target_indices == 0, np.diff(target_indices, prepend=0) == 1
    )
    return (
        source_positions,
        target.verse_starts[verse_indices] + target_indices,
        is_adjacent & (np.diff(source_positions, prepend=-1) > 0),
    )


def _learn_replacement_table(source: EncodedSide, target: EncodedSide) -> dict[str, str]:
    """Map each word s to the t with the highest P(t | s) P(fertility 1, distortion 0 | s, t)."""
    source_positions, target_positions, has_zero_distortion = _align_with_distortion(source, target)
    is_monotone = has_zero_distortion & (np.bincount(source_positions)[source_positions] == 1)
    word_pairs = list(
        zip(
            source.tokens[source_positions].tolist(),
            target.tokens[target_positions].tolist(),
            strict=True,
        )
    )
    # The product is proportional to the count of links with fertility 1 and distortion 0. The count
    # of all links breaks ties.
    counts, monotone_counts = Counter(word_pairs), Counter(compress(word_pairs, is_monotone))
    sorted_pairs = sorted(
        counts, key=lambda word_pair: (monotone_counts[word_pair], counts[word_pair])
    )
    return {source.words[word]: target.words[translation] for word, translation in sorted_pairs}
