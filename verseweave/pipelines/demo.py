"""The public-domain Bibles of the `demo` extra, and the pipeline that the demo runs."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from verseweave.catalog.output import OutputPath
from verseweave.catalog.snapshot import Snapshot
from verseweave.errors import CorpusError
from verseweave.runs.context import Context
from verseweave.schemas.names import parse_name_list
from verseweave.schemas.records import Score
from verseweave.schemas.refs import format_ref

_PACKAGES = {
    "enm-wycliffe": "wyc",
    "eng-web": "web",
    "eng-asv": "asv",
    "eng-ylt": "ylt",
    "eng-tyndale": "tyn",
}
# pythonbible uses the same BBCCCVVV verse keys as the catalog for the first 66 books.
_LAST_KEY = 66_999_999


@dataclass(frozen=True)
class DemoConfig:
    """The fixed arguments of the demo."""

    target: str = "enm-wycliffe"
    sources: str = "eng-asv,eng-tyndale,eng-ylt,eng-web"
    seed: str = "LUK"
    passages: str = "MRK"
    run: str = "first"
    licence: str = "Public Domain"


DEMO = DemoConfig()


def run_demo(
    context: Context, open_snapshot: Callable[[], Snapshot], directory: OutputPath
) -> list[Score]:
    """Ingest the Bibles, draft and score. `open_snapshot` returns the latest catalog version."""
    # Imported lazily, because `corpus demo` uses only `write_bibles` and `DEMO` from this module.
    from verseweave.ingest.options import IngestOptions
    from verseweave.ingest.pipeline import ingest_paths
    from verseweave.pipelines.draft import DraftRequest, run_draft
    from verseweave.pipelines.score import evaluate_runs

    paths, options = write_bibles(directory / "bibles"), IngestOptions(licence=DEMO.licence)
    ingest_paths(open_snapshot(), paths, options, context.workers, context.progress)
    request = DraftRequest(
        target=DEMO.target,
        seed_passages=DEMO.seed,
        passages=DEMO.passages,
        sources=parse_name_list(DEMO.sources),
        run_name=DEMO.run,
    )
    run_draft(context, open_snapshot(), request)
    return evaluate_runs(context, open_snapshot(), [DEMO.run])


def write_bibles(directory: OutputPath) -> list[Path]:
    """Write each installed Bible as a `ref<TAB>text` file, and return the paths."""
    output_paths = [directory / f"{edition}.tsv" for edition in _PACKAGES]
    for output_path in output_paths:
        output_path.check_writable()
    for output_path, package_suffix in zip(output_paths, _PACKAGES.values(), strict=True):
        try:
            bible = import_module(f"pythonbible_{package_suffix}.plain_text_readers_bible").bible
        except ImportError:
            raise CorpusError(
                'The demo needs its Bibles. In the checkout, run: pip install ".[demo]"'
            ) from None
        verses = (
            (key, bible.get_scripture(key))
            for key in sorted(bible.get_verse_ids())
            if key <= _LAST_KEY
        )
        lines = [f"{format_ref(key)}\t{' '.join(text.split())}\n" for key, text in verses if text]
        with output_path.write_file() as temporary_path:
            temporary_path.write_text("".join(lines), encoding="utf-8", newline="\n")
    return [output_path.path for output_path in output_paths]
