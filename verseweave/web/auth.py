"""Request checks: the bearer token, same-origin policy, DNS rebinding and body size."""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 1 << 20
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@dataclass
class AuthMiddleware:
    app: ASGIApp
    token: str | None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_SECURITY_HEADERS)
            await send(message)

        app = self.app
        if scope["type"] == "http" and (
            rejection := self._check_request(scope, Headers(scope=scope))
        ):
            app = JSONResponse({"error": rejection[1]}, rejection[0])
        await app(scope, receive, send_with_headers)

    def _check_request(self, scope: Scope, headers: Headers) -> tuple[int, str] | None:
        host, is_api = headers.get("host", ""), scope["path"].startswith("/api/")
        try:
            hostname = urlsplit(f"//{host}").hostname or ""
        except ValueError:
            hostname = ""
        # DNS rebinding: another hostname that resolves to this machine would be same-origin.
        if not (self.token or is_loopback(hostname)):
            return 403, "Open the page as localhost."
        allowed_origins = (None, f"http://{host}", f"https://{host}")
        is_cross_site = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if headers.get("origin") not in allowed_origins or (is_api and is_cross_site):
            return 403, "Requests from other sites are refused."
        request_token = headers.get("authorization", "").removeprefix("Bearer ").encode()
        if self.token and is_api and not secrets.compare_digest(request_token, self.token.encode()):
            return 401, "Open the whole address that `corpus serve` printed, with its token."
        content_length = headers.get("content-length", "")
        if scope["method"] == "POST" and not (
            content_length.isdecimal() and int(content_length) <= MAX_BODY_BYTES
        ):
            return 413, "A request must state its size, which is at most 1 MB."
        return None
