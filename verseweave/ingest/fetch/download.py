"""HTTP downloads through a local cache, with retries, revalidation and resumption."""

import hashlib
import json
import os
import time
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Self
from urllib.parse import quote

import platformdirs
import portalocker
import requests
from urllib3.util import Retry

from verseweave.errors import CorpusError, InputError
from verseweave.fileio.inputs import MAX_FILE_BYTES
from verseweave.progress import Progress

MAX_ATTEMPTS = 5
BACKOFF_SECONDS = 0.5
_TIMEOUT_SECONDS = 30
_LOCK_TIMEOUT_SECONDS = 600
# Each HTTP validator header, and the request header that revalidates it.
_CONDITIONAL_HEADERS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}


class FetchError(CorpusError):
    """A file could not be downloaded."""


class UnreachableError(FetchError):
    """The server does not respond, so no further request is made to it."""


class _IncompleteTransferError(Exception):
    """The transfer ended early, and may be resumed."""


class CachedDownloader:
    """Downloads the files under `url` into `cache_directory`. Use it as a context manager."""

    def __init__(
        self, url: str, cache_directory: str | os.PathLike[str] | None, progress: Progress
    ) -> None:
        if not url.lower().startswith(("http://", "https://")):
            raise InputError(f"{url!r} is not a URL that begins with https:// or http://.")
        self.url = url.rstrip("/")
        cache_root = (
            cache_directory
            or os.environ.get("CORPUS_CACHE")
            or platformdirs.user_cache_dir("verseweave")
        )
        self._cache_directory = Path(cache_root, hashlib.sha256(self.url.encode()).hexdigest()[:12])
        self._progress = progress
        self._connection_error: UnreachableError | None = None
        self._session = requests.Session()
        # Range offsets match the file's bytes only without a content encoding.
        self._session.headers["Accept-Encoding"] = "identity"
        self._session.headers["User-Agent"] = f"verseweave/{version('verseweave')}"
        retry = Retry(
            MAX_ATTEMPTS - 1,
            backoff_factor=BACKOFF_SECONDS,
            status_forcelist=(408, 429, 500, 502, 503, 504),
            raise_on_status=False,
        )
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(max_retries=retry))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._session.close()

    def fetch_file(self, name: str) -> Path:
        """Return the path of an up-to-date copy of `name`, or of a cached one if the server is
        down.
        """
        path, url = self._cache_directory / name, f"{self.url}/{quote(name)}"
        try:
            self._cache_directory.mkdir(parents=True, exist_ok=True)
            with portalocker.Lock(_append_extension(path, "lock"), timeout=_LOCK_TIMEOUT_SECONDS):
                if not self._connection_error:
                    self._download_with_retries(url, path)
        except UnreachableError as error:
            self._connection_error = error
            if path.exists():
                self._progress.note(f"{error} Using the files downloaded earlier.")
        except (OSError, portalocker.LockException) as error:
            raise FetchError(
                f"Cannot write to the cache {self._cache_directory}: {error}. "
                "Name another with --cache."
            ) from error
        if self._connection_error and not path.exists():
            raise self._connection_error
        return path

    def evict_file(self, name: str) -> None:
        """Delete the cached copy of `name`, so that the next run downloads it again."""
        with suppress(OSError):
            (self._cache_directory / name).unlink()

    def _download_with_retries(self, url: str, path: Path) -> None:
        for attempt in range(MAX_ATTEMPTS):
            try:
                self._download_file(url, path)
                return
            except _IncompleteTransferError:
                time.sleep(BACKOFF_SECONDS * attempt)
            except (requests.ConnectionError, requests.Timeout) as error:
                raise UnreachableError(
                    f"Cannot reach {self.url}: {_find_root_cause(error)}."
                ) from error
            except requests.RequestException as error:
                raise FetchError(f"Cannot download {url}: {error}.") from error
        raise FetchError(
            f"The download of {url} was interrupted {MAX_ATTEMPTS} times. Run again to resume it."
        )

    def _download_file(self, url: str, path: Path) -> None:
        partial_path = _append_extension(path, "part")
        headers = _build_resume_headers(partial_path) or {
            _CONDITIONAL_HEADERS[name]: value for name, value in _read_validators(path).items()
        }
        with self._session.get(
            url, headers=headers, stream=True, timeout=_TIMEOUT_SECONDS
        ) as response:
            status = response.status_code
            if status == 304 and path.exists():
                return
            if "Range" in headers and status in (206, 416):
                expected_range = f"bytes {partial_path.stat().st_size}-"
                if not response.headers.get("Content-Range", "").startswith(expected_range):
                    partial_path.unlink()
                    raise _IncompleteTransferError
            elif status == 200:
                partial_path.write_bytes(b"")
                validators = {
                    name: response.headers[name]
                    for name in _CONDITIONAL_HEADERS
                    if name in response.headers
                }
                _append_extension(partial_path, "json").write_text(json.dumps(validators), "utf-8")
            else:
                raise FetchError(
                    f"Cannot download {url}: the server returned {status} {response.reason}."
                )
            _append_response_body(response, partial_path)
        partial_path.replace(path)
        _append_extension(partial_path, "json").replace(_append_extension(path, "json"))


def _append_extension(path: Path, extension: str) -> Path:
    return path.with_name(f"{path.name}.{extension}")


def _read_validators(path: Path) -> dict[str, str]:
    """Return the `ETag` and `Last-Modified` values that were saved when `path` was downloaded."""
    with suppress(OSError, ValueError):
        if path.exists():
            return dict(json.loads(_append_extension(path, "json").read_text("utf-8")))
    return {}


def _build_resume_headers(partial_path: Path) -> dict[str, str]:
    """Return the headers that resume `partial_path`. Resumption requires a strong validator."""
    strong_validators = [
        value for value in _read_validators(partial_path).values() if not value.startswith("W/")
    ]
    if not strong_validators or not partial_path.stat().st_size:
        return {}
    return {"Range": f"bytes={partial_path.stat().st_size}-", "If-Range": strong_validators[0]}


def _append_response_body(response: requests.Response, partial_path: Path) -> None:
    content_length = response.headers.get("Content-Length", "")
    try:
        with partial_path.open("ab") as file:
            for chunk in response.iter_content(1 << 14):
                file.write(chunk)
                if file.tell() > MAX_FILE_BYTES:
                    break
    except requests.RequestException as error:
        raise _IncompleteTransferError from error
    if partial_path.stat().st_size > MAX_FILE_BYTES:
        partial_path.unlink()
        raise FetchError(f"{response.url} is over the limit of {MAX_FILE_BYTES >> 20} MB.")
    # urllib3 1.x treats a closed connection as the end of the body.
    if content_length.isdecimal() and response.raw.tell() < int(content_length):
        raise _IncompleteTransferError


def _find_root_cause(error: BaseException) -> object:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return getattr(error, "strerror", None) or error
