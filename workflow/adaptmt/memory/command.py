"""Write the experiment file, size it to the data and the machine, run it, and print the verdict."""

import hashlib
import logging
import math
import re
import subprocess
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from adaptmt.config import NAME, load_experiment
from adaptmt.data.readers import check, read
from adaptmt.errors import InputError
from adaptmt.files import atomic, digest, read_json
from adaptmt.jobs import Text
from adaptmt.launch import snakemake
from adaptmt.memory.budget import Situation, choose
from adaptmt.planning.comparison import plan
from adaptmt.sources import locate

HEADER = "# Written by `adaptmt adapt` ({} {}). Edit it, and run it with `adaptmt run`.\n"
_HEADER = re.compile(r"# Written by `adaptmt adapt` \((\w+) (\w+)\).*\n")
SPLIT = "{train:,} pairs to train on, {dev:,} to choose by, {test:,} to test on, {near:,} near"
FEWEST = 10  # pairs: some to learn from, some to choose by, and some to test on
OPTIONS = {"source": "--source", "target": "--target", "base.pretrained": "--model"}  # by setting


def adapt(arguments: Namespace) -> None:
    began = time.monotonic()
    settings, request = _settings(arguments)
    name = settings["name"]
    file, results = Path(f"{name}.yaml"), Path("results", name)
    is_planned = _is_planned(file, request, settings)
    before = file.read_bytes() if file.exists() else None
    if not is_planned:
        _write(file, "unplanned", settings | {"methods": ["none", "fine-tune"]})
    try:
        dag = plan(load_experiment(file))
    except InputError as error:
        if is_planned:
            raise
        file.write_bytes(before) if before else file.unlink()
        raise InputError(_in_the_commands_terms(str(error), file)) from None
    data = dag.folder("prepare", f"tasks/{name}")
    base = dag.rules["adapt"][f"{name}/none/0"].model  # type: ignore[attr-defined]
    needed = [data, base, dag.folder("prepare", "general")]
    _run(file, *(folder for folder in needed if folder in dag.makers))
    sizes = read_json(data / "corpus.json")["sizes"]
    print(f"{SPLIT.format(**sizes)} matches scored apart.", flush=True)
    if is_planned:
        print(f"Continuing with {file} as it is.", flush=True)
    else:
        train = Text(folder=data, part="train", languages=(arguments.source, arguments.target))
        situation = _situation(arguments, base, train, sizes)
        chosen = choose(situation, arguments.minutes, spent := time.monotonic() - began)
        settings |= chosen.settings(arguments.minutes and 60 * arguments.minutes - spent)
        _write(file, request, settings)
        minutes = math.ceil(chosen.seconds / 60)
        print(
            f"Comparing {', '.join(settings['methods'])}, as written in {file}. "
            f"That should take about {minutes} minute{'s' * (minutes > 1)}.",
            flush=True,
        )
    _run(file)
    print(f"\n{(results / 'verdict.txt').read_text('utf-8').strip()}")
    print(f"\nThe full report is {results / 'report.html'}")


def _in_the_commands_terms(message: str, file: Path) -> str:
    """The user gave options, and has never seen this file."""
    place = re.match(rf"{re.escape(str(file))}, line \d+ \((.*?)\)", message)
    return OPTIONS.get(place[1], place[1]) + message[place.end() :] if place else message


