"""Beam search over length-sorted batches, with CTranslate2 or with OpenNMT's translator."""

import math
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from onmt.inputters.inputter import dict_to_vocabs
from onmt.translate import GNMTGlobalScorer, Translator

from verseweave.adapters.checkpoints import load_checkpoint
from verseweave.adapters.devices import describe_runtime
from verseweave.adapters.engine import EngineError, ProgressCallback, Translation
from verseweave.adapters.opennmt.presets import MAX_POSITIONS, OpenNmtConfig, OpenNmtSettings
from verseweave.adapters.opennmt.vocabulary import PAD_ID, UNKNOWN_ID, load_tokeniser
from verseweave.adapters.opennmt.worker import models, options
from verseweave.adapters.opennmt.worker.batches import LEADING_TAGS
from verseweave.adapters.runtime import report_runtime


class DecodingBatch(NamedTuple):
    sources: list[list[int]]
    """Token ids, longest source first."""
    max_output_length: int


class ScoredTokens(NamedTuple):
    ids: list[int]
    log_probability: float
    """The sum over the tokens, including EOS."""


def _compute_batch_tokens(device: torch.device, settings: OpenNmtSettings) -> int:
    """Return the source tokens in a batch. A GPU's key-value cache gets a sixth of its memory."""
    if device.type != "cuda":
        return max(500, 5000 // settings.beam)
    bytes_per_token = 4 * 8 * settings.layers * settings.hidden_size * settings.beam
    total_bytes = torch.cuda.get_device_properties(device).total_memory
    return min(60_000, total_bytes // (6 * bytes_per_token))


class OpenNmtDecoder:
    def __init__(
        self,
        model: Any,
        model_options: Namespace,
        vocabulary: dict[str, Any],
        settings: OpenNmtSettings,
    ) -> None:
        decoding_options = options.parse_decoding_options(settings)
        scorer = GNMTGlobalScorer.from_opt(decoding_options)
        self.translator = Translator.from_opt(
            model, dict_to_vocabs(vocabulary), decoding_options, model_options, global_scorer=scorer
        )
        self.device = next(model.parameters()).device
        self.batch_tokens = _compute_batch_tokens(self.device, settings)

    def decode_batches(self, batches: Sequence[DecodingBatch]) -> Iterator[ScoredTokens]:
        scorer = self.translator.global_scorer
        for sources, max_output_length in batches:
            rows = [source + [PAD_ID] * (len(sources[0]) - len(source)) for source in sources]
            inputs = {
                "src": torch.tensor(rows, device=self.device).unsqueeze(2),
                "srclen": torch.tensor(list(map(len, sources)), device=self.device),
            }
            self.translator.max_length = max_output_length
            results = self.translator.translate_batch(inputs, attn_debug=False)
            predictions = [n_best[0] for n_best in results["predictions"]]
            # One transfer from the device for the whole batch.
            id_tensors = torch.cat(predictions).cpu().split(list(map(len, predictions)))
            for ids, scores in zip(id_tensors, results["scores"], strict=True):
                # Undo the length penalty, whose length includes the start token.
                penalty = scorer.length_penalty(len(ids) + 1, alpha=scorer.alpha)
                yield ScoredTokens(ids.tolist(), float(scores[0]) * penalty)


class CTranslate2Decoder:
    def __init__(
        self, config: OpenNmtConfig, tokeniser: Any, device: torch.device, model_directory: str
    ) -> None:
        """Convert the stage's best weights into `model_directory`, and load them."""
        import ctranslate2

        self.tokeniser, self.beam_size = tokeniser, config.settings.beam
        self.batch_tokens = _compute_batch_tokens(device, config.settings)
        gpu_indices = list(range(torch.cuda.device_count()))
        if gpu_indices and not ctranslate2.get_cuda_device_count():
            raise RuntimeError("it detects no GPU")
        weights_path = str(config.stage_directory / models.BEST_WEIGHTS_FILE)
        ctranslate2.converters.OpenNMTPyConverter(weights_path).convert(model_directory)
        device_options = (
            {"device": "cuda", "device_index": gpu_indices}
            if gpu_indices
            else {"inter_threads": torch.get_num_threads(), "intra_threads": 1}
        )
        fast_type = "float16" if gpu_indices else "int8"
        self.translator = ctranslate2.Translator(
            model_directory,
            compute_type="float32" if config.settings.precision == "fp32" else fast_type,
            **device_options,
        )
        # A missing CUDA library raises an error only at the first translation.
        list(self.decode_batches([DecodingBatch([[UNKNOWN_ID]], max_output_length=2)]))
        self.runtime = describe_runtime(
            torch.device(self.translator.device),
            self.translator.compute_type,
            decoder="ctranslate2",
            device_count=len(gpu_indices),
        )

    def decode_batches(self, batches: Sequence[DecodingBatch]) -> Iterator[ScoredTokens]:
        futures = [
            future
            for sources, max_output_length in batches
            for future in self.translator.translate_batch(
                [self.tokeniser.id_to_piece(source) for source in sources],
                asynchronous=True,
                beam_size=self.beam_size,
                max_input_length=0,
                max_decoding_length=max_output_length,
                min_decoding_length=1,
                disable_unk=True,
                return_scores=True,
                return_end_token=True,
            )
        ]
        for result in (future.result() for future in futures):
            ids = self.tokeniser.piece_to_id(result.hypotheses[0])
            yield ScoredTokens(ids, result.scores[0] * len(ids))


def translate_lines(
    config: OpenNmtConfig,
    lines: Sequence[str],
    temporary_directory: Path,
    report_progress: ProgressCallback,
    crash_reason: str | None = None,
) -> list[Translation]:
    """`crash_reason` describes the crash of an earlier attempt, and disables CTranslate2."""
    settings, tokeniser = config.settings, load_tokeniser(config.vocabulary_directory)
    device = models.configure_device(settings)
    checkpoint = load_checkpoint(config.stage_directory / models.BEST_WEIGHTS_FILE)
    decoder: OpenNmtDecoder | CTranslate2Decoder | None = None
    fallback_reasons = (
        [f"The worker crashed with decoder=auto: {crash_reason}"] if crash_reason else []
    )
    try:
        if settings.decoder != "opennmt" and not crash_reason:
            _check_ctranslate2_support(settings)
            decoder = CTranslate2Decoder(
                config, tokeniser, device, str(temporary_directory / "ct2")
            )
            report_runtime(decoder.runtime)
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        if settings.decoder == "ctranslate2":
            raise EngineError(f"CTranslate2 cannot decode: {error}. Set decoder=auto.") from None
        fallback_reasons.append(f"CTranslate2 cannot decode: {str(error).rstrip('.')}.")
    if decoder is None:
        model = models.build_model(checkpoint["opt"], checkpoint["vocab"], device).eval()
        models.restore_weights(model, checkpoint)
        decoder = OpenNmtDecoder(model, checkpoint["opt"], checkpoint["vocab"], settings)
        report_runtime(
            describe_runtime(
                decoder.device,
                next(model.parameters()).dtype,
                decoder="opennmt",
                fallback_reasons=fallback_reasons,
            )
        )
    torch.manual_seed(config.random_seed % 2**32)
    return decode_lines(
        decoder,
        lines,
        tokeniser=tokeniser,
        max_source_length=settings.max_length,
        max_length_ratio=checkpoint["stretch"],
        report_progress=report_progress,
    )


def embed_words(config: OpenNmtConfig, words: Sequence[str]) -> list[list[float]]:
    """Return the mean of each word's subword embeddings."""
    weights = load_checkpoint(config.stage_directory / models.BEST_WEIGHTS_FILE)["model"]
    embeddings = weights["encoder.embeddings.make_embedding.emb_luts.0.weight"]
    word_ids = load_tokeniser(config.vocabulary_directory).encode(words)
    return [embeddings[ids].mean(0).tolist() for ids in word_ids]


def _check_ctranslate2_support(settings: OpenNmtSettings) -> None:
    unsupported_options = options.parse_option_names(settings.options) - options.CTRANSLATE2_OPTIONS
    if not settings.is_transformer or unsupported_options or settings.decoding_options:
        raise ValueError("it takes only a plain transformer")


def _split_source(tokeniser: Any, line: str, ids: list[int], max_length: int) -> list[list[int]]:
    """Split the `ids` of `line` into equal segments within `max_length`, each with its tags."""
    if len(ids) <= max_length:
        return [ids] if ids else []
    tag_length = len(tokeniser.encode(match.group())) if (match := LEADING_TAGS.match(line)) else 0
    tag_ids, text_ids = ids[:tag_length], ids[tag_length:]
    length = math.ceil(len(text_ids) / math.ceil(len(text_ids) / max(1, max_length - tag_length)))
    return [tag_ids + text_ids[start : start + length] for start in range(0, len(text_ids), length)]


def decode_lines(
    decoder: OpenNmtDecoder | CTranslate2Decoder,
    lines: Sequence[str],
    *,
    tokeniser: Any,
    max_source_length: int,
    max_length_ratio: float,
    max_output_length: int = MAX_POSITIONS - 1,
    report_progress: ProgressCallback = lambda line_count: None,
) -> list[Translation]:
    """Return one translation for each of `lines`, including empty ones. Duplicates decode once."""
    segments_by_line = [
        list(map(tuple, _split_source(tokeniser, line, ids, max_source_length)))
        for line, ids in zip(lines, tokeniser.encode(list(lines)), strict=True)
    ]
    sources = sorted(
        {segment for segments in segments_by_line for segment in segments},
        key=lambda ids: (-len(ids), ids),
    )
    batches, start = [], 0
    while start < len(sources):
        width = len(sources[start])
        rows = list(map(list, sources[start : start + max(1, decoder.batch_tokens // width)]))
        output_length = min(max_output_length, int(max(max_length_ratio, 1.5) * width) + 10)
        batches.append(DecodingBatch(rows, output_length))
        start += len(rows)
    hypotheses = {}
    for source, hypothesis in zip(sources, decoder.decode_batches(batches), strict=True):
        hypotheses[source] = hypothesis
        if len(hypotheses) % 50 == 0:
            report_progress(len(hypotheses) * len(lines) // len(sources))
    report_progress(len(lines))
    return [
        _join_hypotheses(tokeniser, [hypotheses[segment] for segment in segments])
        for segments in segments_by_line
    ]


def _join_hypotheses(tokeniser: Any, hypotheses: Sequence[ScoredTokens]) -> Translation:
    if not (ids := [token_id for hypothesis in hypotheses for token_id in hypothesis.ids]):
        return Translation("", 0.0)
    log_probability = sum(hypothesis.log_probability for hypothesis in hypotheses)
    return Translation(
        " ".join(tokeniser.decode(ids).split()), min(1.0, math.exp(log_probability / len(ids)))
    )
