"""Shims that let OpenNMT-py 3.5.1 run on current torch, without its unused dependencies."""

import argparse
import sys
import warnings
from collections.abc import Iterable, Sequence
from types import ModuleType
from typing import Any

from verseweave.adapters.engine import EngineError
from verseweave.adapters.opennmt.installation import PYTHON_VARIABLE, VERSION


class Vocab:
    """The part of `pyonmttok.Vocab` that OpenNMT calls. pyonmttok has no wheel for Python 3.13."""

    def __init__(
        self, tokens: Iterable[str], special_tokens: Sequence[str] = (), **limits: int
    ) -> None:
        self.ids_to_tokens = list(dict.fromkeys([*special_tokens, *tokens]))
        self.tokens_to_ids = {token: index for index, token in enumerate(self.ids_to_tokens)}
        self.default_id = self.tokens_to_ids.get("<unk>", 0)

    def __len__(self) -> int:
        return len(self.ids_to_tokens)

    def __contains__(self, token: str) -> bool:
        return token in self.tokens_to_ids

    def __call__(self, tokens: Iterable[str]) -> list[int]:
        return [self.tokens_to_ids.get(token, self.default_id) for token in tokens]

    def add_token(self, token: str) -> None:
        self.tokens_to_ids[token] = len(self)
        self.ids_to_tokens.append(token)

    def lookup_token(self, token: str) -> int:
        return self.tokens_to_ids.get(token, self.default_id)

    def lookup_index(self, index: int) -> str:
        return self.ids_to_tokens[index]

    __getitem__ = lookup_token


def import_opennmt() -> None:
    warnings.simplefilter("ignore", FutureWarning)
    stub_modules: dict[str, dict[str, Any]] = {
        "spacy": {},
        "fasttext": {},
        "ahocorasick": {},
        "rapidfuzz": {"fuzz": None, "process": None},
        "pyonmttok": {"Vocab": Vocab, "build_vocab_from_tokens": Vocab},
    }
    for name, members in stub_modules.items():
        sys.modules[name] = ModuleType(name)
        vars(sys.modules[name]).update(members)
    # Both are optional, and take seconds to import. CTranslate2 is imported only for decoding.
    modules: dict[str, Any] = sys.modules
    modules["transformers"] = modules["ctranslate2"] = None
    import onmt
    import torch

    del modules["ctranslate2"]
    if onmt.__version__ != VERSION:
        raise EngineError(
            f"{sys.executable} has OpenNMT-py {onmt.__version__}, not {VERSION}. "
            f"Install that there, or unset {PYTHON_VARIABLE}."
        )
    if hasattr(torch.serialization, "add_safe_globals"):
        torch.serialization.add_safe_globals([argparse.Namespace])
