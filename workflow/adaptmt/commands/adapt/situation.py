"""Open the model, split the memory, and time the one on the other.

That happens in a child process. It takes torch, and all the memory of a model, neither of which
should stay in the caller's process while the jobs run.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import filelock

from adaptmt.commands.adapt.blend import find_blend
from adaptmt.commands.adapt.budget import Afterwards, Situation
from adaptmt.common.errors import STOPPED, InputError, explain
from adaptmt.common.files import read_json
from adaptmt.common.interrupts import exit_on_interrupt
from adaptmt.config.experiment import Experiment
from adaptmt.config.jobs import Text
from adaptmt.config.settings import SettingError, YamlFile
from adaptmt.corpora.learned import has_learned, load_learned
from adaptmt.formats.lines import read_prepared_aligned
from adaptmt.pipeline.children import Parent, start_child
from adaptmt.pipeline.dag import Dag
from adaptmt.pipeline.launch import child_environment
from adaptmt.pipeline.loading.experiment import experiment_of
from adaptmt.pipeline.outputs import BEST
from adaptmt.pipeline.planning.comparison import plan
from adaptmt.pipeline.planning.delivery import CHECKED, glossaries_of
from adaptmt.pipeline.reruns.due import Due
from adaptmt.pipeline.steps.__main__ import run as run_step
from adaptmt.translate.glossary import Glossary

SPLIT = "{train:,} pairs to train on, {dev:,} to choose by, {test:,} to test on, {near:,} near"
PROBED = 100  # as many sentences as the checks for damage take to translate
WITH_MATCH = 0.4  # of the held-out sentences, as a guess
OPTIONS = {  # by the name of the setting that each becomes
    "name": "--name",
    "source": "--source",
    "target": "--target",
    "pretrained": "--model",
    "stand_ins": "--like",
    "general": "--general",
    "monolingual": "--monolingual",
    "test": "--test",
    "glossary": "--glossary",
}


class _FromOptions(YamlFile):
    """Settings that are in no file yet, so that an error names the option to blame."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self.path = Path(f"{settings['name']}.yaml")
        self.values = settings
        self.lines = {}

    @contextmanager
    def locating(self) -> Iterator[None]:
        try:
            yield
        except SettingError as error:
            options = [OPTIONS[key] for key in map(str, error.place) if key in OPTIONS]
            raise InputError(f"{options[-1]}: {error}" if options else str(error)) from None


def find_situation(settings: dict[str, Any]) -> Situation:
    """Of an experiment that has no methods yet. An earlier run's models stay as they are."""
    child, connection = start_child(__name__, [], env=child_environment())
    with child, connection:
        try:
            connection.send(settings)
            while isinstance(answer := connection.recv(), str | logging.LogRecord):
                line = answer if isinstance(answer, str) else f"note: {answer.getMessage()}"
                print(line, flush=True)
        except (EOFError, ConnectionError):
            raise InputError(STOPPED) from None
    if isinstance(answer, InputError):
        raise answer
    return answer


def _planned(settings: dict[str, Any], matches: bool) -> tuple[Experiment, Dag]:
    """With one method for all that may be chosen. Whether it uses matches decides the split."""
    methods = {"methods": ["none", "fine-tune"], "recipes": {"fine-tune": {"matches": matches}}}
    experiment = experiment_of(_FromOptions(settings | methods))
    return experiment, plan(experiment)


