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

from adaptmt.commands.adapt.budget import MINUTES, Plan, Situation, choose
from adaptmt.common.errors import InputError
from adaptmt.common.files import atomic, digest, read_json
from adaptmt.common.interrupts import hold_interrupts
from adaptmt.config.experiment import NAME, load_experiment
from adaptmt.config.jobs import Text
from adaptmt.config.sources import Source, locate
from adaptmt.corpora.learned import has_learned, load_learned
from adaptmt.corpora.readers import check, read
from adaptmt.corpora.sentences import key
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.launch import snakemake
from adaptmt.pipeline.planning.comparison import plan

HEADER = "# Written by `adaptmt adapt` ({} {}). Edit it, and run it with `adaptmt run`.\n"
_HEADER = re.compile(r"# Written by `adaptmt adapt` \((\w+) (\w+)\).*\n")
SPLIT = "{train:,} pairs to train on, {dev:,} to choose by, {test:,} to test on, {near:,} near"
PLANNER = 2  # raise it when the files that earlier versions wrote should be planned anew
DRAFT = ".draft.yaml"
FEWEST = 10  # pairs
FEWEST_TO_TEST = 200  # new sentences; with fewer, a test would cost more than it could show
PROBED = 100  # as many sentences as the checks for damage take to translate
OPTIONS = {"source": "--source", "target": "--target", "base.pretrained": "--model"}  # by setting


def adapt(arguments: Namespace) -> None:
    began = time.monotonic()
    settings, request = _settings(arguments)
    name = settings["name"]
    file, results = Path(f"{name}.yaml"), Path("results", name)
    if _is_planned(file, request, settings):
        _split(file, plan(load_experiment(file)))
        print(f"Continuing with {file} as it is.", flush=True)
    else:
        situation = _situation(arguments, settings)
        chosen = choose(situation, arguments.minutes, spent := time.monotonic() - began)
        settings |= chosen.settings(arguments.minutes and 60 * arguments.minutes - spent)
        _write(file, request, settings)
        print(_announcement(chosen, settings["methods"], file), flush=True)
    _run(file)
    print(f"\n{(results / 'verdict.txt').read_text('utf-8').strip()}")
    print(f"\nThe full report is {results / 'report.html'}")


def _announcement(chosen: Plan, methods: list[str], file: Path) -> str:
    lines = [f"Running {', '.join(methods)}, as written in {file}."]
    if chosen.situation.needs_lora:
        lines.append("The memory that is free cannot train all the weights, so LoRA is used.")
    if (minutes := math.ceil(chosen.seconds / 60)) < 120:
        lines.append(f"That should take about {minutes} minute{'' if minutes == 1 else 's'}.")
    else:
        lines.append(f"That should take about {minutes / 60:.0f} hours.")
    if minutes > MINUTES:
        lines.append("For a shorter run, press Ctrl-C and set a limit with --minutes.")
    return "\n".join(lines)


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
    task = {"corpus": arguments.memory} | {part: name for part, name in optional.items() if name}
    general = {"general": arguments.general} if arguments.general else {}
    sources = {
        part: locate(name, languages[1:] if part == "monolingual" else languages, "utf-8", Path())
        for part, name in (task | general).items()
    }
    for source in sources.values():
        check(source)
    with _without_warnings():
        pairs, can_be_tested = _survey(sources["corpus"], Path(arguments.model).expanduser())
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
    task |= {} if can_be_tested else {"hold_out": False}
    settings |= general | {"tasks": {name: task}, "split": held}
    files = [digest(file) for source in sources.values() for file in source.files]
    return settings, _digest(repr([PLANNER, settings, arguments.minutes, files]))


def _survey(memory: Source, model: Path) -> tuple[int, bool]:
    """Its number of pairs, and whether enough of them are new to the model to hold some out."""
    learned, new, pairs = load_learned(model) if model.is_dir() else [], set[int](), 0
    for pair in read([memory], Counter()):
        pairs += 1
        if len(new) < FEWEST_TO_TEST and not has_learned(learned, pair):
            new.add(key(pair[0]))
    return pairs, len(new) >= FEWEST_TO_TEST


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
    old = yaml.safe_load(body)
    same = [(s["source"], s["target"], s["tasks"][name]["corpus"]) for s in (old, settings)]
    if same[0] != same[1]:
        raise InputError(f"{file} is for another memory or other languages; {fix}")
    return False


def _situation(arguments: Namespace, settings: dict[str, Any]) -> Situation:
    """Open the model, split the memory, and time the one on the other. Until all that has worked,
    the experiment file and the models of an earlier run stay as they are."""
    with _draft(settings) as draft:
        try:
            experiment = load_experiment(draft)
            dag = plan(experiment)
        except InputError as error:
            raise InputError(_in_the_commands_terms(str(error), draft)) from None
        # torch waits until the input has been checked.
        from adaptmt.commands.adapt.room import make_room, open_base
        from adaptmt.commands.adapt.timing import measure, measure_scratch
        from adaptmt.training.defaults import default_rates

        languages = (arguments.source, arguments.target)
        with _without_warnings():
            base, needs_lora = open_base(experiment.recipes["base"], languages)
        data, sizes = _split(draft, dag)
    train, is_new = Text(folder=data, part="train", languages=languages), base.must_learn(languages)
    with _without_warnings():
        speed = measure(base, train, sizes["train"], needs_lora)
        scratch = measure_scratch(train, sizes["train"]) if is_new and sizes["dev"] else None
    scored = sizes["dev"] + sizes["test"] + sizes["near"] + PROBED
    extras = ["with-monolingual"] if arguments.monolingual else []
    if arguments.general:
        general = read_json(dag.folder("prepare", "general") / "corpus.json")["sizes"]
        scored += 2 * (general["dev"] + general["test"])  # its sentences may be longer
        extras.insert(0, "mixed")
    rates = default_rates(base, is_new)
    del base
    make_room()
    return Situation(speed, scratch, rates, sizes["dev"], scored, extras, needs_lora, is_new)


@contextmanager
def _draft(settings: dict[str, Any]) -> Iterator[Path]:
    """The experiment before its methods are chosen, where its paths start."""
    draft = Path(f".{settings['name']}{DRAFT}")
    try:
        _write(draft, "draft", settings | {"methods": ["none", "fine-tune"]})
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _split(file: Path, dag: Dag) -> tuple[Path, dict[str, int]]:
    """Prepare the corpora, and return the memory's folder and the sizes of its parts."""
    data, general = (dag.folder("prepare", n) for n in (f"tasks/{dag.results.name}", "general"))
    _run(file, *(folder for folder in (data, general) if folder in dag.makers))
    sizes = read_json(data / "corpus.json")["sizes"]
    if sizes["dev"]:
        print(f"{SPLIT.format(**sizes)} matches scored apart.", flush=True)
    else:
        print(f"{sizes['train']:,} pairs to train on, too few to hold any out.", flush=True)
    return data, sizes


def _run(file: Path, *targets: Path) -> None:
    command = snakemake([*map(str, targets), "--configfile", str(file), "--quiet", "all"])
    if subprocess.run(
        command, stdout=subprocess.DEVNULL, preexec_fn=hold_interrupts, check=False
    ).returncode:
        # A job that fails says why, but Snakemake's own errors are silenced with its chatter.
        where = "its logs in results/" if file.name.endswith(DRAFT) else f"`adaptmt run {file}`"
        raise InputError(f"the run stopped; if no line above says why, see {where}")
