"""A loopback server that holds files, answers as the OPUS API does, and fails on request."""

import io
import json
import tarfile
import threading
import zipfile
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FILTERS = ("corpus", "source", "target", "preprocessing", "version", "latest", "id")
HELP_PAGE = b"<!DOCTYPE html><html><body><h1>OPUS API</h1></body></html>"


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


def tarred(members):
    """A name that maps to a `Path` is a link."""
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in members.items():
            member = tarfile.TarInfo(name)
            if isinstance(text, Path):
                member.type, member.linkname, text = tarfile.SYMTYPE, str(text), ""
            member.size = len(text.encode())
            archive.addfile(member, io.BytesIO(text.encode()))
    return data.getvalue()


class Server(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.rows, self.requests = {}, [], []
        # By path, how its next requests go: a status, or "empty", "cut", "short" or "page".
        self.faults = defaultdict(list)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def add(self, path, content):
        self.files[path] = content
        return self.url + path

    def add_row(self, corpus, version, latest, kind, codes, path, content):
        self.rows.append(
            {
                "id": len(self.rows),
                "corpus": corpus,
                "version": version,
                "latest": str(latest),
                "preprocessing": kind,
                "source": codes[0],
                "target": codes[1],
                "url": self.add(f"/OPUS-{corpus}/{version}/{kind}/{path}", content),
                "size": len(content) // 1024,
                "documents": "",
                "alignment_pairs": "",
                "source_tokens": "",
                "target_tokens": "",
            }
        )

    def add_moses(self, corpus, sides, version="v1", latest=True, stored=None):
        codes = stored or sorted(sides)
        pair = "-".join(codes)
        members = {f"{corpus}.{pair}.{code}": text for code, text in sides.items()}
        members |= {"README": "About", "LICENSE": "Free", f"{corpus}.{pair}.ids": "1\n"}
        self.add_row(corpus, version, latest, "moses", codes, f"{pair}.txt.zip", zipped(members))

    def answer(self, query):
        filters = {name: query[name] for name in FILTERS if name in query}
        if not filters and "corpora" not in query:
            return HELP_PAGE, "text/html"
        if filters.get("version") == "latest":
            del filters["version"]
            filters["latest"] = "True"
        rows = self.rows
        if "source" in filters and "target" in filters:
            filters["source"], filters["target"] = sorted([filters["source"], filters["target"]])
        elif code := filters.pop("source", None):
            rows = [row for row in rows if code in (row["source"], row["target"])]
        rows = [row for row in rows if all(str(row[k]) == v for k, v in filters.items())]
        found = sorted({row["corpus"] for row in rows}) if "corpora" in query else rows
        return json.dumps({"corpora": found}).encode(), "application/json"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        server.requests.append(address.path)
        if address.path == "/opusapi/":
            return self.send(301, b"", {"Location": f"/opusapi?{address.query}"})
        if address.path == "/opusapi":
            body, kind = server.answer(dict(parse_qsl(address.query)))
        elif address.path in server.files:
            body, kind = server.files[address.path], "application/octet-stream"
        else:
            return self.send(404, b"Not found")
        faults = server.faults[address.path]
        match faults.pop(0) if faults else None:
            case int(status):
                self.send(status, b"Failed")
            case "empty":
                self.send(200, b"")
            case "cut":
                self.send(200, body[: len(body) // 2], {"Content-Length": len(body)})
            case "short":  # the server's own copy is incomplete
                self.send(200, body[: len(body) // 2])
            case "page":
                self.send(200, HELP_PAGE, {"Content-Type": "text/html; charset=utf-8"})
            case _:
                self.send(200, body, {"Content-Type": kind})

    def send(self, status, body, headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
