"""Translating lines of any length, by splitting the long ones into segments."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import torch

from verseweave.adapters.devices import describe_runtime, enable_autocast
from verseweave.adapters.distributed import get_world_size, map_shards
from verseweave.adapters.engine import ProgressCallback, Translation
from verseweave.adapters.huggingface.batches import (
    DeviceContext,
    EncodedPair,
    build_encoder_inputs,
    compute_losses,
    group_by_length,
)
from verseweave.adapters.huggingface.network import build_model
from verseweave.adapters.huggingface.presets import HuggingFaceConfig
from verseweave.adapters.huggingface.punctuation import PunctuationRestorer, load_restorers
from verseweave.adapters.huggingface.splitting import count_segments, split_tokens
from verseweave.adapters.huggingface.vocabulary import (
    EncodedSource,
    Vocabulary,
    parse_target_language,
)
from verseweave.adapters.runtime import report_runtime
from verseweave.adapters.transfers import pad_rows

# A hypothesis longer than ratio * source length + margin is assumed to be a repetition loop.
_MAX_LENGTH_RATIO, _LENGTH_MARGIN = 6, 16
# Decoding stores no activations, so its batches can be this multiple of `batch_tokens`.
_DECODING_BATCH_FACTOR = 8
_LINES_PER_CHUNK = 512


class _ScoredTokens(NamedTuple):
    """A hypothesis with its summed cross-entropy. `token_count` includes each segment's EOS."""

    ids: list[int]
    loss: float = 0.0
    token_count: int = 0


@dataclass(frozen=True, kw_only=True)
class Translator:
    model: Any
    vocabulary: Vocabulary
    restorers: Mapping[str, PunctuationRestorer]
    """By target language. A language without one keeps the model's punctuation."""
    context: DeviceContext
    max_tokens: int
    beam_size: int

    def translate_lines(self, lines: Sequence[str]) -> list[Translation]:
        sources = list(map(self.vocabulary.encode_source, lines))
        counts = [count_segments(len(source.text_ids), self.max_tokens) for source in sources]
        self.model.eval()
        with torch.no_grad(), enable_autocast(self.context.device, self.context.dtype):
            hypotheses = self.context.retry_on_oom(lambda: self._decode_split(sources, counts))
        return [
            Translation(
                self._decode_text(ids, parse_target_language(line)),
                math.exp(-loss / token_count) if token_count else 0.0,
            )
            for line, (ids, loss, token_count) in zip(lines, hypotheses, strict=True)
        ]

    def _decode_text(self, ids: list[int], language: str) -> str:
        text = " ".join(self.vocabulary.decode_ids(ids).split())
        restorer = self.restorers.get(language)
        return restorer.restore_marks(text) if restorer else text

    def _decode_split(
        self, sources: list[EncodedSource], segment_counts: list[int]
    ) -> list[_ScoredTokens]:
        """Split each source into its number of segments, decode them, and join the results."""
        segments = [
            source._replace(text_ids=ids)
            for source, count in zip(sources, segment_counts, strict=True)
            for ids in split_tokens(source.text_ids, count, self.vocabulary.decode_ids)
        ]
        hypotheses = self._decode_segments(segments)
        # A hypothesis that exceeds max_tokens was truncated, so its source is halved and retried.
        truncated_indices = [
            index
            for index, segment in enumerate(segments)
            if len(hypotheses[index].ids) > self.max_tokens
            and len(segment.text_ids) * _MAX_LENGTH_RATIO > self.max_tokens
        ]
        if long_segments := [segments[index] for index in truncated_indices]:
            replacements = self._decode_split(long_segments, [2] * len(long_segments))
            for index, hypothesis in zip(truncated_indices, replacements, strict=True):
                hypotheses[index] = hypothesis
        offsets = [0, *accumulate(segment_counts)]
        return [_join_hypotheses(hypotheses[start:end]) for start, end in pairwise(offsets)]

    def _decode_segments(self, sources: list[EncodedSource]) -> list[_ScoredTokens]:
        hypotheses, batch_tokens = [_ScoredTokens([])] * len(sources), self.context.batch_tokens
        indices = [index for index, source in enumerate(sources) if source.text_ids]
        lengths = [(len(sources[i].text_ids) + _LENGTH_MARGIN) * self.beam_size for i in indices]
        for batch in group_by_length(lengths, batch_tokens * _DECODING_BATCH_FACTOR):
            batch_sources = [sources[indices[position]] for position in batch]
            outputs = self._generate_ids(batch_sources)
            pairs = [
                EncodedPair.from_source(self.model, source, ids)
                for source, ids in zip(batch_sources, outputs, strict=True)
            ]
            # Rescored, because `generate` would keep every step's scores for 256,000 tokens.
            for rows in group_by_length([pair.length for pair in pairs], batch_tokens):
                losses = compute_losses(self.model, [pairs[row] for row in rows]).tolist()
                for row, loss in zip(rows, losses, strict=True):
                    hypotheses[indices[batch[row]]] = _ScoredTokens(
                        outputs[row], loss, len(pairs[row].target)
                    )
        return hypotheses

    def _generate_ids(self, sources: list[EncodedSource]) -> list[list[int]]:
        """Return each source's best hypothesis, without the forced prefix and EOS."""
        tokeniser, model = self.vocabulary.tokeniser, self.model
        end_id, padding_id = tokeniser.eos_token_id, tokeniser.pad_token_id
        pairs = [EncodedPair.from_source(model, source, []) for source in sources]
        max_lengths = [
            min(self.max_tokens + 1, _MAX_LENGTH_RATIO * len(source.text_ids) + _LENGTH_MARGIN)
            for source in sources
        ]
        prompts = pad_rows([pair.prompt for pair in pairs], padding_id, model.device)
        rows = model.generate(
            **build_encoder_inputs(model, pairs),
            decoder_input_ids=prompts,
            num_beams=self.beam_size,
            max_new_tokens=max(max_lengths),
            suppress_tokens=sorted({tokeniser.unk_token_id, padding_id} - {None, end_id}),
            use_cache=True,
        )[:, prompts.shape[1] :].tolist()
        return [
            row[: min(max_length, [*row, end_id].index(end_id))]
            for row, max_length in zip(rows, max_lengths, strict=True)
        ]


