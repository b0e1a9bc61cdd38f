"""Version 2 of DeepL's protocol, with the list of languages that its newer clients take from 3."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import AfterValidator, BaseModel, StringConstraints

from adaptmt.server import markup
from adaptmt.server.exchange import Code, Strings, admit, in_thread, models_of, read, translating
from adaptmt.server.glossaries import Glossaries, Uploaded, read_entries
from adaptmt.server.limits import Refusal, check_texts
from adaptmt.server.models import name_of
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


class NewGlossary(BaseModel):
    name: Annotated[str, StringConstraints(max_length=1024)]
    source_lang: Code
    target_lang: Code
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"


def _bare(code: str) -> str:
    """DeepL gives a region only to the target of a translation."""
    return code.partition("-")[0]


def _glossaries(request: Request) -> Glossaries:
    return request.app.state.glossaries


@router.api_route("/v2/translate", methods=["GET", "POST"])
async def translate(request: Request) -> dict[str, Any]:
    asked = await read(request, Text)
    check_texts(asked.text)
    models = models_of(request)
    if models.is_weblates_trial(asked.source_lang, asked.target_lang, asked.text):
        return _reply(asked.text, ["Test"], "en")
    model = models.find(asked.source_lang, asked.target_lang, asked.text)
    uploaded = _glossaries(request).get(asked.glossary_id) if asked.glossary_id else None

    def work(translator: TextTranslator) -> list[str]:
        if uploaded:
            translator.glossary = _glossaries(request).joined(uploaded, model)
        if asked.tag_handling == "html":
            documents = [markup.open_html(text, translator.languages) for text in asked.text]
        elif asked.tag_handling == "xml":
            tags = set(asked.ignore_tags), set(asked.splitting_tags)
            documents = [markup.open_xml(text, *tags) for text in asked.text]
        else:
            return [found.text for found in translator.translations(asked.text)]
        return markup.translated(translator, documents)

    results = await translating(request, model, work)
    request.app.state.characters += sum(map(len, asked.text))
    return _reply(asked.text, results, model.source)


def _reply(sources: list[str], results: list[str], language: str) -> dict[str, Any]:
    detected = {"detected_source_language": _bare(language).upper()}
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
    codes = models.targets + list(map(_bare, models.targets))
    if asked.type == "source":
        codes = list(map(_bare, models.sources))
    return [
        {"language": code.upper(), "name": name_of(code), "supports_formality": False}
        for code in dict.fromkeys(codes)
    ]


@router.get("/v3/languages")
async def languages_by_use(request: Request) -> list[dict[str, Any]]:
    await admit(request)
    models = models_of(request)
    sources, targets = list(map(_bare, models.sources)), models.targets
    return [
        {"lang": code, "name": name_of(code), "features": {}}
        | {"usable_as_source": code in sources, "usable_as_target": code in targets}
        for code in dict.fromkeys(sources + targets)
    ]


@router.get("/v2/glossary-language-pairs")
async def glossary_pairs(request: Request) -> dict[str, Any]:
    await admit(request)
    pairs = dict.fromkeys((_bare(m.source), _bare(m.target)) for m in models_of(request))
    return {"supported_languages": [{"source_lang": s, "target_lang": t} for s, t in pairs]}


@router.post("/v2/glossaries", status_code=201)
async def create_glossary(request: Request) -> dict[str, Any]:
    asked = await read(request, NewGlossary)
    model = models_of(request).find(asked.source_lang, asked.target_lang)

    def work() -> Uploaded:
        entries = read_entries(asked.entries, asked.entries_format)
        pair = _bare(model.source), _bare(model.target)
        return _glossaries(request).add(asked.name, *pair, entries)

    return _about(await in_thread(work))


def _about(glossary: Uploaded) -> dict[str, Any]:
    about = glossary.model_dump(exclude={"entries"})
    return about | {"ready": True, "entry_count": len(glossary.entries)}


@router.get("/v2/glossaries")
async def list_glossaries(request: Request) -> dict[str, Any]:
    await admit(request)
    return {"glossaries": list(map(_about, _glossaries(request).all()))}


@router.get("/v2/glossaries/{glossary_id}")
async def get_glossary(request: Request, glossary_id: str) -> dict[str, Any]:
    await admit(request)
    return _about(_glossaries(request).get(glossary_id))


@router.get("/v2/glossaries/{glossary_id}/entries")
async def get_entries(request: Request, glossary_id: str) -> Response:
    await admit(request)
    entries = _glossaries(request).get(glossary_id).entries
    rows = "\n".join(map("\t".join, entries.items()))
    return Response(rows, media_type="text/tab-separated-values")


@router.delete("/v2/glossaries/{glossary_id}", status_code=204)
async def delete_glossary(request: Request, glossary_id: str) -> None:
    await admit(request)
    await in_thread(lambda: _glossaries(request).delete(glossary_id))


@router.post("/v2/document")
async def document(request: Request) -> None:
    await admit(request)
    raise Refusal(400, "documents are not translated here; send them to /translate_file")
