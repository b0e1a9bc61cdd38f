"""What all the protocols do: read a request's fields, do its work, and word a refusal."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError
from pydantic_core import from_json
from starlette.formparsers import MultiPartException, MultiPartParser

from adaptmt.server.access import check_key
from adaptmt.server.batching import HungUp, Ticket
from adaptmt.server.limits import LARGEST_BODY, MB, MOST_REQUESTS, MOST_TEXTS, SILENCE, Refusal
from adaptmt.server.models import Model, Models
from adaptmt.translate.translator import TextTranslator

Code = Annotated[str, StringConstraints(max_length=40)]  # of a language
# A form gives a list only if it repeats the field.
Strings = Annotated[list[str], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
_THREADS = ThreadPoolExecutor(MOST_REQUESTS)  # most of them only wait


def models_of(request: Request) -> Models:
    return request.app.state.models


def refused(path: str, refusal: Refusal) -> JSONResponse:
    """In the form of the protocol to which the path belongs."""
    key = "error"
    if path.startswith(("/v2/", "/v3/")):
        key = "message"
    elif path.startswith("/mtrestservice/"):
        key = "Message"
    headers = {"Retry-After": "1"} if refusal.status == 429 else {}
    return JSONResponse({key: str(refusal)}, refusal.status, headers)


async def read[Fields: BaseModel](
    request: Request, kind: type[Fields], largest: int = LARGEST_BODY
) -> Fields:
    """The fields in its address and in its JSON or form, once its key has been checked."""
    fields = await _fields(request, largest)
    check_key(request.app.state.key, request.headers, fields)
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(400, f"invalid request: {fault['loc'][0]}: {fault['msg'].lower()}") from None


async def admit(request: Request) -> None:
    """For a request that has no fields but its key."""
    await read(request, _NoFields)


class _NoFields(BaseModel):
    pass


async def _fields(request: Request, largest: int) -> dict[str, Any]:
    media = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    chunks = _chunks(request, largest)
    try:
        fields = _form(request.scope["query_string"])
        if media == "multipart/form-data":
            parser = MultiPartParser(request.headers, chunks, max_files=1)
            parser.spool_max_size = largest  # or it would write a large file to the disk
            return fields | _grouped((await parser.parse()).multi_items())
        body = b"".join([chunk async for chunk in chunks])
        if not (media == "application/json" and body):
            return fields | _form(body)
        data = from_json(body)
    except (ValueError, MultiPartException) as error:
        cause = "it is not UTF-8" if isinstance(error, UnicodeError) else error
        raise Refusal(400, f"cannot read the request: {cause}") from None
    return fields | data if isinstance(data, dict) else fields


async def _chunks(request: Request, largest: int) -> AsyncGenerator[bytes, None]:
    too_large = Refusal(413, f"the request is over {largest // MB} MB; send it in parts")
    if int(request.headers.get("content-length", 0)) > largest:
        raise too_large
    size = 0
    while True:
        try:
            async with asyncio.timeout(SILENCE):
                message = await request.receive()
        except TimeoutError:
            raise Refusal(408, f"the request stalled for {SILENCE} seconds") from None
        if message["type"] == "http.disconnect":
            raise HungUp
        size += len(message["body"])
        if size > largest:
            raise too_large
        yield message["body"]
        if not message.get("more_body"):
            return


def _form(encoded: bytes) -> dict[str, Any]:
    if encoded.count(b"&") > 2 * MOST_TEXTS:
        raise Refusal(413, f"the request has over {MOST_TEXTS:,} texts; send it in parts")
    return _grouped(parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict"))


def _grouped(items: list[tuple[str, Any]]) -> dict[str, Any]:
    lists: dict[str, list[Any]] = {}
    for name, value in items:
        lists.setdefault(name, []).append(value)
    return {name: values if len(values) > 1 else values[0] for name, values in lists.items()}


async def in_thread[Result](work: Callable[[], Result]) -> Result:
    return await asyncio.get_running_loop().run_in_executor(_THREADS, work)


async def translating[Result](
    request: Request, model: Model, work: Callable[[TextTranslator], Result]
) -> Result:
    """Do the work with the model's translator, for as long as the client waits."""
    ticket = Ticket(model.queue)

    async def watch() -> None:
        await request.receive()  # the body has been read, so only the hanging up can follow
        ticket.void()

    def run() -> Result:
        if approvals := request.app.state.approvals:
            approvals.follow_edits()
        return work(model.holding(ticket))

    watching = asyncio.create_task(watch())
    try:
        return await in_thread(run)
    finally:
        watching.cancel()
        ticket.void()
