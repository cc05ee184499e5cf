"""An edition as a sequence of word ids, and the n-grams that may be a form of a name."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from verseweave.align.tokens import EncodedTokens, encode_tokens
from verseweave.align.vocabulary import encode_strings
from verseweave.jit import kernel
from verseweave.text.tokenise import APOSTROPHES, HYPHENS, Tokeniser, fold_tokens

# Chinese and Japanese write a dot between the parts of a foreign name.
_NAME_SEPARATORS = "・·‧"
CONNECTORS = (None, " ", "", *HYPHENS, *_NAME_SEPARATORS, *APOSTROPHES)
"""The strings that may join two words within one form. None represents any other separator."""
NO_CONNECTOR, SPACE_CONNECTOR, EMPTY_CONNECTOR = range(3)
FIRST_APOSTROPHE_CONNECTOR = CONNECTORS.index(APOSTROPHES[0])
MAX_NAME_LENGTH = 100
"""In characters. A longer word is not detected as a name, or compared with one approximately."""

_CONNECTOR_COUNT = len(CONNECTORS)
_MIN_CAPITAL_RATE = 0.005
_MAX_NGRAM_LENGTH = 7
_MAX_NGRAM_SPACES = 2
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_SAMPLE_VERSE_COUNT = 1000
# Split at these apostrophes, so that names are found in d'Abraham and David's.
_INNER_APOSTROPHE = regex.compile(rf"([{APOSTROPHES}])(?<=\w.)(?=\w)")


@dataclass(frozen=True)
class WordSequence:
    """The word tokens of a list of verses, concatenated, without punctuation tokens."""

    surface_forms: list[str]
    tokens: np.ndarray
    """Each token's index in `surface_forms`."""
    verse_starts: np.ndarray
    connectors: np.ndarray
    """The index in `CONNECTORS` of the separator before each token."""
    is_sentence_start: np.ndarray
    """Whether each token may start a sentence, in which case a capital does not indicate a name."""

    @classmethod
    def from_texts(cls, texts: Sequence[str] | pa.Array) -> "WordSequence":
        column = texts if isinstance(texts, pa.Array) else pa.array(texts, pa.string())
        verse_chunks = pc.split_pattern(column, " ")
        chunks = verse_chunks.flatten().dictionary_encode()
        vocabulary, chunk_tokens, _, chunk_starts = _tokenise_chunks(chunks.dictionary, column)
        chunk_ids = chunks.indices.to_numpy()
        max_word_count = np.diff(chunk_starts) @ np.bincount(
            chunk_ids, minlength=len(chunks.dictionary)
        )
        tokens, connectors, is_sentence_start = (
            np.empty(max_word_count, dtype) for dtype in (np.int32, np.int8, bool)
        )
        verse_starts = np.zeros(len(column) + 1, np.int64)
        _extract_words(
            verse_chunks.offsets.to_numpy(),
            chunk_ids,
            chunk_starts,
            chunk_tokens,
            np.asarray(pc.match_substring_regex(vocabulary, r"[\pL\pN]")),
            np.asarray(pc.equal(vocabulary, ",")),
            np.array(pc.index_in(vocabulary, pa.array(CONNECTORS)).fill_null(NO_CONNECTOR)),
            (tokens, verse_starts, connectors, is_sentence_start),
        )
        word_count = verse_starts[-1]
        return cls(
            surface_forms=vocabulary.to_numpy(zero_copy_only=False).tolist(),
            tokens=tokens[:word_count],
            verse_starts=verse_starts,
            connectors=connectors[:word_count],
            is_sentence_start=is_sentence_start[:word_count],
        )

    @cached_property
    def lowercase_forms(self) -> list[str]:
        """`surface_forms` in lower case."""
        return fold_tokens(self.surface_forms)

    @cached_property
    def lowercase_encoding(self) -> tuple[list[str], np.ndarray]:
        """The lower-case vocabulary, and each token's index in it."""
        vocabulary, word_ids = encode_strings(self.lowercase_forms)
        return vocabulary, word_ids[self.tokens]

    @cached_property
    def has_capital(self) -> np.ndarray:
        """Whether each token contains a capital at any position, as in Zulu uJesu."""
        return np.array(list(map(str.__ne__, self.surface_forms, self.lowercase_forms)), bool)[
            self.tokens
        ]

    @cached_property
    def is_cased(self) -> bool:
        return bool(self.has_capital.sum() > _MIN_CAPITAL_RATE * len(self.tokens))

    @cached_property
    def verse_indices(self) -> np.ndarray:
        return np.repeat(
            np.arange(len(self.verse_starts) - 1, dtype=np.int32), np.diff(self.verse_starts)
        )

    def get_ngram_text(self, first_token: int, token_count: int) -> str:
        """Return the original text of the `token_count` tokens from `first_token`."""
        if token_count == 1:
            return self.surface_forms[self.tokens[first_token]]
        later_indices = range(first_token + 1, first_token + token_count)
        later_parts = (
            f"{CONNECTORS[self.connectors[index]]}{self.surface_forms[self.tokens[index]]}"
            for index in later_indices
        )
        return self.surface_forms[self.tokens[first_token]] + "".join(later_parts)


