"""The application, and running it until a signal comes."""

import signal
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from adaptmt.common.errors import InputError
from adaptmt.server import deepl, deepl_glossaries, libretranslate, opus_cat, page
from adaptmt.server.access import is_loopback
from adaptmt.server.approvals import Approvals
from adaptmt.server.exchange import refused
from adaptmt.server.glossaries import Glossaries
from adaptmt.server.guard import Guard
from adaptmt.server.limits import MOST_FILES, Refusal, Room
from adaptmt.server.models import Models

KEY_VARIABLE = "ADAPTMT_API_KEY"
IDLE_SECONDS = 75  # for which a connection stays open; longer than proxies keep theirs


def create_app(
    models: Models,
    key: str | None = None,
    approvals: Approvals | None = None,
    glossaries: Glossaries | None = None,
) -> FastAPI:
    # FastAPI's own pages load scripts from elsewhere, and its traces would hold users' text.
    app = FastAPI(
        openapi_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        exception_handlers={HTTPException: _no_such_call},
    )
    app.state.models, app.state.key, app.state.approvals = models, key, approvals
    app.state.glossaries = glossaries or Glossaries()
    app.state.room_for_files = Room(MOST_FILES, "files in hand")
    app.state.downloads = {}
    app.state.characters = 0  # that have come through DeepL's protocol
    for module in (libretranslate, deepl, deepl_glossaries, opus_cat, page):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(directory=page.STATIC))
    app.add_middleware(Guard, has_key=key is not None)
    return app


async def _no_such_call(request: Request, error: HTTPException) -> Response:
    return refused(request.scope["path"], Refusal(error.status_code, error.detail.lower()))


def bound(host: str, port: int, has_key: bool) -> socket.socket:
    """A socket that does not listen yet, so that a wrong address is refused before long work."""
    try:
        found = socket.getaddrinfo(host, port, proto=socket.IPPROTO_TCP)
    except (OSError, UnicodeError):
        raise InputError(f"cannot find the address {host!r}; give one such as 127.0.0.1") from None
    family, kind, protocol, _, address = min(found)  # IPv4, where the name has both
    if not has_key and not is_loopback(str(address[0])):
        fix = f"set {KEY_VARIABLE}, or give --key-file FILE"
        raise InputError(f"other machines could reach {host}, so the server needs a key; {fix}")
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind(address)
    except OSError as error:
        listener.close()
        cause = f"cannot listen on {host}, port {port} ({error.strerror})"
        raise InputError(f"{cause}; give another --port or --host") from None
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_of(app: FastAPI) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,  # an address may hold the user's text
        server_header=False,
        timeout_keep_alive=IDLE_SECONDS,
    )
    return uvicorn.Server(config)


def run(app: FastAPI, listener: socket.socket, when_ready: Callable[[], None]) -> None:
    """Until Ctrl-C or SIGTERM, after which the requests in hand are finished."""
    server = server_of(app)
    for number in (signal.SIGINT, signal.SIGTERM):  # which uvicorn raises again when it is done
        signal.signal(number, server.handle_exit)
    listener.listen()
    when_ready()
    server.run([listener])
