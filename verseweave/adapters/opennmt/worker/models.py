"""OpenNMT's model: its device, its precision, its checkpoint format, and patches for speed."""

from argparse import Namespace
from functools import partial
from typing import Any

import numpy as np
import torch
from onmt import model_builder
from onmt.encoders.rnn_encoder import RNNEncoder
from onmt.inputters.inputter import dict_to_vocabs
from onmt.modules.multi_headed_attn import MultiHeadedAttention
from onmt.utils.misc import sequence_mask
from torch.nn.utils import rnn

from verseweave.adapters.checkpoints import Checkpoint
from verseweave.adapters.devices import DTYPE_NAMES, select_device
from verseweave.adapters.distributed import get_rank
from verseweave.adapters.engine import EngineError
from verseweave.adapters.opennmt.presets import OpenNmtSettings
from verseweave.adapters.transfers import copy_to_device

BEST_WEIGHTS_FILE = "best.pt"


def count_processes(settings: OpenNmtSettings) -> int:
    """Return `processes`, capped at the GPU count if there are GPUs. 0 means one for each GPU."""
    gpu_count = torch.cuda.device_count() if torch.cuda.is_available() else 0
    return min(settings.processes or gpu_count, gpu_count or settings.processes) or 1


def configure_device(settings: OpenNmtSettings) -> torch.device:
    """Select this process's device, and allow TensorFloat-32 there unless `precision` is fp32."""
    device = select_device(get_rank())
    if device.type == "cuda" and settings.precision != "fp32":
        torch.set_float32_matmul_precision("high")
    return device


def select_dtype(device: torch.device, settings: OpenNmtSettings) -> torch.dtype:
    precision = settings.precision
    if precision == "fp16" and device.type != "cuda":
        raise EngineError("The precision fp16 needs an NVIDIA or AMD GPU. Set precision=auto.")
    # Under autocast, cuDNN runs an LSTM in fp16 even if bf16 is requested, with no loss scaling.
    if precision == "auto" and settings.is_transformer:
        if device.type == "cuda":
            major_version = torch.cuda.get_device_capability(device)[0]
            precision = "bf16" if major_version >= 8 else "fp16" if major_version == 7 else "fp32"
        elif device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)():
            # In a narrow model, the casts cost more than bf16 saves.
            precision = "bf16" if settings.hidden_size >= 256 else "fp32"
    return getattr(torch, DTYPE_NAMES.get(precision, "float32"))


def serialise_vocabulary(tokeniser: Any) -> dict[str, Any]:
    """Return the `vocab` entry of an OpenNMT checkpoint."""
    tokens = tokeniser.id_to_piece(list(range(len(tokeniser))))
    return {"src": tokens, "tgt": tokens, "data_task": "seq2seq", "decoder_start_token": "<s>"}


def build_model(options: Namespace, vocabulary: dict[str, Any], device: torch.device) -> Any:
    return model_builder.build_model(
        options, options, dict_to_vocabs(vocabulary), checkpoint=None, device_id=-1
    ).to(device)


def serialise_model(model: Any, options: Namespace, vocabulary: dict[str, Any]) -> Checkpoint:
    """Return a checkpoint in OpenNMT's format, which OpenNMT's tools can open."""
    weights = {
        name: tensor
        for name, tensor in model.state_dict().items()
        if not name.startswith("generator.")
    }
    generator = dict(model.generator.state_dict())
    return {"model": weights, "generator": generator, "vocab": vocabulary, "opt": options}


def restore_weights(model: Any, checkpoint: Checkpoint) -> None:
    """Load only the weights. OpenNMT's loader would also restore the dropout and step count."""
    generator = {f"generator.{name}": tensor for name, tensor in checkpoint["generator"].items()}
    torch.nn.Module.load_state_dict(model, checkpoint["model"] | generator)


