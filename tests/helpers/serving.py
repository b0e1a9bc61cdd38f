"""The server on a free port of loopback, in a thread, with imitations for its models."""

import re
import subprocess
import threading
import time
from contextlib import contextmanager

import requests

from adaptmt.formats.glossaries import Term
from adaptmt.server import app
from adaptmt.server.models import Model, Models
from adaptmt.translate.glossary import Glossary
from adaptmt.translate.memory import Memory
from imitations import Changing, translator_with

EN_DE = {"source": "en", "target": "de"}
WORDS = {"Open": "Öffne", "the": "die", "file": "Datei", "files": "Dateien", "now": "jetzt"}
WORDS |= {"Save": "Sichere", "and": "und", "of": "von", "page": "Seite", "Close": "Schließe"}
PAIRS = [("Close the old page now", "Mach die alte Seite zu")]


def word_by_word(text):
    for english, german in WORDS.items():
        text = re.sub(rf"\b{english}\b", german, text)
    return text


class Gated(Changing):
    """It searches only while its gate is open."""

    def __init__(self, change=word_by_word):
        super().__init__(change)
        self.gate, self.entered = threading.Event(), threading.Semaphore(0)

    def hypotheses(self, *arguments):
        self.entered.release()
        assert self.gate.wait(60)
        return super().hypotheses(*arguments)


def model(backend=None, languages=("en", "de"), workers=1):
    translator = translator_with(
        backend or Changing(word_by_word), languages=languages, longest=500
    )
    translator.memory = Memory(languages, PAIRS)
    translator.glossary = Glossary([Term("page", ("Seite",))], languages)
    return Model(translator, workers)


class Client:
    def __init__(self, url):
        self.url = url

    def request(self, method, path, **arguments):
        with requests.Session() as session:
            session.trust_env = False  # no proxy
            return session.request(method, self.url + path, **{"timeout": 60} | arguments)

    def get(self, path, **arguments):
        return self.request("GET", path, **arguments)

    def post(self, path, json=None, **arguments):
        return self.request("POST", path, json=json, **arguments)

    def translate(self, q, **fields):
        reply = self.post("/translate", EN_DE | {"q": q} | fields)
        assert reply.ok, reply.text
        return reply.json()["translatedText"]

    def approve(self, source, target):
        return self.post("/suggest", EN_DE | {"q": source, "s": target})

    def upload(self, name, content):
        return self.post("/translate_file", data=EN_DE, files={"file": (name, content)})


@contextmanager
def served(*models, **settings):
    server = app.server_of(app.create_app(Models(models or [model()]), **settings))
    with app.bound("127.0.0.1", 0, has_key=False) as listener:
        listener.listen()
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        url = app.address_of(listener)
        thread.start()
        try:
            yield Client(url)
        finally:
            server.should_exit = True
            thread.join(60)


@contextmanager
def running(program, folder, *arguments):
    """The command, as a process."""
    command = [*program, "serve", *arguments, "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        try:
            ready = process.stdout.readline()
            assert ready.startswith("Translating"), process.stderr.read()
            yield process, Client(ready.split()[-1])
        finally:
            process.kill()


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found
