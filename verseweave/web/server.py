"""The HTTP server of the review page."""

import re
import secrets
import socket
from pathlib import Path

import uvicorn

from verseweave.api import Corpus
from verseweave.errors import InputError
from verseweave.web.auth import is_loopback
from verseweave.web.review_service import ReviewService
from verseweave.web.routes import create_app


def resolve_token(host: str, token: str | None) -> str | None:
    """Validate `token`. Without one, generate a token unless `host` is a loopback address."""
    if token is not None and not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
        raise InputError("A token has 16 or more letters, digits, dots, dashes or underscores.")
    return token or (None if is_loopback(host) else secrets.token_urlsafe(24))


def _resolve_project(directory: Path) -> Path:
    """Raise `InputError` at start-up, rather than at the first sync, if there is no project."""
    from verseweave.pipelines.paratext_project import ParatextProjectWriter

    if not ParatextProjectWriter(directory, "").book_paths:
        raise InputError(f"{directory} has no USFM book. Name the project's directory.")
    return directory.resolve()


class Server:
    """Binds its socket on construction, so that `url` is known. Port 0 selects a free port."""

    def __init__(
        self,
        corpus: Corpus,
        host: str = "127.0.0.1",
        port: int = 8150,
        token: str | None = None,
        project: Path | None = None,
    ) -> None:
        token = resolve_token(host, token)
        self._service = ReviewService(corpus, project and _resolve_project(project))
        app = create_app(self._service, token)
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            self._socket = socket.create_server((host, port), family=family)
        except (OSError, OverflowError) as error:
            raise InputError(f"Cannot listen on {host}:{port}: {error}. Try --port.") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        hostname = socket.gethostname() if host in ("", "0.0.0.0", "::") else host
        address = f"[{hostname}]" if ":" in hostname else hostname
        # A browser never sends the part after #, so the token stays out of logs.
        self.url = f"http://{address}:{self._socket.getsockname()[1]}/"
        self.url += f"#token={token}" if token else ""
        self._server = uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none"))

    def run(self) -> None:
        """Serve until Ctrl-C, or until another thread calls `stop`."""
        try:
            self._server.run([self._socket])
        finally:
            self._service.close()

    def stop(self) -> None:
        self._server.should_exit = True
