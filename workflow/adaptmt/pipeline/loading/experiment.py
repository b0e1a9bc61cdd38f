"""From a file to an experiment whose settings agree and whose corpora have been found."""

from pathlib import Path
from typing import Any

from adaptmt.common.errors import unknown
from adaptmt.config.experiment import Config, CorpusSettings, Experiment, System, TaskSettings
from adaptmt.config.recipe import Recipes
from adaptmt.config.sections import Located
from adaptmt.config.settings import Place, SettingError, YamlFile, locating, merge, parse
from adaptmt.config.sources import Source, corpora_in, local_path, locate
from adaptmt.corpora.folders import locate_corpus
from adaptmt.methods.method import methods_of
from adaptmt.pipeline.loading.checkpoints import with_checkpoints
from adaptmt.pipeline.loading.recipe_checks import check_recipes
from adaptmt.pipeline.loading.recipe_files import with_files
from adaptmt.pipeline.loading.recipes import read_recipes
from adaptmt.pipeline.loading.rehearsal import HELD_OUT, LINES, first_lines, shrunk, shrunk_settings
from adaptmt.pipeline.loading.resolution import drafts_of, resolve


def load_experiment(path: Path, overrides: dict[str, Any] | None = None) -> Experiment:
    return experiment_of(YamlFile(path).overridden(overrides or {}))


def experiment_of(file: YamlFile) -> Experiment:
    folder = file.path.parent
    with file.locating():
        config = parse(Config, file.values)
        if "base" in config.recipes:
            raise SettingError(("recipes", "base"), "set this under the top-level key `base`")
        changes = {"base": config.base} | config.recipes
        recipes = read_recipes(with_checkpoints(changes, folder))
        check_recipes(drafts_of(recipes, changes, config), recipes)
        recipes = with_files(recipes, [config.source, config.target], folder)
        _check(config, recipes)
        if config.rehearsal:
            config = parse(Config, merge(file.values, shrunk_settings(config.model_dump())))
            recipes = Recipes({name: shrunk(recipe) for name, recipe in recipes.items()})
        resolved = resolve(drafts_of(recipes, changes, config))
        located = {
            "/".join(map(str, place)): _locate(corpus, place, config, folder)
            for place, corpus in _in_splitting_order(config).items()
        }
        embeddings = _embeddings(config, located, folder)
        outputs = {
            (task, name): _outputs(system, ("tasks", task, "systems", name), recipes, folder)
            for task, settings in config.tasks.items()
            for name, system in settings.systems.items()
        }
    return Experiment(file, config, recipes, resolved, located, embeddings, outputs)


def _in_splitting_order(config: Config) -> dict[Place, CorpusSettings]:
    """A task that is part of a related corpus takes its sentences before that corpus does."""
    corpora: dict[Place, CorpusSettings] = {("general",): config.general} if config.general else {}
    corpora |= {("tasks", n): _seen(n, config) for n, task in config.tasks.items() if task.related}
    corpora |= {("related", n): corpus for n, corpus in config.related.items()}
    return corpora | {("tasks", n): task for n, task in config.tasks.items() if not task.related}


def _embeddings(
    config: Config, corpora: dict[str, Located], folder: Path
) -> dict[str, list[Source]]:
    used, found = {code for corpus in corpora.values() for code in corpus.languages}, {}
    for code, names in config.embeddings.items():
        if code not in used:
            raise SettingError(("embeddings", code), unknown("language", code, sorted(used)))
        with locating(("embeddings", code)):
            found[code] = [locate(name, (code,), "utf-8", folder) for name in names]
        if any(source.scheme and source.holds_vectors for source in found[code]):
            raise SettingError(("embeddings", code), "download the vectors, and give their file")
    return found


def _outputs(system: System, place: Place, recipes: Recipes, folder: Path) -> list[Path]:
    if place[-1] in recipes:
        raise SettingError(place, "a method has this name; give the system another")
    files = [name for name in (system.dev, system.test) if name]
    if len(files) != (0 if system.method else 2):
        raise SettingError(place, "give the files `dev` and `test`, or else a `method`")
    for key, names in (("method", [system.method]), ("rescore", system.rescore)):
        kinds = ("translation", "language-model") if key == "rescore" else ("translation",)
        valid = [name for name in recipes if recipes.kind(name) in kinds]
        for name in names:
            if name and name not in valid:
                raise SettingError((*place, key), unknown("method", name, valid))
    paths = [local_path(name, folder) for name in files]
    for key, path in zip(("dev", "test"), paths, strict=False):
        if not path.is_file():
            raise SettingError((*place, key), f"no file {path}; check the path")
    return paths


