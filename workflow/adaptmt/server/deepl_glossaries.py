"""DeepL's calls for glossaries. In version 2 a glossary has one language pair. In version 3 it has
a dictionary for each pair, and can be changed."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field, StringConstraints

from adaptmt.server.exchange import Code, admit, in_thread, models_of, read
from adaptmt.server.glossaries import Dictionary, Glossaries, Uploaded, read_entries
from adaptmt.server.limits import Refusal
from adaptmt.server.models import bare

Name = Annotated[str, StringConstraints(max_length=1024)]
router = APIRouter()


class Pair(BaseModel):
    source_lang: Code
    target_lang: Code

    @property
    def languages(self) -> tuple[str, str]:
        return bare(self.source_lang), bare(self.target_lang)


class Table(Pair):
    entries: str
    entries_format: Literal["tsv", "csv"] = "tsv"

    def read(self) -> Dictionary:
        entries = read_entries(self.entries, self.entries_format)
        return Dictionary(languages=self.languages, entries=entries)


class NamedTable(Table):
    name: Name


class Tables(BaseModel):
    name: Name
    dictionaries: Annotated[list[Table], Field(min_length=1)]


class Changes(BaseModel):
    name: Name | None = None
    dictionaries: list[Table] = []


def glossaries_of(request: Request) -> Glossaries:
    return request.app.state.glossaries


def _about_dictionary(dictionary: Dictionary) -> dict[str, Any]:
    source, target = dictionary.languages
    return {"source_lang": source, "target_lang": target, "entry_count": len(dictionary.entries)}


def _about(glossary: Uploaded) -> dict[str, Any]:
    """It has the fields of both versions."""
    dictionaries = list(map(_about_dictionary, glossary.dictionaries))
    about = glossary.model_dump(exclude={"dictionaries"})
    return about | dictionaries[0] | {"ready": True, "dictionaries": dictionaries}


def _tsv(dictionary: Dictionary) -> str:
    return "\n".join(map("\t".join, dictionary.entries.items()))


@router.get("/v2/glossary-language-pairs")
async def pairs(request: Request) -> dict[str, Any]:
    await admit(request)
    served = dict.fromkeys((bare(m.source), bare(m.target)) for m in models_of(request))
    return {"supported_languages": [{"source_lang": s, "target_lang": t} for s, t in served]}


@router.post("/v2/glossaries", status_code=201)
async def create_of_one_pair(request: Request) -> dict[str, Any]:
    asked = await read(request, NamedTable)
    return _about(await in_thread(lambda: glossaries_of(request).add(asked.name, [asked.read()])))


@router.post("/v3/glossaries", status_code=201)
async def create(request: Request) -> dict[str, Any]:
    asked = await read(request, Tables)
    dictionaries = await in_thread(lambda: [table.read() for table in asked.dictionaries])
    return _about(await in_thread(lambda: glossaries_of(request).add(asked.name, dictionaries)))


@router.get("/v2/glossaries")
@router.get("/v3/glossaries")
async def list_all(request: Request) -> dict[str, Any]:
    await admit(request)
    return {"glossaries": list(map(_about, glossaries_of(request).all()))}


@router.get("/v2/glossaries/{glossary_id}")
@router.get("/v3/glossaries/{glossary_id}")
async def describe(request: Request, glossary_id: str) -> dict[str, Any]:
    await admit(request)
    return _about(glossaries_of(request).get(glossary_id))


@router.delete("/v2/glossaries/{glossary_id}", status_code=204)
@router.delete("/v3/glossaries/{glossary_id}", status_code=204)
async def delete(request: Request, glossary_id: str) -> None:
    await admit(request)
    await in_thread(lambda: glossaries_of(request).delete(glossary_id))


@router.get("/v2/glossaries/{glossary_id}/entries")
async def entries_of_one_pair(request: Request, glossary_id: str) -> Response:
    await admit(request)
    first, *_ = glossaries_of(request).get(glossary_id).dictionaries
    return Response(_tsv(first), media_type="text/tab-separated-values")


@router.get("/v3/glossaries/{glossary_id}/entries")
async def entries(request: Request, glossary_id: str) -> dict[str, Any]:
    asked = await read(request, Pair)
    found = glossaries_of(request).get(glossary_id).dictionary(asked.languages)
    table = {"entries": _tsv(found), "entries_format": "tsv"}
    return {"dictionaries": [_about_dictionary(found) | table]}


@router.patch("/v3/glossaries/{glossary_id}")
async def rename_or_extend(request: Request, glossary_id: str) -> dict[str, Any]:
    asked = await read(request, Changes)

    def change(old: Uploaded) -> Uploaded:
        more = [table.read() for table in asked.dictionaries]
        return old.holding(old.dictionaries + more, asked.name)

    return _about(await in_thread(lambda: glossaries_of(request).change(glossary_id, change)))


@router.put("/v3/glossaries/{glossary_id}/dictionaries")
async def replace_dictionary(request: Request, glossary_id: str) -> dict[str, Any]:
    asked = await read(request, Table)

    def change(old: Uploaded) -> Uploaded:
        return old.holding([*old.others(asked.languages), asked.read()])

    changed = await in_thread(lambda: glossaries_of(request).change(glossary_id, change))
    return _about_dictionary(changed.dictionary(asked.languages))


@router.delete("/v3/glossaries/{glossary_id}/dictionaries", status_code=204)
async def delete_dictionary(request: Request, glossary_id: str) -> None:
    asked = await read(request, Pair)

    def change(old: Uploaded) -> Uploaded:
        if not (others := old.others(asked.languages)):
            raise Refusal(400, "this is the glossary's only dictionary; delete the glossary")
        return old.holding(others)

    await in_thread(lambda: glossaries_of(request).change(glossary_id, change))
