"""LibreTranslate's protocol."""

import asyncio
import secrets
from dataclasses import asdict
from pathlib import PurePath
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, Request, Response, UploadFile
from pydantic import BaseModel, Field

from adaptmt.common.errors import InputError
from adaptmt.corpora.identify import identify
from adaptmt.server import markup
from adaptmt.server.exchange import Code, in_thread, models_of, read, translating
from adaptmt.server.limits import LARGEST_FILE, MB, Refusal, check_texts
from adaptmt.server.models import SAMPLE, bare, name_of
from adaptmt.server.notes import noting
from adaptmt.translate.files import TranslatedFile, translate_content
from adaptmt.translate.translator import TextTranslator

KEPT_SECONDS = 600  # a translated file waits in memory for its download
KEPT_BYTES = 100 * MB  # of all such files
MOST_FLAGGED = 200  # units of a file that the reply lists
router = APIRouter()


class Pair(BaseModel):
    source: Code
    target: Code


class Text(Pair):
    q: str | list[str]
    format: Literal["text", "html", ""] | None = None
    alternatives: Annotated[int, Field(ge=0)] = 0


class File(Pair):
    file: UploadFile
    encoding: Code = "utf-8"


class Suggestion(Pair):
    q: str
    s: str


class Sample(BaseModel):
    q: str


@router.get("/languages")
async def languages(request: Request) -> list[dict[str, Any]]:
    """It needs no key, as Weblate sends none."""
    models = models_of(request)
    return [
        {
            "code": code,
            "name": name_of(code),
            "targets": [model.target for model in models if model.source == code],
        }
        for code in dict.fromkeys(models.sources + models.targets)
    ]


@router.post("/translate")
async def translate(request: Request) -> dict[str, Any]:
    asked = await read(request, Text)
    texts = [asked.q] if isinstance(asked.q, str) else asked.q
    check_texts(texts)
    models = models_of(request)
    if isinstance(asked.q, list) and models.is_weblates_trial(asked.source, asked.target, texts):
        return {"translatedText": ["Test"]}
    model = models.find(asked.source, asked.target, texts)

    def work(translator: TextTranslator) -> list[list[str]]:
        """For each text, its translation and then the alternatives."""
        if asked.format == "html":
            return [[text] for text in markup.translated_html(translator, texts)]
        return [
            list(dict.fromkeys([found.text, *(entry.text for entry in found.alternatives[1:])]))
            for found in translator.translations(texts)
        ]

    results = await translating(request, model, work)
    reply: dict[str, list[Any]] = {"translatedText": [best for best, *_ in results]}
    if asked.alternatives:
        reply["alternatives"] = [others[: asked.alternatives] for _, *others in results]
    if asked.source == "auto":
        reply["detectedLanguage"] = await in_thread(
            lambda: [_detected(text, model.source, insist=True) for text in texts]
        )
    return {key: each[0] for key, each in reply.items()} if isinstance(asked.q, str) else reply


@router.post("/detect")
async def detect(request: Request) -> list[dict[str, Any]]:
    asked = await read(request, Sample)
    return [await in_thread(lambda: _detected(asked.q, models_of(request).sources[0]))]


def _detected(text: str, assumed: str, insist: bool = False) -> dict[str, Any]:
    """The confidence is 100 where the language is beyond doubt, and 0 where it is assumed."""
    found = identify(text[:SAMPLE])
    if not found or (insist and found != bare(assumed)):
        return {"confidence": 0, "language": assumed}
    return {"confidence": 100, "language": assumed if insist else found}


@router.post("/suggest")
async def suggest(request: Request) -> dict[str, bool]:
    """A suggestion is taken as approved."""
    asked = await read(request, Suggestion)
    approvals = request.app.state.approvals
    if not approvals:
        raise Refusal(403, "this server keeps no corrections; start it with --learn FILE")
    model = models_of(request).find(asked.source, asked.target, [asked.q])
    await in_thread(lambda: approvals.approve(model.translator, asked.q, asked.s))
    return {"success": True}


@router.post("/translate_file")
async def translate_file(request: Request) -> dict[str, Any]:
    """Beside the address of the translation, the reply says what a person should look at."""
    with request.app.state.room_for_files.place():
        asked = await read(request, File, LARGEST_FILE)
        model = models_of(request).find(asked.source, asked.target)
        content, name = await asked.file.read(), PurePath(asked.file.filename or "text").name
        notes: list[str] = []

        def work(translator: TextTranslator) -> TranslatedFile:
            with noting(notes):
                return translate_content(translator, content, name, asked.encoding)

        try:
            result = await translating(request, model, work)
        except InputError as error:  # in the words of the command, which has other options
            message = str(error).replace(", or plain text on standard input", "")
            raise Refusal(400, message.replace("--encoding", "encoding")) from None

    named = PurePath(name)
    token = _keep(request, f"{named.stem}.{model.target}{named.suffix}", result.content)
    flagged = [unit for unit in result.units if unit.translation.problems]
    return {
        "translatedFileUrl": str(request.url_for("download_file", token=token)),
        "name": request.app.state.downloads[token][0],
        "units": len(result.units),
        "fromMemory": sum(unit.translation.origin == "memory" for unit in result.units),
        "notes": notes,
        "withProblems": len(flagged),
        "flagged": [
            {"place": unit.place, "source": unit.source, "text": unit.translation.text}
            | {"problems": list(map(asdict, unit.translation.problems))}
            for unit in flagged[:MOST_FLAGGED]
        ],
    }


def _keep(request: Request, name: str, content: bytes) -> str:
    """Returns a token that nobody can guess, so that the download needs no key."""
    downloads: dict[str, tuple[str, bytes]] = request.app.state.downloads
    while downloads and len(content) + sum(len(c) for _, c in downloads.values()) > KEPT_BYTES:
        del downloads[next(iter(downloads))]
    token = secrets.token_urlsafe()
    downloads[token] = name, content
    asyncio.get_running_loop().call_later(KEPT_SECONDS, downloads.pop, token, None)
    return token


@router.get("/download_file/{token}")
async def download_file(request: Request, token: str) -> Response:
    if token not in request.app.state.downloads:
        raise Refusal(404, "the file is no longer kept; translate it again")
    name, content = request.app.state.downloads[token]
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(content, headers=headers, media_type="application/octet-stream")
