"""Semantic similarity of sentences, from a multilingual sentence-transformers model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from verseweave.adapters.engine import EngineError, require_modules

DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def compute_cosine_similarities(
    model: str, hypotheses: Sequence[str], references: Sequence[str]
) -> Any:
    """Return each pair's cosine similarity. An empty hypothesis gets 0."""
    products = _embed_sentences(model, tuple(hypotheses)) * _embed_sentences(
        model, tuple(references)
    )
    return products.sum(1) * [bool(text) for text in hypotheses]


# The references and the baseline run are embedded once for all comparisons.
@lru_cache(maxsize=12)
def _embed_sentences(model: str, texts: tuple[str, ...]) -> Any:
    return _load_model(model).encode(
        list(texts), normalize_embeddings=True, show_progress_bar=False
    )


@lru_cache(maxsize=1)
def _load_model(model: str) -> Any:
    require_modules(["sentence_transformers"], "study")
    from sentence_transformers import SentenceTransformer

    from verseweave.adapters.huggingface.hub import suppress_library_output

    try:
        with suppress_library_output():
            return SentenceTransformer(model)
    except (OSError, ValueError) as error:
        raise EngineError(f"Cannot load the model {model}: {error}") from None
