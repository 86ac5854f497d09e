"""Decides whom the server answers and how much they may send, for HTTP and the websocket alike."""

import contextlib
import secrets
import sys
from pathlib import Path

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = "127.0.0.1"
MOST_UPLOAD_BYTES = 100_000_000
TOO_LARGE = f"The limit for a file is {MOST_UPLOAD_BYTES // 10**6} MB."
_MOST_BODY_BYTES = MOST_UPLOAD_BYTES + 10_000  # a form wraps the file

# Vue compiles its templates in the page, which takes inline script and eval.
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self' data:; script-src 'self' 'unsafe-inline' 'unsafe-eval'; "
        "style-src 'self' 'unsafe-inline'; object-src 'none'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_ESTABLISHED, _LISTENING = "01", "0A"


class Tokens:
    """`opening` works once, because anyone can read the command line that starts the browser."""

    def __init__(self) -> None:
        self.printed, self.opening, self.cookie = (secrets.token_urlsafe() for _ in range(3))

    def redeem(self, offered: str) -> bool:
        if _same(offered, self.opening):
            self.opening = secrets.token_urlsafe()
            return True
        return _same(offered, self.printed)


class Guard:
    """Where the system does not tell whose a connection is, a token is always needed."""

    def __init__(self, app: ASGIApp, port: int, needs_token: bool) -> None:
        self.app, self.port = app, port
        self.hosts = {f"{name}:{port}".removesuffix(":80") for name in (LOOPBACK, "localhost")}
        self.cookie_name = f"lacewing-{port}"
        self.owner = _socket_owner(port, 0, _LISTENING)
        self.tokens = Tokens() if needs_token or self.owner is None else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif (answer := self._own_answer(HTTPConnection(scope))) is None:
            await self._pass_on(scope, receive, send_with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, send_with_headers)

    def _own_answer(self, request: HTTPConnection) -> Response | None:
        """None if the request may go on to the app."""
        headers, host = request.headers, request.headers.get("host", "").lower()
        if (
            host not in self.hosts
            or headers.get("origin", f"http://{host}") != f"http://{host}"
            or headers.get("sec-fetch-site", "none") not in ("none", "same-origin")
            or "x-forwarded-prefix" in headers  # NiceGUI would load its scripts from there
        ):
            advice = f"Type http://{LOOPBACK}:{self.port}/ in the address bar."
            return PlainTextResponse(f"Lacewing answers only its own pages. {advice}", 403)
        if int(headers.get("content-length", 0)) > _MOST_BODY_BYTES:
            return _too_large()
        if self.tokens is not None:
            return self._ask_for_token(request, self.tokens)
        if not self._is_owner(request):
            return PlainTextResponse("Another user started this. Run lacewing serve yourself.", 403)
        return None

    def _is_owner(self, request: HTTPConnection) -> bool:
        """Root can read everything anyway, and relays the browser under WSL."""
        port = request.client.port if request.client else 0
        return _socket_owner(port, self.port, _ESTABLISHED) in (self.owner, 0)

    def _ask_for_token(self, request: HTTPConnection, tokens: Tokens) -> Response | None:
        if tokens.redeem(request.query_params.get("token", "")):
            welcome = RedirectResponse("/", 303)
            welcome.set_cookie(self.cookie_name, tokens.cookie, httponly=True, samesite="strict")
            return welcome
        if _same(request.cookies.get(self.cookie_name, ""), tokens.cookie):
            return None
        advice = "To get in, open the whole address that lacewing serve printed, with its token."
        return PlainTextResponse(advice, 200 if request.scope["path"] == "/" else 403)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        """A body that does not state its length is cut off when it passes the limit."""
        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            return message if received <= _MOST_BODY_BYTES else {"type": "http.disconnect"}

        async def unless_cut(message: Message) -> None:
            if received <= _MOST_BODY_BYTES:
                await send(message)

        with contextlib.suppress(ClientDisconnect):
            await self.app(scope, counted, unless_cut)
        if received > _MOST_BODY_BYTES:
            await _too_large()(scope, receive, send)


def _too_large() -> Response:
    return PlainTextResponse(TOO_LARGE, 413, {"Connection": "close"})


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(), secret.encode())


def _socket_owner(port: int, far_port: int, state: str) -> int | None:
    """The user who holds a loopback socket. Only Linux tells."""
    address = f"{int.from_bytes(bytes([127, 0, 0, 1]), sys.byteorder):08X}:{port:04X}"
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        with contextlib.suppress(OSError), Path(table).open() as lines:
            for _, near, far, status, _, _, _, user, *_ in map(str.split, lines):
                if near.endswith(address) and far.endswith(f":{far_port:04X}") and status == state:
                    return int(user)
    return None
