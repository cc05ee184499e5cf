"""The neural engines. This package imports no catalog code, so a job directory can include it."""

import os
from importlib import import_module
from typing import Any

from verseweave.adapters.engine import Engine
from verseweave.errors import get_choice

# OpenMP threads busy-wait at barriers. Beside another busy process, the default spin count made
# training dozens of times slower. The variable is read when torch is first imported.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# Each module defines `ENGINE`, and imports its neural framework lazily.
ENGINES = {
    "opennmt": "verseweave.adapters.opennmt",
    "huggingface": "verseweave.adapters.huggingface",
    "charword": "verseweave.adapters.charword",
}


def find_engine(name: str) -> Engine[Any]:
    return import_module(get_choice("engine", name, ENGINES)).ENGINE