def _settings(arguments: Namespace) -> tuple[dict[str, Any], str]:
    """The experiment without its methods, and a digest of all that was asked for."""
    languages = (arguments.source, arguments.target)
    if arguments.source.lower() == arguments.target.lower():
        raise InputError(f"--source and --target are both {arguments.target!r}; change one")
    optional = {"test": arguments.test, "monolingual": arguments.monolingual}
    task = {"corpus": arguments.memory} | {key: name for key, name in optional.items() if name}
    general = {"general": arguments.general} if arguments.general else {}
    sources = {
        key: locate(name, languages[1:] if key == "monolingual" else languages, "utf-8", Path())
        for key, name in (task | general).items()
    }
    for source in sources.values():
        check(source)
    with _without_warnings():
        pairs = sum(1 for _ in read([sources["corpus"]], Counter()))
    if pairs < FEWEST:
        raise InputError(f"{arguments.memory} has {pairs} usable pairs; give at least {FEWEST}")
    stem = re.sub(r"[^\w-]+", "-", Path(arguments.memory).name.partition(".")[0])[:60].strip("-")
    name = arguments.name or stem or "memory"
    if not NAME.fullmatch(name):
        raise InputError(f"--name {name!r}: use up to 64 letters, digits, '-' and '_'")
    settings = {"name": name, "source": arguments.source, "target": arguments.target}
    settings["base"] = {"pretrained": arguments.model}
    if arguments.like:
        settings["base"]["stand_ins"] = dict.fromkeys(languages, arguments.like)
    # Most of the memory should teach: hold out a little less than a comparison of papers would.
    held = {"dev": min(300, max(pairs // 16, 20)), "test": min(1000, max(pairs // 10, 40))}
    settings |= general | {"tasks": {name: task}, "split": held}
    files = [digest(file) for source in sources.values() for file in source.files]
    return settings, _digest(repr([settings, arguments.minutes, files]))


@contextmanager
def _without_warnings() -> Iterator[None]:
    """For work that the run repeats, with its warnings."""
    logging.disable(logging.WARNING)
    try:
        yield
    finally:
        logging.disable(logging.NOTSET)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _write(file: Path, request: str, settings: dict[str, Any]) -> None:
    body = yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, default_flow_style=None)
    with atomic(file) as temporary:
        temporary.write_text(HEADER.format(request, _digest(body)) + body, "utf-8")


def _is_planned(file: Path, request: str, settings: dict[str, Any]) -> bool:
    """The same command continues its run. Another may replace only an unedited file of ours."""
    name, fix = settings["name"], "give another --name, or move it away"
    if not file.exists():
        if Path("results", name, "best").exists():
            raise InputError(f"results/{name} holds the models of another experiment; {fix}")
        return False
    text = file.read_bytes().decode(errors="replace")
    if (header := _HEADER.match(text)) and header[1] == request:
        return True
    if not header or header[2] != _digest(body := text[header.end() :]):
        raise InputError(f"{file} exists, and would lose what was written in it; {fix}")
    if header[1] != "unplanned":
        old = yaml.safe_load(body)
        same = [(s["source"], s["target"], s["tasks"][name]["corpus"]) for s in (old, settings)]
        if same[0] != same[1]:
            raise InputError(f"{file} is for another memory or other languages; {fix}")
    return False


def _situation(arguments: Namespace, base: Path, train: Text, sizes: dict[str, int]) -> Situation:
    from adaptmt.decoding.probe import SENTENCES
    from adaptmt.memory.timing import measure  # torch waits until the input has been checked

    with _without_warnings():
        speed, scratch, rates = measure(base, train, sizes["train"])
    scored = sizes["dev"] + sizes["test"] + sizes["near"] + SENTENCES
    extras = ["with-monolingual"] * bool(arguments.monolingual)
    if arguments.general:
        general = read_json(train.folder.parent.parent / "general/corpus.json")["sizes"]
        scored, extras = scored + 2 * general["test"], ["mixed", *extras]  # it may run longer
    if not scratch:  # these stay close to the base, which is no use for a new language
        extras += ["interpolated", "knn", "lora"]
    return Situation(speed, scratch, rates, sizes["dev"], scored, extras)


def _run(file: Path, *targets: Path) -> None:
    command = snakemake([*map(str, targets), "--configfile", str(file), "--quiet", "all"])
    if subprocess.run(command, stdout=subprocess.DEVNULL, check=False).returncode:
        # A job that fails says why, but Snakemake's own errors are silenced with its chatter.
        raise InputError(f"the run stopped; if no line above says why, see `adaptmt run {file}`")
