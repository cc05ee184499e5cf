"""A joint SentencePiece vocabulary with OpenNMT's special ids, so that ids need no mapping."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from verseweave.adapters.engine import EngineError

UNKNOWN_ID, PAD_ID, START_ID, END_ID = range(4)
_MODEL_FILE = "pieces.model"
_MIN_MERGES = 100


def train_tokeniser(directory: Path, symbols: Sequence[str], vocabulary_size: int) -> None:
    import sentencepiece

    text = (directory / "text.txt").read_bytes().decode()
    symbols = list(dict.fromkeys(symbols))
    # SentencePiece ignores characters inside symbols, and aborts if a required one is absent.
    symbol_pattern = "|".join(map(re.escape, sorted(symbols, key=len, reverse=True)))
    alphabet = "".join(sorted(set(re.sub(symbol_pattern, "", text)) - set(" \n\r\t\0▁▅")))
    model_buffer = io.BytesIO()
    try:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(text.split("\n")),
            model_writer=model_buffer,
            model_type="bpe",
            vocab_size=max(vocabulary_size, len(alphabet) + len(symbols) + _MIN_MERGES),
            hard_vocab_limit=False,
            character_coverage=1.0,
            required_chars=alphabet,
            # Otherwise a glottal apostrophe or a tone digit would always end a piece.
            split_by_unicode_script=False,
            max_sentence_length=1 << 24,
            normalization_rule_name="identity",
            user_defined_symbols=symbols,
            unk_id=UNKNOWN_ID,
            pad_id=PAD_ID,
            bos_id=START_ID,
            eos_id=END_ID,
            pad_piece="<blank>",
            num_threads=1,
            minloglevel=2,
        )
    except RuntimeError as error:
        raise EngineError(f"SentencePiece could not learn a vocabulary: {error}") from None
    (directory / _MODEL_FILE).write_bytes(model_buffer.getvalue())


def load_tokeniser(directory: Path) -> Any:
    import sentencepiece

    return sentencepiece.SentencePieceProcessor(model_proto=(directory / _MODEL_FILE).read_bytes())
