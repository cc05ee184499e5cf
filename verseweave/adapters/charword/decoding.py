"""Beam search over words. The character decoder replaces each <unknown> before it is fed back."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from verseweave.adapters.charword.network import CharWordModel, DecoderState, EncoderOutput
from verseweave.adapters.charword.vocabulary import (
    END_ID,
    MAX_TOKEN_LENGTH,
    PAD_ID,
    SPECIAL_TOKENS,
    START_ID,
    UNKNOWN_ID,
    detokenise_line,
    tokenise_line,
)
from verseweave.adapters.engine import ProgressCallback, Translation
from verseweave.adapters.transfers import copy_to_device

_BATCH_SIZE = 64


@torch.no_grad()
def translate_lines(
    model: CharWordModel,
    lines: Sequence[str],
    beam_size: int,
    report_progress: ProgressCallback = lambda line_count: None,
) -> list[Translation]:
    sources, translations = list(map(tokenise_line, lines)), [Translation("", 0.0)] * len(lines)
    order = sorted(
        (index for index, source in enumerate(sources) if source),
        key=lambda index: len(sources[index]),
    )
    model.eval()
    for start in range(0, len(order), _BATCH_SIZE):
        indices = order[start : start + _BATCH_SIZE]
        results = _run_beam_search(model, [sources[index] for index in indices], beam_size)
        for index, translation in zip(indices, results, strict=True):
            translations[index] = translation
        report_progress(start + len(indices))
    return translations


def _run_beam_search(
    model: CharWordModel, sources: list[list[str]], beam_size: int
) -> list[Translation]:
    """Row `line * beam_size + k` of each tensor is hypothesis `k` of that line."""
    line_count, words = len(sources), model.vocabulary.words
    line_indices = torch.arange(line_count, device=model.device).repeat_interleave(beam_size)
    encoder_output, state = model.encode_sources(sources)
    encoder_output = EncoderOutput._make(tensor[line_indices] for tensor in encoder_output)
    state = DecoderState._make(tensor[line_indices] for tensor in state)
    scores = torch.full((line_count, beam_size), -torch.inf, device=model.device)
    scores[:, 0] = 0
    hypotheses = [[SPECIAL_TOKENS[PAD_ID]]] * len(line_indices)
    is_finished = torch.zeros_like(line_indices, dtype=torch.bool)
    for step in range(3 * max(map(len, sources)) + 5):
        embeddings = model.embed_lines([tokens[-1:] for tokens in hypotheses], "target")[:, 0]
        state = model.decode_step(embeddings, state, encoder_output)
        log_probabilities = model.output(state.attentional).log_softmax(1)
        for word_id in (PAD_ID, START_ID, *([] if step else [END_ID])):
            log_probabilities[:, word_id].fill_(-torch.inf)
        # A finished hypothesis stays in the beam with an unchanged score.
        log_probabilities.masked_fill_(is_finished[:, None], -torch.inf)
        log_probabilities[:, END_ID].masked_fill_(is_finished, 0)
        candidate_scores = (scores.reshape(-1, 1) + log_probabilities).reshape(line_count, -1)
        scores, candidate_indices = candidate_scores.topk(beam_size, dim=1)
        parent_rows = line_indices * beam_size + candidate_indices.flatten() // len(words)
        word_ids = candidate_indices.flatten() % len(words)
        state = DecoderState._make(tensor[parent_rows] for tensor in state)
        # The step's only synchronisation, unless it has words for the character decoder.
        host_parent_rows, host_word_ids = torch.stack([parent_rows, word_ids]).tolist()
        oov_rows = [row for row, word_id in enumerate(host_word_ids) if word_id == UNKNOWN_ID]
        oov_words = iter(_decode_characters(model, state.attentional, oov_rows) if oov_rows else [])
        hypotheses = [
            hypotheses[row]
            if word_id == END_ID
            else [*hypotheses[row], next(oov_words) if word_id == UNKNOWN_ID else words[word_id]]
            for row, word_id in zip(host_parent_rows, host_word_ids, strict=True)
        ]
        is_finished = word_ids == END_ID
        if set(host_word_ids) == {END_ID}:
            break
    lengths = scores.new_tensor(list(map(len, hypotheses))).reshape(line_count, beam_size)
    best_scores, best_indices = (scores / lengths).max(1)
    return [
        Translation(detokenise_line(hypotheses[row * beam_size + index][1:]), math.exp(score))
        for row, (score, index) in enumerate(
            zip(best_scores.tolist(), best_indices.tolist(), strict=True)
        )
    ]


def _decode_characters(model: CharWordModel, states: Tensor, rows: list[int]) -> list[str]:
    """Greedily generate one word from each of the `rows` of `states`."""
    word_states = states[copy_to_device(torch.tensor(rows), model.device)]
    character_ids = torch.full((len(word_states), 1), START_ID, device=model.device)
    state = word_states[None], word_states[None]
    is_finished = torch.zeros(len(word_states), dtype=torch.bool, device=model.device)
    while not is_finished.all() and character_ids.size(1) <= MAX_TOKEN_LENGTH:
        logits, state = model.speller(character_ids[:, -1:], state)
        # The only special token allowed is END_ID, and not as the first character.
        logits[:, 0, : END_ID + (character_ids.size(1) == 1)] = -torch.inf
        next_ids = logits[:, 0].argmax(1).masked_fill(is_finished, END_ID)
        character_ids = torch.cat([character_ids, next_ids[:, None]], dim=1)
        is_finished = next_ids == END_ID
    return [
        "".join(model.vocabulary.target_characters[index] for index in row if index > END_ID)
        for row in character_ids.tolist()
    ]
