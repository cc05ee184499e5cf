import subprocess
import sys
from importlib.util import find_spec

import pytest
from invented import write_tsv


@pytest.mark.slow
def test_command_does_not_import_installed_pandas(run_command, monkeypatch):
    assert find_spec("pandas")
    monkeypatch.setenv("PYTHONVERBOSE", "1")
    import_log = run_command("ingest", write_tsv("eng-x.tsv", {"MRK 1:1": "One."})).stderr
    assert "import 'pyarrow'" in import_log
    assert "import 'pandas'" not in import_log


@pytest.mark.slow
def test_other_packages_can_import_pandas():
    script = (
        "from verseweave.cli.imports import skip_optional_pandas; skip_optional_pandas(); "
        "import pyarrow; table = pyarrow.table({'a': [1]}); "
        "import pandas; print(table.to_pandas().shape)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "(1, 1)\n"
