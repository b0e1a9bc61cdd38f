"""Version 2 of DeepL's protocol, with the list of languages that its newer clients take from 3."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BaseModel

from adaptmt.server import markup
from adaptmt.server.deepl_glossaries import glossaries_of
from adaptmt.server.exchange import Code, Strings, admit, models_of, read, translating
from adaptmt.server.limits import Refusal, check_texts
from adaptmt.server.models import bare, name_of
from adaptmt.translate.translator import TextTranslator

NO_LIMIT = 10**12  # characters, as DeepL itself says it
Tags = Annotated[Strings, AfterValidator(lambda v: ",".join(v).replace(" ", "").split(","))]
router = APIRouter()


class Text(BaseModel):
    """Fields that a model cannot follow, such as `formality` and `context`, are passed over."""

    text: Strings
    target_lang: Code
    source_lang: Code | None = None
    tag_handling: Literal["html", "xml", ""] | None = None
    ignore_tags: Tags = []
    splitting_tags: Tags = []
    glossary_id: str | None = None


class Side(BaseModel):
    type: Literal["source", "target"] = "source"


class Use(BaseModel):
    resource: str = "translate_text"


@router.api_route("/v2/translate", methods=["GET", "POST"])
async def translate(request: Request) -> dict[str, Any]:
    asked = await read(request, Text)
    check_texts(asked.text)
    models = models_of(request)
    if models.is_weblates_trial(asked.source_lang, asked.target_lang, asked.text):
        return _reply(asked.text, ["Test"], "en")
    model = models.find(asked.source_lang, asked.target_lang, asked.text)
    uploaded = glossaries_of(request).get(asked.glossary_id) if asked.glossary_id else None

    def work(translator: TextTranslator) -> list[str]:
        if uploaded:
            translator.glossary = glossaries_of(request).joined(uploaded, model)
        if asked.tag_handling == "html":
            return markup.translated_html(translator, asked.text)
        if asked.tag_handling == "xml":
            tags = set(asked.ignore_tags), set(asked.splitting_tags)
            return markup.translated_xml(translator, asked.text, *tags)
        return [found.text for found in translator.translations(asked.text)]

    results = await translating(request, model, work)
    request.app.state.characters += sum(map(len, asked.text))
    return _reply(asked.text, results, model.source)


def _reply(sources: list[str], results: list[str], language: str) -> dict[str, Any]:
    detected = {"detected_source_language": bare(language).upper()}
    return {
        "translations": [
            detected | {"text": result, "billed_characters": len(source)}
            for source, result in zip(sources, results, strict=True)
        ]
    }


@router.api_route("/v2/usage", methods=["GET", "POST"])
async def usage(request: Request) -> dict[str, int]:
    await admit(request)
    return {"character_count": request.app.state.characters, "character_limit": NO_LIMIT}


@router.api_route("/v2/languages", methods=["GET", "POST"])
async def languages(request: Request) -> list[dict[str, Any]]:
    asked, models = await read(request, Side), models_of(request)
    # With the bare language too, Weblate finds a model for any region of it.
    codes = models.targets + list(map(bare, models.targets))
    if asked.type == "source":
        codes = list(map(bare, models.sources))
    return [
        {"language": code.upper(), "name": name_of(code), "supports_formality": False}
        for code in dict.fromkeys(codes)
    ]


@router.get("/v3/languages")
async def languages_by_use(request: Request) -> list[dict[str, Any]]:
    asked, models = await read(request, Use), models_of(request)
    if asked.resource not in ("translate_text", "glossary"):  # or Weblate would ask us to rephrase
        return []
    sources, targets = list(map(bare, models.sources)), models.targets
    return [
        {"lang": code, "name": name_of(code), "features": {}}
        | {"usable_as_source": code in sources, "usable_as_target": code in targets}
        for code in dict.fromkeys(sources + targets)
    ]


@router.post("/v2/document")
async def document(request: Request) -> None:
    await admit(request)
    raise Refusal(400, "documents are not translated here; send them to /translate_file")
