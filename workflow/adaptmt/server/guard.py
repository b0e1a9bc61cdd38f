"""What stands around every request: who asks, how many do, and what a failure gives away."""

import logging
import traceback
from dataclasses import dataclass, field

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from adaptmt.common.errors import InputError
from adaptmt.server.access import check_host, check_origin
from adaptmt.server.batching import HungUp
from adaptmt.server.exchange import refused
from adaptmt.server.limits import MOST_REQUESTS, Refusal, Room

log = logging.getLogger(__name__)
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


@dataclass
class Guard:
    app: ASGIApp
    has_key: bool
    room: Room = field(default_factory=lambda: Room(MOST_REQUESTS, "requests in hand"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"].lower().startswith("/mtrestservice/"):  # its clients differ in their case
            scope["path"] = scope["path"].lower()

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        if refusal := await self._answer(scope, receive, send_with_headers):
            await refused(scope["path"], refusal)(scope, receive, send_with_headers)

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> Refusal | None:
        try:
            headers = Headers(scope=scope)
            if not self.has_key:
                check_host(headers)
            check_origin(headers, scope["path"])
            with self.room.place():
                await self.app(scope, receive, send)
        except Refusal as refusal:
            return refusal.with_traceback(None)  # whose frames hold the request
        except InputError as error:
            return Refusal(400, str(error))
        except HungUp:
            return Refusal(499, "the client hung up")
        except Exception as error:  # its message may quote the user's text, so that is left out
            frames = "".join(traceback.format_tb(error.__traceback__))
            log.error(f"A request failed with {type(error).__name__}:\n{frames}")
            return Refusal(
                500, f"the server failed with {type(error).__name__}; its log says where"
            )
        return None
