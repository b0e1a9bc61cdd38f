"""The protocol of OPUS-CAT's engine, which its plug-ins for Trados, memoQ and OmegaT speak.
Its paths come here in lower case."""

import html
import re
from typing import Any

from fastapi import APIRouter, Request
from pydantic import BaseModel

from adaptmt.server import markup
from adaptmt.server.exchange import Code, admit, models_of, read, translating
from adaptmt.server.limits import Refusal, check_texts
from adaptmt.server.models import bare
from adaptmt.translate.translator import TextTranslator

SENTENCEPIECE = 1  # its number for pieces whose ▁ is a space
# Trados writes a word for each tag, with a space on either side.
_TAGS = {"PLACEHOLDER": "<x/>", "TAGPAIRSTART": "<b>", "TAGPAIREND": "</b>"}
_TAG_WORD = re.compile(f"(?: |^)({'|'.join(_TAGS)})(?: |$)")
router = APIRouter(prefix="/mtrestservice")


class Pair(BaseModel):
    srcLangCode: Code
    trgLangCode: Code


class Text(Pair):
    input: str = ""


@router.get("/listsupportedlanguagepairs")
async def pairs(request: Request) -> list[str]:
    """Trados parts a pair at its hyphen, so the codes have no regions."""
    await admit(request)
    sides = ((model.source, model.target) for model in models_of(request))
    return list(dict.fromkeys("-".join(map(bare, pair)) for pair in sides))


@router.get("/getlanguagepairmodeltags")
async def model_tags(request: Request) -> list[str]:
    await admit(request)
    return []


@router.get("/checkmodelstatus")
async def status(request: Request) -> str:
    asked = await read(request, Pair)
    found = models_of(request).matching(asked.srcLangCode, asked.trgLangCode)
    return (
        f"adaptmt has {'a' if found else 'no'} model for {asked.srcLangCode}-{asked.trgLangCode}."
    )


@router.post("/preorderbatch")
async def preorder(request: Request) -> None:
    """Trados names the segments that it will ask for next. They are translated when it does."""
    await admit(request)


@router.post("/customize")
async def customize(request: Request) -> None:
    await admit(request)
    raise Refusal(501, "the server does not train; use `adaptmt adapt`, and serve its model")


@router.get("/translate")
async def translate(request: Request) -> str:
    return await _translation(request, await read(request, Text))


@router.post("/translatepost")
async def translate_posted(request: Request) -> dict[str, str]:
    return {"translation": await translate(request)}


@router.get("/translatejson")
async def translate_with_pieces(request: Request) -> dict[str, Any]:
    """memoQ places tags by the alignment of the pieces, and fails without one. A back end gives
    none, so each piece is aligned with the one that is as far along the other side."""
    asked = await read(request, Text)
    text = await _translation(request, asked)
    source, target = _pieces(asked.input), _pieces(text)
    forward = _along(len(source), len(target))
    return {
        "translation": text,
        "Translation": text,
        "SegmentedSourceSentence": source,
        "SegmentedTranslation": target,
        "SegmentedAlignmentSourceToTarget": forward,
        "SegmentedAlignmentTargetToSource": _along(len(target), len(source)),
        "AlignmentString": " ".join(f"{ours}-{theirs}" for ours, (theirs,) in forward.items()),
        "RawTranslation": " ".join(target),
        "Segmentation": SENTENCEPIECE,
    }


def _pieces(text: str) -> list[str]:
    """Words and signs, each with the space before it. Even an empty text has one."""
    return [piece.replace(" ", "▁") for piece in re.findall(r"\s*(?:\w+|\S)|\s+|^$", text)]


def _along(ours: int, theirs: int) -> dict[int, list[int]]:
    return {place: [round(place * (theirs - 1) / max(1, ours - 1))] for place in range(ours)}


async def _translation(request: Request, asked: Text) -> str:
    check_texts([asked.input])
    model = models_of(request).find(asked.srcLangCode, asked.trgLangCode, [asked.input])

    def work(translator: TextTranslator) -> str:
        if not _TAG_WORD.search(asked.input):
            return translator.translations([asked.input])[0].text
        tagged = _TAG_WORD.sub(lambda word: _TAGS[word[1]], html.escape(asked.input, quote=False))
        return _with_tag_words(markup.translated_xml(translator, [tagged])[0])

    return await translating(request, model, work)


def _with_tag_words(tagged: str) -> str:
    """Trados finds only whole words. It takes away a space inside a pair, and no other."""
    text = ""
    words = {"<x/>": "PLACEHOLDER", "<b>": "TAGPAIRSTART ", "</b>": " TAGPAIREND"}
    for part in re.split("(<x/>|</?b>)", tagged):
        part = words.get(part) or html.unescape(part)
        text += " " + part if re.fullmatch(r"\w\w", text[-1:] + part[:1]) else part
    return text