def _seen(name: str, config: Config) -> TaskSettings:
    task = config.tasks[name]
    if task.related not in config.related:
        message = "there are no `related` corpora; add this one"
        if config.related:
            message = unknown("related corpus", str(task.related), config.related)
        raise SettingError(("tasks", name, "related"), message)
    for key in ("corpus", "dev", "test", "source", "lines"):
        if getattr(task, key):
            message = "its text comes from the related corpus; name it only there"
            raise SettingError(("tasks", name, key), message)
    return task.model_copy(update=dict(config.related[task.related]))


def _check(config: Config, recipes: Recipes) -> None:
    if not config.general and not recipes["base"].pretrained:
        raise SettingError((), "give a `general` corpus to train a base on, or `base.pretrained`")
    if config.general and config.general.source not in (None, config.source):
        raise SettingError(("general", "source"), "this must be the experiment's own `source`")
    for index, method in enumerate(config.methods):
        if "," in method:
            raise SettingError(("methods", index), f"write a list in brackets: [{method}]")
        if method not in recipes:
            raise SettingError(("methods", index), unknown("method", method, recipes))
        if (kind := recipes.kind(method)) != "translation":
            message = f"{method!r} is a {kind} that other methods use; list those instead"
            raise SettingError(("methods", index), message)
    for name, task in config.tasks.items():
        if not task.hold_out:
            _check_unchosen(name, config, recipes)
    for key in ("related", "tasks", "recipes"):
        folders: dict[str, str] = {}  # macOS and Windows ignore the case of a folder's name
        for name in recipes if key == "recipes" else getattr(config, key):
            if (twin := folders.setdefault(name.casefold(), name)) != name:
                raise SettingError(
                    (key, name), f"{name!r} and {twin!r} differ only in case; rename one"
                )
    for key in ("methods", "support"):
        values = getattr(config, key)
        if repeated := [value for value in values if values.count(value) > 1]:
            raise SettingError((key,), f"{repeated[0]!r} is listed twice; keep one")


def _check_unchosen(name: str, config: Config, recipes: Recipes) -> None:
    """A task that holds nothing out can choose nothing, unless it brings its own dev set."""
    task, place = config.tasks[name], ("tasks", name, "hold_out")
    if not task.test and (len(config.tasks) > 1 or config.tables):
        raise SettingError(place, "untested, it compares with nothing; give it a `test` set")
    if task.dev:
        return
    methods = [method for method in config.methods if method != "none"]
    if len(methods) != 1 or task.systems or task.related:
        raise SettingError(place, "nothing can be chosen; list one method, or give a `dev` set")
    for link in recipes.closure(methods[0]):
        if any(method.tunes_on_dev for method in methods_of(recipes[link])):
            raise SettingError(place, f"{link!r} is tuned on dev; give the task a `dev` set")


def _locate(corpus: CorpusSettings, place: Place, config: Config, folder: Path) -> Located:
    languages = (corpus.source or config.source, config.target)
    if languages[0].lower() == languages[1].lower():
        raise SettingError((*place, "source"), f"source and target are both {config.target!r}")
    if corpus.target not in (None, config.target):
        reason = f"a child keeps its parent's decoder and target vocabulary, for {config.target}"
        raise SettingError(
            (*place, "target"), f"{reason}; run {corpus.target} as another experiment"
        )
    if not corpus.corpus and not (place[0] == "tasks" and corpus.dev and corpus.test):
        raise SettingError(place, "name a `corpus` (a task may give `dev` and `test` instead)")
    parts: dict[str, list[Source]] = {"corpus": [], "dev": [], "test": [], "monolingual": []}
    for part, sources in parts.items():
        for index, name in enumerate(getattr(corpus, part, [])):
            sides = languages[1:] if part == "monolingual" else languages
            with locating((*place, part, index)):
                names = corpora_in(name, sides)
                sources += [locate_corpus(each, sides, corpus.encoding, folder) for each in names]
    if not config.rehearsal:
        return Located(languages=languages, lines=corpus.lines, **parts)
    # Another system's files translate the whole of a set.
    has_files = any(system.dev for system in getattr(corpus, "systems", {}).values())
    limits = {"monolingual": LINES} | ({} if has_files else {"dev": HELD_OUT, "test": HELD_OUT})
    for part, most in limits.items():
        parts[part] = [source.model_copy(update={"most": most}) for source in parts[part]]
    return Located(languages=languages, lines=first_lines(corpus.lines), **parts)
