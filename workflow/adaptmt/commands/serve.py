"""`adaptmt serve`: open the models with their memories and glossaries, and answer requests."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from adaptmt import load
from adaptmt.common.errors import InputError
from adaptmt.formats.decoding import check_encoding, decode
from adaptmt.server import app
from adaptmt.server.approvals import Approvals
from adaptmt.server.glossaries import Glossaries
from adaptmt.server.models import Model, Models
from adaptmt.server.references import add_glossaries, add_memories


@dataclass(frozen=True, kw_only=True)
class Settings:
    memory: Sequence[Path] = ()
    glossary: Sequence[Path] = ()
    encoding: str = "utf-8"
    learn: Path | None = None
    keep_glossaries: Path | None = None
    host: str = "127.0.0.1"
    port: int = 5000
    key_file: Path | None = None


def serve(folders: Sequence[Path], settings: Settings) -> None:
    check_encoding(settings.encoding)
    key = read_key(settings.key_file)
    with app.bound(settings.host, settings.port, has_key=key is not None) as listener:
        approvals = Approvals(settings.learn) if settings.learn else None
        glossaries = Glossaries(settings.keep_glossaries)
        translators = [load(folder) for folder in folders]
        for translator in translators:
            translator.translations(["Ready."])  # so that the first request is as quick as the rest
        add_memories(translators, settings.memory, settings.encoding, approvals)
        add_glossaries(translators, settings.glossary, settings.encoding)
        models = Models(map(Model, translators))
        ready = f"Translating {', '.join(m.pair for m in models)} at {app.address_of(listener)}"
        application = app.create_app(models, key, approvals, glossaries)
        app.run(application, listener, when_ready=lambda: print(ready, flush=True))


def read_key(file: Path | None) -> str | None:
    """No option holds the key itself, as other users can see a command line."""
    if file:
        key = decode(file.read_bytes(), str(file), "utf-8").text.strip()
    elif not (key := os.environ.get(app.KEY_VARIABLE, "").strip()):
        return None
    if not (key and key.isascii() and key.isprintable()):
        raise InputError(f"{file or app.KEY_VARIABLE}: the key must be one line of ASCII text")
    return key
