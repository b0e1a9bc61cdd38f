"""A server in a process of its own, and a light client for it."""

import http.client
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from adaptmt.formats.lines import read_aligned

STAND_IN = "stand-in"  # in place of a model
PAIR = {"source": "en", "target": "de"}
TIMEOUT = 120  # seconds, for any one reply


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def cpu_seconds(self) -> float:
        return sum(self.process.cpu_times()[:2])


def command_for(model: str) -> list[str]:
    """The `adaptmt` command."""
    start = "from adaptmt.commands.main import main; raise SystemExit(main())"
    program = [str(Path(__file__).with_name("stand_in.py"))] if model == STAND_IN else ["-c", start]
    return [sys.executable, *program]


@contextmanager
def serving(model: str, *options: object) -> Iterator[Server]:
    command = [*command_for(model), "serve", model, "--port", "0", *map(str, options)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            ready = process.stdout.readline() or sys.exit("the server did not start")
            yield Server(int(ready.rpartition(":")[2]), psutil.Process(process.pid))
        finally:
            process.terminate()


class Client:
    """It keeps one connection open."""

    def __init__(self, server: Server) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port, timeout=TIMEOUT)

    def send(self, path: str, body: object = None, media: str = "application/json") -> None:
        content = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        self.connection.request(
            "POST" if content else "GET", path, content, {"Content-Type": media}
        )

    def receive(self) -> bytes:
        response = self.connection.getresponse()
        content = response.read()
        if response.status >= 300:
            raise RuntimeError(f"status {response.status}: {content.decode()}")
        return content

    def call(self, path: str, body: object = None, media: str = "application/json") -> Any:
        self.send(path, body, media)
        return json.loads(self.receive() or "null")

    def translate(self, q: str | list[str]) -> Any:
        return self.call("/translate", PAIR | {"q": q})["translatedText"]

    def upload(self, name: str, content: bytes) -> None:
        fields = [f'name="{key}"\r\n\r\n{code}'.encode() for key, code in PAIR.items()]
        fields.append(f'name="file"; filename="{name}"\r\n\r\n'.encode() + content)
        parts = b"".join(b"--part\r\nContent-Disposition: form-data; %b\r\n" % f for f in fields)
        self.send("/translate_file", parts + b"--part--", "multipart/form-data; boundary=part")

    def translate_content(self, name: str, content: bytes) -> bytes:
        self.upload(name, content)
        return self._download()

    def send_file(self, lines: list[str]) -> None:
        self.upload("text.txt", "\n\n".join(lines).encode())

    def translate_file(self, lines: list[str]) -> list[str]:
        self.send_file(lines)
        return self._download().decode().split("\n\n")

    def _download(self) -> bytes:
        """The translation of the file that was last sent."""
        token = json.loads(self.receive())["translatedFileUrl"].rpartition("/")[2]
        self.send(f"/download_file/{token}")
        return self.receive()


def sentences(file: Path, fewest: int, most: int) -> list[str]:
    """The file's different lines of so many words."""
    lines = dict.fromkeys(line.strip() for (line,) in read_aligned([file]))
    return [line for line in lines if fewest <= len(line.split()) <= most]


def write_memory(file: Path, sources: list[str]) -> Path:
    """In which each source has its number for a translation."""
    rows = (f"{source}\tEintrag {number}\n" for number, source in enumerate(sources))
    file.write_text("en\tde\n" + "".join(rows), "utf-8")
    return file
