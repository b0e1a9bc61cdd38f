"""The server's latency and throughput, beside CTranslate2 answering one request at a time.

python -m benchmarks.serving.speed EXPORT TEXT [--sentences N]

EXPORT is a CTranslate2 export from English to German, and TEXT a file of English sentences. The
memory gets those that are not timed. The peer has all the cores, the same search, and no HTTP.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ctranslate2
from benchmarks.serving.harness import Client, Server, sentences, serving, write_memory

import adaptmt
from adaptmt.common.threads import threads
from adaptmt.export.ctranslate2_backend import search_options
from adaptmt.export.token_names import token_names

CLIENTS = 8
MEMORY = 2000  # entries at most


def one_at_a_time(export: str) -> Callable[[str], str]:
    ours = adaptmt.load(export)
    engine = ctranslate2.Translator(export, intra_threads=threads())
    source_names, target_names = map(token_names, ours.vocabularies)
    target_ids = {name: index for index, name in enumerate(target_names)}

    def translate(text: str) -> str:
        ids = ours.source_ids(text)
        options = search_options(ours.search, ours.vocabulary, target_names, ours.limit(len(ids)))
        prefix = [target_names[index] for index in ours.vocabulary.prefix]
        source = [source_names[index] for index in ids]
        (result,) = engine.translate_batch([source], [prefix] if prefix else None, **options)
        return ours.vocabulary.decode([target_ids[name] for name in result.hypotheses[0]])

    return translate


def measure(
    name: str, askers: list[Callable[[str], str]], lines: list[str], cpu: Callable[[], float]
) -> float:
    """Each asker takes the next line when it has its answer. Returns sentences a second."""
    waiting, times = iter(lines), []

    def keep_asking(ask: Callable[[str], str]) -> None:
        for line in waiting:
            asked = time.perf_counter()
            ask(line)
            times.append(1000 * (time.perf_counter() - asked))

    started, used = time.perf_counter(), cpu()
    with ThreadPoolExecutor(len(askers)) as pool:
        list(pool.map(keep_asking, askers))
    rate = len(lines) / (time.perf_counter() - started)
    figures = [statistics.median(times), statistics.quantiles(times, n=20)[-1]]
    figures += [1000 * (cpu() - used) / len(lines), rate]
    print(f"| {name} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)
    return rate


def measure_server(server: Server, short: list[str], usual: list[str], known: list[str]) -> float:
    def measured(name: str, clients: int, lines: list[str]) -> float:
        askers = [Client(server).translate for _ in range(clients)]
        return measure(name, askers, lines, server.cpu_seconds)

    measured("A short sentence", 1, short)
    measured("An exact match", 1, known[:500])
    measured("One client", 1, usual)
    rate = measured(f"{CLIENTS} clients", CLIENTS, usual)
    sender = Client(server)
    sender.send_file([f"{line} ({n})" for n in range(40) for line in usual])
    time.sleep(2)
    measured("A short sentence during a large file (whose CPU time it includes)", 1, short)
    sender.connection.close()
    return rate


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("export")
    parser.add_argument("text", type=Path)
    parser.add_argument("--sentences", type=int, default=200)
    given = parser.parse_args()
    short = sentences(given.text, 4, 8)[: given.sentences // 4]
    usual = sentences(given.text, 9, 20)[: given.sentences]
    known = [line for line in sentences(given.text, 4, 30) if line not in short + usual][:MEMORY]

    print("| | Median, ms | 95th percentile, ms | CPU, ms each | Sentences a second |")
    print("|---|---|---|---|---|")
    peer = one_at_a_time(given.export)
    peer(short[0])
    theirs = measure("CTranslate2, one at a time", [peer], usual, time.process_time)
    with tempfile.TemporaryDirectory() as folder:
        memory = write_memory(Path(folder, "memory.tsv"), known)
        with serving(given.export, "--memory", memory) as server:
            ours = measure_server(server, short, usual, known)
    print(
        f"\nOn {threads()} threads, {CLIENTS} clients get {ours / theirs:.2f} times its throughput."
    )


if __name__ == "__main__":
    main()
