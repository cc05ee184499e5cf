"""Download and parse the CSV tables that eBible.org and Glottolog publish."""

import csv
import io
from collections.abc import Iterator, Sequence

from verseweave.errors import InputError
from verseweave.fileio.inputs import make_file_input
from verseweave.ingest.fetch.download import CachedDownloader, FetchError


def fetch_table(
    downloader: CachedDownloader, name: str, required_columns: Sequence[str]
) -> Iterator[dict[str, str]]:
    """Yield the rows of the file `name`. Raise `FetchError` if it lacks `required_columns`."""
    path = downloader.fetch_file(name)
    try:
        rows = csv.DictReader(io.StringIO(make_file_input(path).read_text()), restval="")
        if missing_columns := [
            column for column in required_columns if column not in (rows.fieldnames or [])
        ]:
            raise InputError(f"it has no column {missing_columns[0]}")
        yield from rows
    except (InputError, csv.Error) as error:
        downloader.evict_file(name)
        raise FetchError(
            f"{downloader.url}/{name} is not the table expected: {error}. Check --base-url."
        ) from None
