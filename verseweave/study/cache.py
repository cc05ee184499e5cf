"""The results that a study has already computed, so that running it again repeats no work."""

import json
from collections.abc import Callable, Sequence
from typing import Any

from verseweave.catalog.output import OutputPath
from verseweave.catalog.versions import belongs_to_run
from verseweave.schemas.relations import Kind
from verseweave.study.protocol import StudyCorpus, open_snapshot
from verseweave.study.runs import compute_digest


class ResultCache:
    """JSON values by key, stored in one file. A missing or damaged file counts as empty."""

    def __init__(self, corpus: StudyCorpus, output: OutputPath) -> None:
        self._corpus, self._output = corpus, output
        try:
            self._values: dict[str, Any] = json.loads(output.path.read_text("utf-8"))
        except (OSError, ValueError):
            self._values = {}

    def get_value(self, key: str) -> Any:
        return self._values.get(key)

    def set_value(self, key: str, value: Any) -> None:
        """Store `value` under `key`, and rewrite the file."""
        self._values[key] = value
        with self._output.write_file() as temporary_path:
            temporary_path.write_text(json.dumps(self._values), encoding="utf-8")

    def get_or_compute(
        self, parameters: object, run_names: Sequence[str], compute_value: Callable[[], Any]
    ) -> Any:
        """Return `compute_value()`, cached by `parameters` and the runs' catalog entries."""
        entries = open_snapshot(self._corpus).entries
        run_entries = [
            (entry.id, entry.file, entry.inputs)
            for run_name in run_names
            for entry in [*entries[Kind.RUN].values(), *entries[Kind.HYPOTHESES].values()]
            if belongs_to_run(entry, run_name)
        ]
        key = compute_digest(parameters, run_entries)
        if key not in self._values:
            self.set_value(key, compute_value())
        return self._values[key]