def patch_for_speed(model: Any, options: Namespace) -> None:
    """Use torch's fused attention in training, and remove host-device synchronisation."""
    if options.encoder_type == "transformer":
        model.encoder.forward = partial(_encode_padded, model.encoder)
    if takes_host_lengths(model):
        model.encoder.forward = partial(_encode_packed, model.encoder)
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.forward = partial(_apply_dropout, module)  # type: ignore[method-assign]
    if not (options.max_relative_positions or options.num_kv or options.sliding_window):
        for name, module in model.named_modules():
            if isinstance(module, MultiHeadedAttention):
                is_causal = name.startswith("decoder") and module.attn_type == "self"
                module.forward = partial(_compute_attention, module, is_causal)


def takes_host_lengths(model: Any) -> bool:
    """Return whether, in training, the patched encoder takes its source lengths on the CPU."""
    return isinstance(model.encoder, RNNEncoder) and not model.encoder.no_pack_padded_seq


def _encode_padded(encoder: Any, source: Any, lengths: Any) -> Any:
    """Run a transformer encoder. OpenNMT's reads the longest of `lengths` back from the device."""
    states, width = encoder.embeddings(source), source.size(1)
    mask = sequence_mask(lengths, width)[:, None, None].expand(-1, -1, width, -1)
    for layer in encoder.transformer:
        states = layer(states, mask)
    return encoder.layer_norm(states), None, lengths


def _encode_packed(encoder: Any, source: Any, lengths: Any) -> Any:
    """Run a recurrent encoder. In training, `lengths` is on the CPU and in descending order."""
    if not encoder.training:
        return RNNEncoder.forward(encoder, source, lengths)
    packed_states, final_state = encoder.rnn(
        rnn.pack_padded_sequence(encoder.embeddings(source), lengths, batch_first=True)
    )
    return (
        rnn.pad_packed_sequence(packed_states, batch_first=True)[0],
        encoder._bridge(final_state) if encoder.use_bridge else final_state,
        copy_to_device(lengths, source.device),
    )


def _apply_dropout(module: Any, values: Any) -> Any:
    """On a CPU, draw the mask with NumPy: torch's generator takes a fifth of a step."""
    is_eager_cpu = values.device.type == "cpu" and not torch.compiler.is_compiling()
    if not (is_eager_cpu and module.training and module.p):
        return torch.nn.Dropout.forward(module, values)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(values.numel() // 4 + 1)
    keep_mask = bits.view(np.uint16)[: values.numel()] >= round(module.p * 2**16)
    mask = torch.from_numpy(keep_mask.view(np.uint8)).view(values.shape).to(values.dtype)
    return values * mask / (1 - module.p)


def _compute_attention(
    module: Any, is_causal: bool, key: Any, value: Any, query: Any, mask: Any = None, **kwargs: Any
) -> Any:
    if not module.training:
        return MultiHeadedAttention.forward(module, key, value, query, mask, **kwargs)
    projections = module.linear_query(query), module.linear_keys(key), module.linear_values(value)
    # [batch, head, position, head dimension]
    queries, keys, values = (
        tensor.unflatten(2, (module.head_count, -1)).transpose(1, 2) for tensor in projections
    )
    if query.device.type == "cpu" and module.dropout_p:
        # On a CPU, torch has no fused attention with dropout.
        scores = queries @ keys.transpose(2, 3) / queries.size(3) ** 0.5
        causal_mask = torch.ones(scores.shape[2:], dtype=torch.bool).triu(1)
        scores = scores.masked_fill(causal_mask if is_causal else mask[:, :, :1], -torch.inf)
        context = module.dropout(scores.softmax(3)) @ values
    else:
        # Padding is on the right, so a causal mask also masks it.
        context = torch.nn.functional.scaled_dot_product_attention(
            queries,
            keys,
            values,
            attn_mask=None if is_causal else ~mask[:, :, :1],
            dropout_p=module.dropout_p,
            is_causal=is_causal,
        )
    return module.final_linear(context.transpose(1, 2).flatten(2)), None
