"""Converting settings to OpenNMT's options. An unknown or ineffective option is an error."""

import shlex
from argparse import Namespace
from collections.abc import Callable, Collection
from typing import Any, NoReturn

from onmt import opts
from onmt.utils.parse import ArgumentParser

from verseweave.adapters.opennmt.presets import OpenNmtSettings
from verseweave.errors import InputError, build_unknown_error

CTRANSLATE2_OPTIONS = {
    *("adam_beta1", "adam_beta2", "adagrad_accumulator_init", "param_init", "normalization"),
    *("freeze_word_vecs_enc", "freeze_word_vecs_dec", "freeze_encoder", "freeze_decoder"),
    *("enc_layers", "dec_layers", "add_qkvbias", "add_ffnbias"),
}
"""The options that are compatible with CTranslate2, which silently ignores some others."""
_TRAINING_OPTIONS = {
    *CTRANSLATE2_OPTIONS,
    *("pos_ffn_activation_fn", "max_relative_positions", "relative_positions_buckets"),
    *("rotary_interleave", "rotary_theta", "rotary_dim", "position_encoding_type", "layer_norm"),
    *("norm_eps", "multiquery", "num_kv", "parallel_residual", "shared_layer_norm"),
    *("sliding_window", "use_ckpting", "encoder_type", "decoder_type", "cnn_kernel_width"),
    *("rnn_type", "input_feed", "bridge", "context_gate", "global_attention"),
}
_DECODING_OPTIONS = {
    *("length_penalty", "alpha", "coverage_penalty", "beta", "stepwise_penalty", "min_length"),
    *("block_ngram_repeat", "ignore_when_blocking", "random_sampling_topk"),
    *("random_sampling_topp", "random_sampling_temp"),
}


class _RaisingParser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"OpenNMT refuses an option: {message}.")


def parse_option_names(command_line: str) -> set[str]:
    flags = (word.partition("=")[0] for word in shlex.split(command_line) if word.startswith("-"))
    return {name for flag in flags if (name := flag.lstrip("-"))[:1].isalpha()}


def _parse_options(
    add_arguments: Callable[[Any], None],
    *,
    base_options: dict[str, Any],
    user_options: str,
    allowed_names: Collection[str],
) -> Namespace:
    add_arguments(parser := _RaisingParser())
    for name in sorted(parse_option_names(user_options) - set(allowed_names)):
        if f"--{name}" not in parser._option_string_actions:
            raise build_unknown_error("OpenNMT option", name, allowed_names)
        raise InputError(
            f"OpenNMT's option -{name} is a setting here, or has no effect. "
            f"These can be passed: {', '.join(sorted(allowed_names))}."
        )
    arguments = [
        f"--{name}" if value is True else f"--{name}={value}"
        for name, value in base_options.items()
        if value is not False
    ]
    return parser.parse_args([*arguments, *shlex.split(user_options)])


def build_training_options(settings: OpenNmtSettings) -> dict[str, Any]:
    """Return the equivalent of `settings` in an OpenNMT configuration file."""
    options: dict[str, Any] = {
        "hidden_size": settings.hidden_size,
        "heads": settings.heads,
        "transformer_ff": settings.transformer_ff,
        "dropout": settings.dropout,
        "attention_dropout": settings.attention_dropout,
        "label_smoothing": settings.label_smoothing,
        "optim": settings.optim,
        "learning_rate": settings.learning_rate,
        "max_grad_norm": settings.max_grad_norm,
        "batch_size": settings.batch_size,
        "batch_type": settings.batch_type,
        "enc_layers": settings.layers,
        "dec_layers": settings.layers,
        "word_vec_size": settings.word_vec_size or settings.hidden_size,
        "share_vocab": True,
        "share_embeddings": settings.share_embeddings,
        "share_decoder_embeddings": settings.share_embeddings,
        "self_attn_type": "scaled-dot",
        "normalization": settings.batch_type,
    }
    if settings.schedule == "noam":
        # Noam's peak rate rises as its warm-up shortens, so rescale to keep the configured peak.
        warmup_steps = settings.effective_warmup_steps
        options["learning_rate"] *= (warmup_steps / max(1, settings.warmup_steps)) ** 0.5
        options |= {"decay_method": "noam", "warmup_steps": warmup_steps}
    if not settings.is_transformer:
        return options | {"encoder_type": "rnn", "decoder_type": "rnn", "rnn_type": "LSTM"}
    return options | {
        "encoder_type": "transformer",
        "decoder_type": "transformer",
        "position_encoding": "max_relative_positions" not in parse_option_names(settings.options),
        "param_init": 0,
        "param_init_glorot": True,
        "adam_beta2": 0.998 if settings.schedule == "noam" else 0.98,
    }


def parse_training_options(settings: OpenNmtSettings) -> Namespace:
    options = _parse_options(
        opts.train_opts,
        # The parser requires these paths, which only OpenNMT's data loader would open.
        base_options=build_training_options(settings) | {"data": "unused", "src_vocab": "unused"},
        user_options=settings.options,
        allowed_names=_TRAINING_OPTIONS,
    )
    ArgumentParser.update_model_opts(options)
    ArgumentParser.validate_model_opts(options)
    return options


def parse_decoding_options(settings: OpenNmtSettings) -> Namespace:
    return _parse_options(
        opts.translate_opts,
        base_options={
            "model": "unused",
            "src": "unused",
            "beam_size": settings.beam,
            "min_length": 1,
            "max_length_ratio": 0,
            "ban_unk_token": True,
        },
        user_options=settings.decoding_options,
        allowed_names=_DECODING_OPTIONS,
    )
