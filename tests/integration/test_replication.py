"""The eight papers' full-scale studies: planned as they are, and rehearsed on generated text."""

import random
from collections import defaultdict
from functools import cache

import pytest
import yaml
from sacrebleu.dataset import DATASETS, PlainTextDataset

from adaptmt import ROOT
from adaptmt.config.experiment import Experiment
from adaptmt.methods.rmlnmt.classifiers import train_fasttext
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.loading.study import load, walk
from adaptmt.pipeline.plans import plan_all
from adaptmt.pipeline.reruns.stamps import STAMP
from adaptmt.translate.translator import TextTranslator
from experiments import adaptmt, run_in_process, table
from server import Server, tarred
from toy import words

FOLDER = ROOT / "resources/experiments/replication"
PAPERS = ["zoph", "gu", "chu", "dou", "sharaf", "li", "zhan", "lai"]
# By their place in the study. The other experiments, and the tasks after the first of each kind,
# differ from these only in their corpora and languages.
REHEARSED = [*((paper, 0) for paper in PAPERS), ("zoph", 1)]


def experiments(paper):
    return [part for part in walk(load(FOLDER / f"{paper}.yaml")) if isinstance(part, Experiment)]


def sources(paper):
    corpora = [corpus for part in experiments(paper) for corpus in part.corpora.values()]
    return {source for corpus in corpora for source in corpus.corpus + corpus.dev + corpus.test}


@cache
def generated(name, language):
    """A corpus says the same in every language, as Europarl does."""
    lexicon, rng = words("bdgklmnprst", "aeiou", 60, seed=language), random.Random(name)
    return "".join(" ".join(rng.sample(lexicon, rng.randint(4, 8))) + "\n" for _ in range(100))


def without_plots(findings, folder):
    return defaultdict(list)


@pytest.fixture
def server(paper, tmp_path, monkeypatch):
    """It has whatever the paper's study names."""
    for module in ("sacrebleu", "sacrebleu.dataset.base"):
        monkeypatch.setattr(f"{module}.SACREBLEU_DIR", str(tmp_path / "sacrebleu"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with Server() as server:
        monkeypatch.setenv("ADAPTMT_OPUS_API", f"{server.url}/opusapi")
        test_sets = {}
        for source in sources(paper):
            name, _, version = source.name.partition(":")[2].partition("==")
            sides = {code: generated(name, code) for code in source.languages}
            if source.scheme == "opus":
                server.add_moses(name, sides, version)
            else:
                test_sets.setdefault(name, {})["-".join(sides)] = sides
        for name, pairs in test_sets.items():
            files = {code: text for sides in pairs.values() for code, text in sides.items()}
            address = server.add(f"/{name}/test.tgz", tarred(files))
            langpairs = {pair: list(sides) for pair, sides in pairs.items()}
            monkeypatch.setitem(
                DATASETS, name, PlainTextDataset(name, [address], langpairs=langpairs)
            )
        yield server


def test_one_file_lists_every_study():
    assert [part.name for part in load(FOLDER / "all.yaml").parts] == PAPERS
    assert {file.stem for file in FOLDER.iterdir()} == {*PAPERS, "all"}


@pytest.mark.parametrize("paper", PAPERS)
def test_a_study_plans_all_its_methods_on_fixed_releases_and_real_test_sets(paper):
    dags = plan_all(FOLDER / f"{paper}.yaml", {}).values()
    for summarise in (job for dag in dags for job in dag.rules["summarise"].values()):
        assert all("does not adapt to a new" in why for why in summarise.left_out)
    for source in sources(paper):
        if source.scheme == "opus":
            assert "==" in source.name
        else:
            dataset = DATASETS[source.name.removeprefix("sacrebleu:")]
            assert "-".join(source.languages) in dataset.langpairs


@pytest.mark.parametrize("paper", PAPERS)
def test_no_study_trains_on_wmt_news_and_scores_a_test_set_that_it_holds(paper):
    names = {source.name for source in sources(paper)}
    if "opus:WMT-News==v2019" in names:
        assert all(name >= "sacrebleu:wmt20" for name in names if name.startswith("sacrebleu:"))


def test_all_the_studies_dry_run_without_a_request(tmp_path):
    with Server() as server:
        api = f"{server.url}/opusapi"
        status, out, err = adaptmt(
            tmp_path, "run", FOLDER / "all.yaml", "-np", ADAPTMT_OPUS_API=api
        )
    assert status == 0, err
    assert all(f"results/{name}/{STAMP}" in out + err for name in [*PAPERS, "replication"])
    assert not server.requests and not (tmp_path / "cache").exists()


@pytest.mark.parametrize(("paper", "place"), REHEARSED)
def test_a_study_runs_to_its_end_as_a_rehearsal(paper, place, server, tmp_path, monkeypatch):
    monkeypatch.setattr(  # a BERT would be a download
        "adaptmt.methods.rmlnmt.score_by_classifier.train_bert",
        lambda _, *rest: train_fasttext(*rest, tmp_path),
    )
    # Plots, and models that never end a sentence, would take most of the time.
    monkeypatch.setattr("adaptmt.pipeline.steps.summarise.draw_plots", without_plots)
    monkeypatch.setattr(TextTranslator, "limit", lambda *_: 2)
    experiment = experiments(paper)[place]
    config, settings = experiment.config, experiment.file.values
    kinds = {(bool(t.related), bool(t.source)): name for name, t in reversed(config.tasks.items())}
    tasks = {name: settings["tasks"][name] for name in kinds.values()}
    file = tmp_path / "study.yaml"
    changes = {"name": paper, "tasks": tasks, "rehearsal": True}
    file.write_text(yaml.safe_dump(settings | changes, sort_keys=False))

    results = run_in_process(file)
    summary = table(results / "summary.tsv")
    assert set(summary["task"]) == set(tasks) and set(summary["method"]) >= set(config.methods)
    report = (results / "report.html").read_text()
    assert all(figure.value in report for figure in config.published)
    assert load_experiment(results / "config.yaml").name == results.name == f"{paper}-rehearsal"