def _join_hypotheses(segments: Sequence[_ScoredTokens]) -> _ScoredTokens:
    return _ScoredTokens(
        ids=[token_id for segment in segments for token_id in segment.ids],
        loss=sum(segment.loss for segment in segments),
        token_count=sum(segment.token_count for segment in segments),
    )


def translate_lines(
    config: HuggingFaceConfig,
    lines: Sequence[str],
    report_progress: ProgressCallback,
    *,
    is_fine_tuned: bool,
) -> list[Translation]:
    """Translate with the stage's best weights if `is_fine_tuned`, or else the pretrained ones."""
    vocabulary = Vocabulary.from_directory(config.vocabulary_directory)
    context = DeviceContext(config.settings)
    model = build_model(config, vocabulary, config.stage_directory if is_fine_tuned else None)
    translator = Translator(
        model=model.to(context.device),
        vocabulary=vocabulary,
        restorers=load_restorers(config.stage_directory),
        context=context,
        max_tokens=config.settings.max_tokens,
        beam_size=config.settings.beam,
    )
    report_runtime(
        describe_runtime(
            context.device, context.dtype, decoder="transformers", device_count=get_world_size()
        )
    )
    # Sorting by length minimises padding.
    order = sorted(range(len(lines)), key=lambda index: -len(lines[index]))
    translations: dict[int, Translation] = {}
    chunk_size = _LINES_PER_CHUNK * get_world_size()
    for start in range(0, len(order), chunk_size):
        indices = order[start : start + chunk_size]
        results = map_shards(translator.translate_lines, [lines[index] for index in indices])
        translations.update(zip(indices, results, strict=True))
        report_progress(len(translations))
    return [translations[index] for index in range(len(lines))]


@torch.no_grad()
def embed_words(config: HuggingFaceConfig, words: Sequence[str]) -> Any:
    """Return the mean of each word's subword embeddings, as [word, dimension]."""
    vocabulary = Vocabulary.from_directory(config.vocabulary_directory)
    model = build_model(config, vocabulary, config.stage_directory)
    embedding = model.get_encoder().get_input_embeddings()
    word_ids = (torch.tensor(vocabulary.encode_text(word, is_target=False)) for word in words)
    return torch.stack([embedding(ids).mean(0) for ids in word_ids]).numpy()
