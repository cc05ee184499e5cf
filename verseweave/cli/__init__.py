"""The `corpus` command: parse, make one API call, print."""

import atexit
import gc
import io
import os
import sys

from verseweave.cli.imports import skip_optional_pandas


def main() -> None:
    """Run the command line, turning every `CorpusError` into a message and exit status 1."""
    # Commands make few reference cycles, and collecting them costs a tenth of a short command.
    gc.set_threshold(200_000, 100, 100)
    atexit.register(gc.freeze)
    skip_optional_pandas()
    from verseweave.cli.app import app
    from verseweave.errors import CorpusError

    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a Windows pipe would default to a code page
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # The worker threads already use every core, and BLAS's thread pool slows start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app(prog_name="corpus")
    except CorpusError as error:
        from verseweave.cli.output import print_message

        print_message(f"Error: {error}")
        sys.exit(1)
