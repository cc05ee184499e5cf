"""Micro-batches that fit the device's memory, and their loss."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from verseweave.adapters.devices import DTYPE_NAMES, select_device
from verseweave.adapters.distributed import get_rank
from verseweave.adapters.huggingface.presets import HuggingFaceSettings
from verseweave.adapters.huggingface.vocabulary import EncodedSource
from verseweave.adapters.transfers import get_width_multiple, pad_rows

Result = TypeVar("Result")
_IGNORE_INDEX = -100


class EncodedPair(NamedTuple):
    """Token ids: the encoder's input, the decoder's forced prefix, and the labels."""

    source: list[int]
    prompt: list[int]
    target: list[int]

    @classmethod
    def from_source(cls, model: Any, source: EncodedSource, target: list[int]) -> "EncodedPair":
        config = model.generation_config
        return cls(
            source=[*source.tag_ids, *source.text_ids, config.eos_token_id],
            prompt=[config.decoder_start_token_id, *source.forced_ids],
            target=[*target, config.eos_token_id],
        )

    @property
    def length(self) -> int:
        return max(len(self.source), len(self.prompt) + len(self.target))


class DeviceContext:
    """This process's device, its autocast dtype, and the most tokens in a micro-batch."""

    def __init__(self, settings: HuggingFaceSettings) -> None:
        self.device, self.batch_tokens = select_device(get_rank()), settings.batch_tokens
        precision = settings.precision
        if precision == "auto" and self.device.type == "cuda":
            capabilities = map(torch.cuda.get_device_capability, range(torch.cuda.device_count()))
            precision = "bf16" if min(capabilities) >= (8, 0) else "fp16"
        self.dtype: torch.dtype = getattr(torch, DTYPE_NAMES.get(precision, "float32"))

    def retry_on_oom(self, function: Callable[[], Result]) -> Result:
        """Call `function`. Each time that it runs out of memory, halve `batch_tokens` and retry."""
        while True:
            try:
                return function()
            except RuntimeError as error:
                # Apple's GPU raises a plain RuntimeError.
                is_oom = isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)
                if not is_oom or self.batch_tokens == 1:
                    raise
                self.batch_tokens //= 2
            # Inside the handler, the traceback would still reference the batch's tensors.
            (torch.mps if self.device.type == "mps" else torch.cuda).empty_cache()


def group_by_length(lengths: Sequence[int], batch_tokens: int) -> Iterator[list[int]]:
    """Yield batches of indices, longest first, of at most `batch_tokens` including padding."""
    order, start = sorted(range(len(lengths)), key=lambda index: -lengths[index]), 0
    while start < len(order):
        batch_size = max(1, batch_tokens // lengths[order[start]])
        yield order[start : start + batch_size]
        start += batch_size


def build_encoder_inputs(model: Any, pairs: Sequence[EncodedPair]) -> dict[str, Tensor]:
    sources, padding_id = [pair.source for pair in pairs], model.generation_config.pad_token_id
    mask_rows = [[1] * len(source) for source in sources]
    multiple = get_width_multiple(model.device)
    return {
        "input_ids": pad_rows(sources, padding_id, model.device, multiple),
        "attention_mask": pad_rows(mask_rows, 0, model.device, multiple),
    }


def compute_losses(
    model: Any, pairs: Sequence[EncodedPair], label_smoothing: float = 0.0
) -> Tensor:
    """Return each pair's cross-entropy, summed over its target tokens."""
    input_rows = [pair.prompt + pair.target[:-1] for pair in pairs]
    label_rows = [[_IGNORE_INDEX] * (len(pair.prompt) - 1) + pair.target for pair in pairs]
    padding_id, multiple = model.generation_config.pad_token_id, get_width_multiple(model.device)
    labels = pad_rows(label_rows, _IGNORE_INDEX, model.device, multiple)
    inputs = build_encoder_inputs(model, pairs)
    if model.config.model_type == "m2m_100" and model.config._attn_implementation == "sdpa":
        # transformers reads a 2-D mask back from the device, to test whether it has any padding.
        inputs["attention_mask"] = inputs["attention_mask"].bool()[:, None, None]
        width = labels.size(1)
        causal_mask = torch.ones(1, 1, width, width, dtype=torch.bool, device=model.device)
        inputs["decoder_attention_mask"] = causal_mask.tril()
    logits = model(
        **inputs,
        decoder_input_ids=pad_rows(input_rows, padding_id, model.device, multiple),
        use_cache=False,
    ).logits
    token_losses = functional.cross_entropy(
        logits.flatten(0, 1).float(),
        labels.flatten(),
        reduction="none",
        label_smoothing=label_smoothing,
    )
    return token_losses.view_as(labels).sum(1)
