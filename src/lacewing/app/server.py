"""Starts the app on loopback, and leaves nothing behind when it stops."""

import contextlib
import errno
import os
import signal
import socket
import tempfile
import threading
import webbrowser
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui

from lacewing.app.guard import LOOPBACK, Guard
from lacewing.app.pages import add_pages
from lacewing.app.workers import Workers
from lacewing.errors import ModelError

_USUAL_PORT = 8765
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16">'
    '<path d="M1 14C5 14 5 2 8 2s3 12 7 12z" fill="#1b7f66"/></svg>'
)


def serve(port: int | None, opens_browser: bool, needs_token: bool) -> None:
    """Returns on Ctrl-C or SIGTERM."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        contextlib.suppress(KeyboardInterrupt),
        _listen(port) as listener,
        tempfile.TemporaryDirectory(prefix="lacewing-", ignore_cleanup_errors=True) as root,
    ):
        tempfile.tempdir = root  # uploads are spooled there too
        port = listener.getsockname()[1]
        guarded = Guard(_site(Path(root).resolve()), port, needs_token)
        address, tokens = f"http://{LOOPBACK}:{port}/", guarded.tokens
        printed = f"{address}?token={tokens.printed}" if tokens else address
        opened = f"{address}?token={tokens.opening}" if tokens else address
        app.on_startup(lambda: print(f"Lacewing is at {printed}\nCtrl-C stops it.", flush=True))
        if opens_browser:
            app.on_startup(
                threading.Thread(target=lambda: webbrowser.open(opened), daemon=True).start
            )
        settings = uvicorn.Config(
            guarded,
            loop="asyncio",
            ws="wsproto",
            log_level="warning",
            proxy_headers=False,
            timeout_graceful_shutdown=2,
        )
        uvicorn.Server(settings).run([listener])


def _listen(port: int | None) -> socket.socket:
    if port is not None and not 0 <= port <= 65535:
        raise ModelError("--port", f"this must be from 0 to 65535, not {port}.")
    try:
        return socket.create_server((LOOPBACK, _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        problem = f"{port} cannot be used: {os.strerror(error.errno or errno.EINVAL).lower()}."
        raise ModelError("--port", problem, "Choose another, or leave it out.") from None


def _site(root: Path) -> FastAPI:
    workers = Workers(root)
    app.on_startup(workers.keep_spare)
    app.on_shutdown(workers.close)
    add_pages(workers)
    site = FastAPI(openapi_url=None)
    ui.run_with(
        site,
        title="Lacewing",
        favicon=_ICON,
        language="en-US",
        binding_refresh_interval=None,
        reconnect_timeout=30,
        gzip_middleware_factory=None,
        tailwind=False,
        show_welcome_message=False,
    )
    return site
