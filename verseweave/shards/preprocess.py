"""Text transforms for a shard's verses: lower-casing, normalisation, tokenisation and subwords."""

import io
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from verseweave.adapters.engine import require_modules
from verseweave.errors import InputError
from verseweave.text.tokenise import JOINER, Tokeniser, fold_case

TextTransform = Callable[[str], str]
# The private-use character that takes a name's place while a verse is transformed.
_NAME_PLACEHOLDER = "\uf8ff"


def build_normaliser(*, normalise: bool, lower: bool) -> TextTransform:
    """Return the transform that lower-cases and applies the Moses punctuation normaliser."""
    transforms: list[TextTransform] = [fold_case] if lower else []
    if normalise:
        require_modules(["sacremoses"])
        from sacremoses import MosesPunctNormalizer

        # Its rules for English would move commas across quotation marks.
        moses = MosesPunctNormalizer("none", norm_quote_commas=False, norm_numbers=False)
        transforms.append(moses.normalize)
    return compose_transforms(transforms)


def compose_transforms(transforms: Sequence[TextTransform]) -> TextTransform:
    def apply_transforms(text: str) -> str:
        for transform in transforms:
            text = transform(text)
        return text

    return apply_transforms


def train_bpe_model(texts: Sequence[str], vocabulary_size: int) -> Any:
    """Train one byte-pair encoding (BPE) for all the languages, as a `SentencePieceProcessor`."""
    require_modules(["sentencepiece"])
    import sentencepiece

    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(texts),
            model_writer=(model_buffer := io.BytesIO()),
            model_type="bpe",
            vocab_size=vocabulary_size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            normalization_rule_name="identity",
            user_defined_symbols=[_NAME_PLACEHOLDER],
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError:
        raise InputError(
            f"--bpe {vocabulary_size} is fewer pieces than the text has characters."
        ) from None
    return sentencepiece.SentencePieceProcessor(model_proto=model_buffer.getvalue())


def build_segmenter(sample_texts: Sequence[str], bpe_model: Any) -> TextTransform:
    """Return the transform that tokenises and, with a `bpe_model`, splits tokens into subwords.

    The tokeniser is learned from `sample_texts`. `detokenise` reverses both steps.
    """
    tokenise = Tokeniser.from_texts(sample_texts).tokenise

    @cache
    def split_token(token: str) -> str:
        word = token.removeprefix(JOINER) or token
        pieces = (piece.removeprefix("▁") for piece in bpe_model.encode(word, out_type=str))
        return token[: len(token) - len(word)] + (f" {JOINER}".join(filter(None, pieces)) or word)

    return lambda text: " ".join(map(split_token, tokenise(text)) if bpe_model else tokenise(text))
