"""A model's tokeniser, extended with our symbols and with the characters that it cannot represent.

The tokeniser is not modified, and receives only the text between added tokens. Its `add_tokens`
would insert a space after each added token, and would match only after normalisation.
"""

import json
import re
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

from tokenizers import Tokenizer, models, pre_tokenizers, trainers
from transformers import AutoConfig, AutoTokenizer, NllbTokenizer

from verseweave.adapters.engine import EngineError
from verseweave.adapters.files import read_lines
from verseweave.adapters.huggingface.hub import locate_model
from verseweave.adapters.huggingface.languages import find_language_token, select_language_tokens
from verseweave.adapters.huggingface.presets import HuggingFaceSettings
from verseweave.adapters.huggingface.punctuation import normalise_punctuation

_ADDED_TOKENS_FILE, _TOKENISER_DIRECTORY = "added.json", "tokeniser"
_DIRECTION_TAG = re.compile(r"__opt_(src|tgt)_(.+)")
_LEADING_TAGS = re.compile(r"(?:(?:__opt_\S+|__synthetic)(?: |$))*")
_TARGET_TAG = re.compile(r"(?:__\S+ )*?__opt_tgt_(\S+)")
# A private-use character that is in no subword. Text between two keeps its outer whitespace.
_SENTINEL = "\U0010fffd"


class EncodedSource(NamedTuple):
    """A source line's token ids. `forced_ids` is the prefix of its translation."""

    tag_ids: list[int]
    text_ids: list[int]
    forced_ids: list[int]


class Vocabulary:
    """`added_tokens` are numbered from `first_added_id`. Each maps to the ids of the existing
    tokens whose embeddings initialise its own.

    `language_ids` maps each language to its token, and is empty if the model has no such tokens.
    """

    def __init__(
        self,
        tokeniser: Any,
        *,
        first_added_id: int,
        added_tokens: dict[str, list[int]],
        language_ids: dict[str, int],
        normalises_punctuation: bool = False,
    ) -> None:
        self.normalises_punctuation = normalises_punctuation
        self.tokeniser, self.first_added_id = tokeniser, first_added_id
        self.added_tokens, self.language_ids = added_tokens, language_ids
        self.size = first_added_id + len(added_tokens)
        self._added_ids = {token: index for index, token in enumerate(added_tokens, first_added_id)}
        self._tokens_by_id = dict(enumerate(added_tokens, first_added_id))
        self._special_ids = {*tokeniser.all_special_ids, *language_ids.values()}
        self._added_pattern = re.compile(f"({_build_alternation(added_tokens)})")
        self._prefix_length = len(self._run_tokeniser(_SENTINEL))
        self._suffix_length = len(self._run_tokeniser(f"a{_SENTINEL}")) - len(
            self._run_tokeniser("a")
        )
        self._encode_word = cache(self._encode_verbatim)

    @classmethod
    def from_directory(cls, directory: Path) -> "Vocabulary":
        values = json.loads((directory / _ADDED_TOKENS_FILE).read_text("utf-8"))
        return cls(
            AutoTokenizer.from_pretrained(directory / _TOKENISER_DIRECTORY),
            first_added_id=values["first"],
            added_tokens=values["added"],
            language_ids=values["languages"],
            normalises_punctuation=values.get("normalises_punctuation", False),
        )

    def _run_tokeniser(self, text: str, is_target: bool = True) -> list[int]:
        # Only OPUS-MT has a separate target vocabulary. Other models would require tgt_lang.
        keyword = "text_target" if is_target and hasattr(self.tokeniser, "spm_target") else "text"
        return self.tokeniser(**{keyword: text}, add_special_tokens=False)["input_ids"]

    def _encode_verbatim(self, text: str, is_target: bool) -> list[int]:
        """Encode `text` without adding or removing whitespace."""
        ids = []
        # The added tokens are at the odd indices.
        for index, segment in enumerate(self._added_pattern.split(text)):
            if index % 2:
                ids.append(self._added_ids[segment])
            elif segment:
                wrapped_ids = self._run_tokeniser(f"{_SENTINEL}{segment}{_SENTINEL}", is_target)
                ids += wrapped_ids[self._prefix_length : len(wrapped_ids) - self._suffix_length]
        return ids

    def encode_text(self, text: str, is_target: bool = True) -> list[int]:
        if self.normalises_punctuation:
            text = normalise_punctuation(text)
        return [
            token_id
            for word in text.split()
            for token_id in self._encode_word(f" {word}", is_target)
        ]

    def is_lossy(self, text: str) -> bool:
        """Return whether encoding and then decoding changes `text`."""
        return self.decode_ids(self._encode_verbatim(text, is_target=True)) != text

    def encode_source(self, line: str) -> EncodedSource:
        text = _LEADING_TAGS.sub("", line, count=1)
        source = EncodedSource([], self.encode_text(text, is_target=False), [])
        for tag in line[: len(line) - len(text)].split():
            match = _DIRECTION_TAG.fullmatch(tag)
            if match and match[2] in self.language_ids:
                prefix_ids = source.tag_ids if match[1] == "src" else source.forced_ids
                prefix_ids.insert(0, self.language_ids[match[2]])
            elif tag in self._added_ids:
                source.tag_ids.append(self._added_ids[tag])
            else:
                raise EngineError(f"The model was not trained with the tag {tag}.")
        return source

    def decode_ids(self, ids: Iterable[int]) -> str:
        """Return the text, including the space before its first word."""
        segments = []
        text_ids = (token_id for token_id in ids if token_id not in self._special_ids)
        for is_added, group in groupby(text_ids, lambda token_id: token_id >= self.first_added_id):
            if is_added:
                segments += [self._tokens_by_id[token_id] for token_id in group]
            else:
                # A model may have more embedding rows than its tokeniser has subwords.
                pieces = filter(None, self.tokeniser.convert_ids_to_tokens(list(group)))
                segments.append(self.tokeniser.convert_tokens_to_string(["a", *pieces, "a"])[1:-1])
        return "".join(segments)


