"""The archive of a job's input files."""

from pathlib import Path

import numpy as np
import pytest

from verseweave.adapters.engine import EngineError
from verseweave.adapters.line_archive import ARCHIVE_FILE, pack_files, unpack_files

VERSE = "Im Anfang schuf __NE0 die Himmel."
CONTENTS = {
    "first/train.src": f"__opt_src_a __opt_tgt_b {VERSE}\n<2cc> {VERSE}\n__NE0 said\n" * 20_000,
    "first/train.refs": "GEN 1:1\taaa\tbbb\n",
    "second/train.tgt": f"{VERSE}\n\n起初\r\u2028 \n",
    "second/lines.json": "[]",
    "second/empty.txt": "",
}


@pytest.fixture
def models_directory():
    paths = [Path("models", name) for name in CONTENTS]
    for path, text in zip(paths, CONTENTS.values(), strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
    pack_files(Path("models"), paths)
    return Path("models")


def test_archive_stores_verse_once_and_restores_requested_files_exactly(models_directory):
    with np.load(models_directory / ARCHIVE_FILE) as archive:
        assert archive["segments"].tobytes().count(VERSE.encode()) == 1
    unpack_files(models_directory, ["second"])
    assert not any((models_directory / "first").iterdir())
    unpack_files(models_directory, ["first"])
    assert {name: (models_directory / name).read_bytes().decode() for name in CONTENTS} == CONTENTS


def test_truncated_archive_raises_engine_error(models_directory):
    path = models_directory / ARCHIVE_FILE
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(EngineError, match="Copy the job directory again"):
        unpack_files(models_directory, ["first"])
