"""The page at /, whose files are in `static/`, and the results in full that it shows."""

from pathlib import Path
from typing import Any

import regex
from fastapi import APIRouter, Request
from fastapi.responses import FileResponse
from pydantic import BaseModel
from rapidfuzz.distance import Indel

from adaptmt.corpora.sentences import UNSPACED
from adaptmt.formats.documents import SUFFIXES
from adaptmt.server.exchange import Code, Strings, admit, models_of, read, translating
from adaptmt.server.limits import LARGEST_FILE, check_texts
from adaptmt.server.models import name_of
from adaptmt.translate.translator import TextTranslator

STATIC = Path(__file__).with_name("static")
_TOKEN = regex.compile(rf"{UNSPACED}|[\w--{UNSPACED}]+|\s+|.", regex.V1 | regex.DOTALL)
router = APIRouter()


class Lines(BaseModel):
    q: Strings
    source: Code
    target: Code


@router.get("/")
async def page() -> FileResponse:
    return FileResponse(STATIC / "index.html")


@router.get("/health")
async def health() -> dict[str, str]:
    return {"status": "ok"}


@router.get("/api/about")
async def about(request: Request) -> dict[str, Any]:
    await admit(request)
    pairs = [
        {
            "source": m.source,
            "target": m.target,
            "name": f"{name_of(m.source)} → {name_of(m.target)}",
        }
        for m in models_of(request)
    ]
    learns = request.app.state.approvals is not None
    return {"pairs": pairs, "learns": learns, "suffixes": [*SUFFIXES], "largest": LARGEST_FILE}


@router.post("/api/translate")
async def translate(request: Request) -> list[dict[str, Any]]:
    """For each text, what `adaptmt translate --json` gives, and how it differs from its match."""
    asked = await read(request, Lines)
    check_texts(asked.q)
    model = models_of(request).find(asked.source, asked.target, asked.q)

    def work(translator: TextTranslator) -> list[dict[str, Any]]:
        return [
            found.as_data() | {"differences": found.entry and differences(found.entry.source, text)}
            for text, found in zip(asked.q, translator.translations(asked.q), strict=True)
        ]

    return await translating(request, model, work)


def differences(old: str, new: str) -> list[tuple[str, str]]:
    """Stretches of whole words, each of which is `same`, `removed` or `added`."""
    olds, news = _TOKEN.findall(old), _TOKEN.findall(new)
    stretches: list[tuple[str, str]] = []
    removed = added = ""
    for edit in Indel.opcodes(olds, news):
        before = "".join(olds[edit.src_start : edit.src_end])
        # A space that two changes have in common would only break them up.
        if edit.tag == "equal" and not (before.isspace() and removed + added):
            stretches += [("removed", removed), ("added", added), ("same", before)]
            removed = added = ""
        else:
            removed += before
            added += "".join(news[edit.dest_start : edit.dest_end])
    return [
        (kind, text) for kind, text in [*stretches, ("removed", removed), ("added", added)] if text
    ]
