import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from verseweave.align.tokens import encode_tokens
from verseweave.text.tokenise import Tokeniser


def tokenise_batch(texts):
    surface_forms, token_ids, _, verse_starts = encode_tokens(
        pa.array(texts, pa.string()), Tokeniser().split_tokens
    )
    flat_tokens = surface_forms.take(token_ids).to_pylist()
    return [
        flat_tokens[verse_starts[index] : verse_starts[index + 1]] for index in range(len(texts))
    ]


@given(st.lists(st.text("aÉʼ’-,.!  1\u0301कि约旦ก", max_size=20), max_size=5))
def test_batch_tokenisation_matches_tokeniser(texts):
    assert tokenise_batch(texts) == list(map(Tokeniser().split_tokens, texts))


def test_fast_path_excludes_unspaced_scripts():
    texts = [
        f"{2 * chr(code_point)}," for code_point in range(0x21, 0x3400) if chr(code_point).isalpha()
    ]
    assert tokenise_batch(texts) == list(map(Tokeniser().split_tokens, texts))