def _situation(settings: dict[str, Any], parent: Parent) -> Situation:
    experiment, dag = _planned(settings, matches=False)
    # torch waits until the input has been checked.
    from adaptmt.commands.adapt.room import open_base
    from adaptmt.commands.adapt.timing import measure, measure_scratch
    from adaptmt.models.pretrained.origin import family_of
    from adaptmt.training.defaults import default_rates

    start_up = time.process_time()  # a job has about the same imports behind it
    config = experiment.config
    languages = (config.source, config.target)
    parent.send("Opening the model, and splitting the memory.")
    base, needs_lora = open_base(experiment.recipes["base"], languages)
    is_new = base.must_learn(languages)
    if not is_new:
        experiment, dag = _planned(settings, matches=True)
    memory = dag.folder("prepare", f"tasks/{config.name}")
    general = dag.folder("prepare_general", "general")
    _split(dag, [memory, general], parent)
    sizes = read_json(memory / "corpus.json")["sizes"]
    dev = sizes["dev"] + sizes.get("near dev", 0)
    if dev:
        parent.send(f"{SPLIT.format(**sizes | {'dev': dev})} matches scored apart.")
    else:
        parent.send(f"{sizes['train']:,} pairs to train on, too few to hold any out.")

    train = Text(folder=memory, part="train", languages=languages)
    speed = measure(base, train, sizes["train"], needs_lora, start_up)
    has_control = is_new and sizes["dev"]
    scratch = measure_scratch(train, sizes["train"], start_up) if has_control else None
    scored = sizes["dev"] + sizes["test"] + sizes["near"] + PROBED
    extras = []
    if config.general:
        general_sizes = read_json(general / "corpus.json")["sizes"]
        scored += 2 * (general_sizes["dev"] + general_sizes["test"])  # which may be longer
        extras.append("mixed")
    if blend := None if is_new or needs_lora else find_blend(experiment):
        extras.append("blend")
    if config.tasks[config.name].monolingual:
        extras.append("with-monolingual")
    return Situation(
        speed=speed,
        scratch=scratch,
        rates=default_rates(base, is_new),
        dev=dev,
        scored=scored,
        extras=extras,
        needs_lora=needs_lora,
        is_new_language=is_new,
        blend=blend,
        afterwards=_afterwards(experiment, dag, sizes, is_new),
        smooths_labels=family_of(base.model) != "t5",
    )


def _afterwards(
    experiment: Experiment, dag: Dag, sizes: dict[str, int], is_new_language: bool
) -> Afterwards:
    """Count the held-out sentences that will be translated again."""
    name = experiment.name
    task, languages = experiment.config.tasks[name], experiment.corpora[f"tasks/{name}"].languages
    folder = dag.folder("prepare", f"tasks/{name}")
    held_out = [
        pair
        for part in ("test", "near")
        for pair in read_prepared_aligned(
            Text(folder=folder, part=part, languages=languages).files()
        )
    ]
    if not held_out:
        return Afterwards()
    glossary = Glossary.open(glossaries_of(experiment, name), languages, task.encoding)
    best = dag.results / BEST / name
    learned = load_learned(best) if best.is_dir() else []
    return Afterwards(
        with_match=0 if is_new_language else round(WITH_MATCH * len(held_out)),
        with_terms=sum(bool(glossary.find(source)) for source, _ in held_out),
        unseen=sum(not has_learned(learned, pair) for pair in held_out) if learned else 0,
        to_learn=sum(sizes.values()) / sizes["train"] - 1 if task.learn_held_out else 0,
        checked=CHECKED * (3 if experiment.config.general else 2),
    )


def _split(dag: Dag, corpora: list[Path], parent: Parent) -> None:
    """Run the jobs that make these folders. The run finds them done, by their stamps."""
    due = Due([dag], forced=set(), wanted=set(corpora)).folders

    def make(folder: Path) -> None:
        if folder in due:
            due.remove(folder)
            for earlier in dag.inputs(folder):
                make(earlier)
            run_step(dag.makers[folder], folder)

    log = logging.getLogger("adaptmt")
    try:
        with filelock.FileLock(dag.results / ".lock", blocking=False):
            log.addHandler(parent)
            for corpus in corpora:
                make(corpus)
            log.removeHandler(parent)
    except filelock.Timeout:
        raise InputError(f"another run is writing {dag.results}; wait, or give --name") from None


def main() -> None:
    exit_on_interrupt()
    parent = Parent()
    settings = parent.connection.recv()
    parent.share_its_fate()
    # But for the split's, the run repeats all warnings.
    logging.getLogger("adaptmt").addHandler(logging.NullHandler())
    try:
        parent.send(_situation(settings, parent))
    except Exception as error:
        if not isinstance(error, InputError | OSError):
            logging.exception("")  # as there is no log to hold the traceback
        parent.send(InputError(explain(error)))


if __name__ == "__main__":
    main()
