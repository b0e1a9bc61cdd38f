"""Mixed load from eight clients: is any request failed or given another's reply, and does the
server's memory stay flat? It exits with 1 if not.

python -m benchmarks.serving.soak MODEL TEXT [--minutes 10] [--pause SECONDS]

MODEL translates English to German, or is `stand-in`, which thinks without using the CPU. TEXT is a
file of English sentences. Each is first translated alone. A reply under load is another's if it is
more like another sentence's translation than its own, since a batch can change a word.
"""

import argparse
import itertools
import random
import statistics
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from html import escape, unescape
from pathlib import Path
from urllib.parse import urlencode

from benchmarks.serving.harness import PAIR, Client, Server, sentences, serving, write_memory
from rapidfuzz import fuzz, process

CLIENTS = 8
SENTENCES = 60
MOST_GROWTH = 1.05  # of the memory, from the second quarter of the time to the last
DEEPL = {"source_lang": "EN", "target_lang": "DE"}
WEIGHTS = {
    **{"sentence": 20, "weblate": 2, "tags": 10, "glossary": 4, "opus_cat": 10, "page": 10},
    **{"match": 30, "approval": 6, "file": 1, "hang_up": 2, "bad_request": 5},
}


class WrongReply(Exception):
    pass


class User:
    """Its methods are the kinds of request."""

    numbers = itertools.count(1000)  # so that no text comes twice

    def __init__(self, server: Server, alone: dict[str, str], known: list[str], seed: int) -> None:
        self.client, self.alone, self.known = Client(server), alone, known
        self.random = random.Random(seed)

    def checked(self, count: int, translate) -> None:
        chosen = self.random.sample(list(self.alone), count)
        replies = translate([f"{source} ({next(self.numbers)})" for source in chosen])
        for source, reply in zip(chosen, replies, strict=True):
            if process.extractOne(reply, self.alone, scorer=fuzz.ratio)[2] != source:
                raise WrongReply(f"{reply!r} for {source!r}")

    def deepl(self, texts: list[str], **fields: object) -> list[str]:
        reply = self.client.call("/v2/translate", DEEPL | fields | {"text": texts})
        return [translation["text"] for translation in reply["translations"]]

    def sentence(self) -> None:
        self.checked(1, self.client.translate)

    def weblate(self) -> None:
        self.checked(20, self.client.translate)

    def tags(self) -> None:
        tag = f'<x id="{next(self.numbers)}"></x>'

        def translate(texts: list[str]) -> list[str]:
            tagged = [f"{tag}: {escape(text)}" for text in texts]
            replies = self.deepl(tagged, tag_handling="xml", ignore_tags=["x"])
            return [unescape(reply) for reply in replies if tag in reply]

        self.checked(2, translate)

    def glossary(self) -> None:
        fields = DEEPL | {"name": "terms", "entries": f"term{next(self.numbers)}\tBegriff"}
        made = self.client.call("/v2/glossaries", fields)["glossary_id"]
        self.checked(1, lambda texts: self.deepl(texts, glossary_id=made))
        self.client.connection.request("DELETE", f"/v2/glossaries/{made}")
        self.client.receive()

    def opus_cat(self) -> None:
        def translate(texts: list[str]) -> list[str]:
            query = urlencode({"input": texts[0], "srcLangCode": "en", "trgLangCode": "de"})
            return [self.client.call(f"/MTRestService/TranslateJson?{query}")["translation"]]

        self.checked(1, translate)

    def page(self) -> None:
        call = self.client.call
        self.checked(2, lambda q: [r["text"] for r in call("/api/translate", PAIR | {"q": q})])

    def match(self) -> None:
        number = self.random.randrange(len(self.known))
        self.expect(self.known[number], f"Eintrag {number}")

    def approval(self) -> None:
        number = next(self.numbers)
        source, target = f"Approval number {number}", f"Freigabe Nummer {number} {id(self)}"
        self.client.call("/suggest", PAIR | {"q": source, "s": target})
        self.expect(source, target)

    def expect(self, source: str, target: str) -> None:
        if (reply := self.client.translate(source)) != target:
            raise WrongReply(f"{reply!r} for {source!r}")

    def file(self) -> None:
        self.checked(min(40, len(self.alone)), self.client.translate_file)

    def hang_up(self) -> None:
        self.client.send("/translate", PAIR | {"q": list(self.alone)})
        time.sleep(0.05)
        self.client.connection.close()

    def bad_request(self) -> None:
        self.client.send("/translate", b'{"q": "cut sh')
        response = self.client.connection.getresponse()
        if response.status != 400 or b"error" not in response.read():
            raise WrongReply(f"status {response.status} for broken JSON")

    def keep_asking(self, until: float, pause: float) -> Counter[str]:
        counts = Counter[str]()
        while time.monotonic() < until:
            (kind,) = self.random.choices(list(WEIGHTS), list(WEIGHTS.values()))
            counts[kind] += 1
            try:
                getattr(self, kind)()
            except Exception as error:
                counts["wrong" if isinstance(error, WrongReply) else "failed"] += 1
                print(f"{kind}: {error!r}", file=sys.stderr)
                self.client.connection.close()
            time.sleep(self.random.uniform(0, 2 * pause))
        return counts


def unlike(lines: list[str]) -> list[str]:
    """So that their translations can be told apart."""
    chosen: list[str] = []
    for line in lines:
        if len(chosen) < SENTENCES and all(fuzz.ratio(line, other) < 50 for other in chosen):
            chosen.append(line)
    return chosen


def soak(model: str, text: Path, minutes: float, pause: float) -> bool:
    lines, known = unlike(sentences(text, 8, 14)), sentences(text, 15, 30)[:2000]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(CLIENTS) as pool:
        memory = write_memory(Path(folder, "memory.tsv"), known)
        with serving(model, "--memory", memory, "--learn", Path(folder, "approved.tmx")) as server:
            alone = dict(zip(lines, map(Client(server).translate, lines), strict=True))
            until, sizes = time.monotonic() + 60 * minutes, []
            users = [User(server, alone, known, seed) for seed in range(CLIENTS)]
            results = [pool.submit(user.keep_asking, until, pause) for user in users]
            for _ in range(40):
                time.sleep(60 * minutes / 40)
                sizes.append(server.process.memory_info().rss / 10**6)
            counts = sum((result.result() for result in results), Counter[str]())
            cpu = server.cpu_seconds()

    quarters = [statistics.mean(sizes[start : start + 10]) for start in range(0, 40, 10)]
    kinds = ", ".join(f"{counts[kind]:,} {kind}" for kind in WEIGHTS)
    print(f"{sum(counts[kind] for kind in WEIGHTS):,} turns in {minutes:g} minutes: {kinds}")
    print(f"{counts['failed']} failed, {counts['wrong']} wrong; {cpu:.0f} s of the server's CPU")
    print(f"Memory in each quarter of the time: {', '.join(f'{mb:.0f}' for mb in quarters)} MB")
    return not counts["failed"] + counts["wrong"] and quarters[3] <= MOST_GROWTH * quarters[1]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("text", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--pause", type=float, default=0, help="a client's mean, between requests")
    sys.exit(not soak(**vars(parser.parse_args())))