def _tokenise_chunks(chunks: pa.Array, column: pa.Array) -> EncodedTokens:
    """Tokenise `chunks`, the distinct space-separated strings of the verses in `column`."""
    sample = column.take(
        np.arange(0, len(column), len(column) // _SAMPLE_VERSE_COUNT + 1)
    ).to_pylist()
    tokeniser = Tokeniser.from_texts(sample)

    def split_text(text: str) -> list[str]:
        return tokeniser.split_tokens(_INNER_APOSTROPHE.sub(r" \1 ", text, concurrent=False))

    return encode_tokens(chunks, split_text)


@kernel
def _extract_words(
    verse_chunk_starts: np.ndarray,
    chunk_ids: np.ndarray,
    chunk_starts: np.ndarray,
    chunk_tokens: np.ndarray,
    is_word: np.ndarray,
    is_comma: np.ndarray,
    connector_by_token: np.ndarray,
    outputs: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
) -> None:
    """Expand each verse's chunks into `outputs`, which are the arrays of a `WordSequence`."""
    tokens, verse_starts, connectors, is_sentence_start = outputs
    word_count = 0
    for verse_index in range(len(verse_starts) - 1):
        follows_word = follows_comma = False
        for chunk_id in chunk_ids[
            verse_chunk_starts[verse_index] : verse_chunk_starts[verse_index + 1]
        ]:
            connector = SPACE_CONNECTOR if follows_word else NO_CONNECTOR
            for token_index in range(chunk_starts[chunk_id], chunk_starts[chunk_id + 1]):
                token = chunk_tokens[token_index]
                if is_word[token]:
                    tokens[word_count], connectors[word_count] = token, connector
                    is_sentence_start[word_count] = connector == NO_CONNECTOR and not follows_comma
                    word_count, connector = word_count + 1, EMPTY_CONNECTOR
                else:
                    connector = connector_by_token[token] * (connector == EMPTY_CONNECTOR)
                follows_word, follows_comma = is_word[token], is_comma[token]
        verse_starts[verse_index + 1] = word_count


@dataclass(frozen=True)
class TokenNgrams:
    """N-grams in text order. A type id identifies the folded text and first-word capitalisation."""

    first_tokens: np.ndarray
    lengths: np.ndarray
    type_ids: np.ndarray
    has_space: np.ndarray
    """Whether each n-gram contains a space."""

    @classmethod
    def from_words(cls, words: WordSequence, is_joinable: np.ndarray) -> "TokenNgrams":
        """List all unigrams, and the n-grams in which `is_joinable` holds for each later token."""
        vocabulary, word_ids = words.lowercase_encoding
        is_joinable = np.r_[is_joinable, False]
        max_count = len(word_ids) + (_MAX_NGRAM_LENGTH - 1) * np.count_nonzero(is_joinable)
        first_tokens, lengths, type_ids, has_space = columns = tuple(
            np.empty(max_count, dtype) for dtype in (np.int64, np.int8, np.int64, bool)
        )
        ngram_count = _list_ngrams(
            word_ids, words.has_capital, words.connectors, is_joinable, len(vocabulary), columns
        )
        return cls(
            first_tokens=first_tokens[:ngram_count],
            lengths=lengths[:ngram_count],
            type_ids=type_ids[:ngram_count],
            has_space=has_space[:ngram_count],
        )


@kernel
def _list_ngrams(
    word_ids: np.ndarray,
    has_capital: np.ndarray,
    connectors: np.ndarray,
    is_joinable: np.ndarray,
    vocabulary_size: int,
    outputs: tuple[np.ndarray, ...],
) -> int:
    """Fill `outputs`, which are the arrays of a `TokenNgrams`, and return the n-gram count."""
    first_tokens, lengths, type_ids, has_space = outputs
    # An open-addressing hash table from (prefix type, connector, last word) to a type id.
    slot_count = np.uint64(len(first_tokens) - len(word_ids) + 1)
    hash_table = np.zeros((slot_count, 2), np.int64)
    ngram_count, type_count = 0, 2 * vocabulary_size
    for first_token in range(len(word_ids)):
        type_id, space_count = 2 * word_ids[first_token] + has_capital[first_token], 0
        for length in range(1, _MAX_NGRAM_LENGTH + 1):
            first_tokens[ngram_count], lengths[ngram_count] = first_token, length
            type_ids[ngram_count], has_space[ngram_count] = type_id, space_count > 0
            ngram_count, next_token = ngram_count + 1, first_token + length
            if length == _MAX_NGRAM_LENGTH or not is_joinable[next_token]:
                break
            space_count += connectors[next_token] == SPACE_CONNECTOR
            if space_count > _MAX_NGRAM_SPACES:
                break
            key = (type_id * _CONNECTOR_COUNT + connectors[next_token]) * vocabulary_size
            key += word_ids[next_token]
            slot = np.int64((np.uint64(key) * _HASH_MULTIPLIER >> 32) * slot_count >> 32)
            while hash_table[slot, 1] and hash_table[slot, 0] != key:
                slot = (slot + 1) % len(hash_table)
            if not hash_table[slot, 1]:
                hash_table[slot, 0], hash_table[slot, 1] = key, type_count
                type_count += 1
            type_id = hash_table[slot, 1]
    return ngram_count
