"""Building a model for fine-tuning, with embedding rows for the added tokens and optional LoRA."""

from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSeq2SeqLM, GenerationConfig, M2M100Config

from verseweave.adapters.engine import EngineError
from verseweave.adapters.huggingface.hub import locate_model
from verseweave.adapters.huggingface.presets import HuggingFaceConfig, HuggingFaceSettings
from verseweave.adapters.huggingface.vocabulary import Vocabulary
from verseweave.fileio.temporary import write_atomically

BEST_WEIGHTS_FILE = "best.safetensors"
_POSITIONS_FOR_TAGS = 8


def build_model(
    config: HuggingFaceConfig, vocabulary: Vocabulary, weights_directory: Path | None = None
) -> Any:
    """Return the initial model for the random seed, with `weights_directory`'s best weights."""
    settings, tokeniser = config.settings, vocabulary.tokeniser
    torch.manual_seed(config.random_seed)
    model = (
        AutoModelForSeq2SeqLM.from_pretrained(locate_model(settings.model), dtype=torch.float32)
        if settings.is_pretrained
        else AutoModelForSeq2SeqLM.from_config(_build_config(settings, vocabulary.first_added_id))
    )
    max_positions = getattr(model.config, "max_position_embeddings", None)
    if max_positions and settings.max_tokens > (limit := max_positions - _POSITIONS_FOR_TAGS):
        raise EngineError(f"{settings.model} needs a max_tokens of {limit} or less.")
    start_ids = (
        model.generation_config.decoder_start_token_id,
        tokeniser.bos_token_id,
        tokeniser.eos_token_id,
    )
    # The model's generation config may be meant for summarisation, and forbid repeated n-grams.
    model.generation_config = GenerationConfig(
        decoder_start_token_id=next(token_id for token_id in start_ids if token_id is not None),
        eos_token_id=tokeniser.eos_token_id,
        pad_token_id=tokeniser.pad_token_id,
    )
    embeddings = _resize_embeddings(model, vocabulary)
    if settings.lora_rank:
        _add_lora(model, settings.lora_rank)
        _add_row_deltas(model, embeddings, vocabulary)
    if weights_directory:
        set_weights(model, safetensors.torch.load_file(weights_directory / BEST_WEIGHTS_FILE))
    return model


def _build_config(settings: HuggingFaceSettings, row_count: int) -> M2M100Config:
    return M2M100Config(
        vocab_size=row_count,
        d_model=settings.width,
        dropout=settings.dropout,
        attention_dropout=settings.dropout,
        max_position_embeddings=max(1024, settings.max_tokens + _POSITIONS_FOR_TAGS),
        # Gives the scaled embeddings the same magnitude as the positional encodings.
        init_std=0.7 * settings.width**-0.5,
        encoder_layers=settings.layers,
        decoder_layers=settings.layers,
        encoder_attention_heads=settings.heads,
        decoder_attention_heads=settings.heads,
        encoder_ffn_dim=settings.feed_forward,
        decoder_ffn_dim=settings.feed_forward,
        encoder_layerdrop=0.0,
        decoder_layerdrop=0.0,
    )


def _resize_embeddings(model: Any, vocabulary: Vocabulary) -> list[nn.Embedding]:
    """Append rows in place, which preserves weight tying, and return the token embeddings."""
    head = model.get_output_embeddings()
    row_count = len(head.weight)
    embeddings = [
        module
        for module in model.modules()
        if isinstance(module, nn.Embedding) and module.num_embeddings == row_count
    ]
    for weight in dict.fromkeys(module.weight for module in [*embeddings, head]):
        std, mean = torch.std_mean(weight.data, dim=0)
        new_rows = mean + std * torch.randn(vocabulary.size - row_count, weight.shape[1])
        for row, initial_ids in enumerate(
            vocabulary.added_tokens.values(), start=vocabulary.first_added_id - row_count
        ):
            if initial_ids:
                new_rows[row] = weight.data[initial_ids].mean(0) + 0.3 * (new_rows[row] - mean)
        weight.data = torch.cat([weight.data, new_rows])
    for bias in (head.bias, getattr(model, "final_logits_bias", None)):
        if bias is not None:
            bias.data = functional.pad(bias.data, (0, vocabulary.size - row_count))
    for embedding in embeddings:
        embedding.num_embeddings = vocabulary.size
    head.out_features = vocabulary.size
    for config in (model.config, model.config.get_text_config(decoder=True)):
        config.vocab_size = vocabulary.size
    return embeddings


def _add_lora(model: Any, rank: int) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    module_names = [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.Linear) and module is not model.get_output_embeddings()
    ]
    config = LoraConfig(r=rank, lora_alpha=2 * rank, lora_dropout=0.0, target_modules=module_names)
    inject_adapter_in_model(config, model)


def _add_row_deltas(model: Any, embeddings: list[nn.Embedding], vocabulary: Vocabulary) -> None:
    """Make only the added rows trainable: NLLB's whole embedding matrix is 40% of the model.

    The attribute name `added_rows` is a key of the stored weights.
    """
    head, added_count = model.get_output_embeddings(), len(vocabulary.added_tokens)
    deltas = {
        weight: nn.Parameter(torch.zeros(added_count, weight.shape[1]))
        for weight in dict.fromkeys(module.weight for module in [*embeddings, head])
    }
    model.added_rows = nn.ParameterList(deltas.values())
    for module in [*embeddings, head]:
        module.added_rows = deltas[module.weight]
        hook = _adjust_logits if module is head else _adjust_embeddings
        module.register_forward_hook(partial(hook, vocabulary.first_added_id))


def _adjust_embeddings(
    first_added_id: int, module: Any, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    # Row 0 is all zeros, and serves every pretrained token.
    delta_rows = functional.pad(module.added_rows, (0, 0, 1, 0))
    deltas = functional.embedding((inputs[0] - first_added_id + 1).clamp(min=0), delta_rows)
    return output + deltas * getattr(module, "embed_scale", 1.0)


def _adjust_logits(
    first_added_id: int, module: Any, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    output[..., first_added_id:] += functional.linear(inputs[0], module.added_rows)
    return output


def get_trainable_parameters(model: nn.Module) -> dict[str, nn.Parameter]:
    return {name: weights for name, weights in model.named_parameters() if weights.requires_grad}


@torch.no_grad()
def set_weights(model: nn.Module, weights: dict[str, Tensor]) -> None:
    parameters = get_trainable_parameters(model)
    if parameters.keys() != weights.keys():
        raise EngineError("The stored weights do not match this model. Train the run again.")
    for name, parameter in parameters.items():
        parameter.copy_(weights[name])


def save_best_weights(model: nn.Module, stage_directory: Path) -> None:
    parameters = get_trainable_parameters(model)
    tensors = {name: parameter.detach().cpu() for name, parameter in parameters.items()}
    # save_file would create mode 0600, which other users of a shared catalog cannot read.
    with write_atomically(stage_directory / BEST_WEIGHTS_FILE) as temporary_path:
        temporary_path.write_bytes(safetensors.torch.save(tensors))