def parse_target_language(source_line: str) -> str:
    """Return the language that the tags of `source_line` ask for, or "" if they name none."""
    match = _TARGET_TAG.match(source_line)
    return match[1] if match else ""


def _build_alternation(tokens: Iterable[str]) -> str:
    """Return a regular expression that matches the longest of `tokens`, or never if none."""
    return "|".join(map(re.escape, sorted(tokens, key=len, reverse=True))) or "(?!)"


def build_vocabulary(
    directory: Path, symbols: Sequence[str], settings: HuggingFaceSettings
) -> None:
    lines = read_lines(directory / "text.txt")
    if settings.normalise_punctuation:
        lines = list(map(normalise_punctuation, lines))
    tokeniser, row_count = (
        _load_tokeniser(settings.model)
        if settings.is_pretrained
        else (_train_tokeniser(lines, symbols, settings.vocabulary), settings.embedding_rows)
    )
    tokeniser.save_pretrained(directory / _TOKENISER_DIRECTORY)
    tokeniser = AutoTokenizer.from_pretrained(directory / _TOKENISER_DIRECTORY)
    first_added_id = max(row_count, max(tokeniser.get_vocab().values()) + 1)
    added_tokens, language_ids = _assign_symbols(tokeniser, first_added_id, symbols)
    words = {word for line in lines for word in line.split()}
    # Words are tested after characters, since normalisation may compose a letter with a mark.
    for texts in (set("".join(words)), [f" {word}" for word in words]):
        vocabulary = Vocabulary(
            tokeniser,
            first_added_id=first_added_id,
            added_tokens=dict(added_tokens),
            language_ids=language_ids,
        )
        characters = set("".join(filter(vocabulary.is_lossy, texts)))
        if " " in characters:
            characters -= {" ", *filter(str.isalnum, filter(str.isascii, characters))}
        for character in sorted(characters):
            # A character that normalisation changes is initialised from its normalised form.
            ids = set(vocabulary.encode_text(character)) - set(vocabulary.encode_text(_SENTINEL))
            added_tokens.setdefault(character, sorted(i for i in ids if i < first_added_id))
    values = {
        "first": first_added_id,
        "added": added_tokens,
        "languages": language_ids,
        "normalises_punctuation": settings.normalise_punctuation,
    }
    (directory / _ADDED_TOKENS_FILE).write_text(json.dumps(values, ensure_ascii=False), "utf-8")


def _load_tokeniser(model: str) -> tuple[Any, int]:
    """Return a pretrained model's tokeniser, and the row count of its embedding matrix."""
    directory = locate_model(model, include_weights=False)
    config = AutoConfig.from_pretrained(directory)
    if not config.is_encoder_decoder:
        raise EngineError(f"{model} is a {config.model_type}, not a sequence-to-sequence model.")
    return AutoTokenizer.from_pretrained(directory), config.get_text_config(decoder=True).vocab_size


def _train_tokeniser(lines: Sequence[str], symbols: Sequence[str], vocabulary_size: int) -> Any:
    """Train byte-pair encoding on `lines`, and wrap it in NLLB's tokeniser class."""
    symbol_pattern, tokeniser = re.compile(_build_alternation(symbols)), Tokenizer(models.BPE())
    tokeniser.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Metaspace(), pre_tokenizers.Punctuation()]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=vocabulary_size,
        special_tokens=["<s>", "<pad>", "</s>", "<unk>"],
        initial_alphabet=["a"],
        show_progress=False,
    )
    tokeniser.train_from_iterator((symbol_pattern.sub("", line) for line in lines), trainer)
    bpe_model = json.loads(tokeniser.to_str())["model"]
    merges: list[Any] = [tuple(pair) for pair in bpe_model["merges"]]
    return NllbTokenizer(vocab=bpe_model["vocab"], merges=merges)


def _assign_symbols(
    tokeniser: Any, first_added_id: int, symbols: Sequence[str]
) -> tuple[dict[str, list[int]], dict[str, int]]:
    """Return `Vocabulary`'s `added_tokens` and `language_ids` for `symbols`."""
    token_ids = tokeniser.get_vocab()
    special_tokens = {
        *tokeniser.all_special_tokens,
        *tokeniser.get_added_vocab(),
        *getattr(tokeniser, "lang_token_to_id", ()),  # M2M100 has a separate table
    }
    code_ids = {
        code: tokeniser.convert_tokens_to_ids(code)
        for code in select_language_tokens(special_tokens)
    }
    added_tokens: dict[str, list[int]] = {}
    language_ids: dict[str, int] = {}
    for symbol in symbols:
        match = _DIRECTION_TAG.fullmatch(symbol)
        if not (match and code_ids):
            # OPUS-MT selects the target with a token such as >>deu<< at the start of the source.
            opus_id = token_ids.get(symbol.replace("__opt_tgt_", ">>") + "<<")
            added_tokens[symbol] = [] if opus_id is None else [opus_id]
        elif (language := match[2]) not in language_ids:
            code = find_language_token(language, code_ids)
            if code and code_ids[code] not in language_ids.values():
                language_ids[language] = code_ids[code]
            else:
                language_ids[language] = first_added_id + len(added_tokens)
                added_tokens[f"__opt_tgt_{language}"] = (
                    [code_ids[code]] if code else list(code_ids.values())
                )
    return added_tokens, language_ids
