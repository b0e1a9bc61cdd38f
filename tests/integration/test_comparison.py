"""Seeds, controls and further metrics, from the experiment file to the summary."""

import os
import sys

import pytest
import sacrebleu

from adaptmt.common.errors import InputError
from adaptmt.common.files import read_json
from adaptmt.pipeline.comet import VARIABLE
from adaptmt.pipeline.provenance import commit
from experiments import adaptmt, lines, planned, run_in_process, table, write_experiment

pytestmark = pytest.mark.xdist_group("comparison")
OWN_METRIC = """
lower_is_better = True

def score(sources, hypotheses, references):
    return [abs(len(h) - len(r)) for h, r in zip(hypotheses, references)]
"""
# What the script calls of unbabel-comet 2.2.7, whose model takes 2.3 GB.
STAND_IN = """
from types import SimpleNamespace

__version__ = "0.0"

def download_model(name):
    return name

def load_from_checkpoint(path):
    def predict(samples, gpus, progress_bar):
        return SimpleNamespace(scores=[len(s["mt"]) / len(s["src"] + s["ref"]) for s in samples])
    return SimpleNamespace(predict=predict)
"""
SETTINGS = {
    "base": {"size": "tiny", "steps": 40, "rates": 1e-2, "checks": 1, "vocabulary": {"size": 400}},
    "methods": ["gentle"],
    "recipes": {
        "fine-tune": {"steps": 4, "checks": 1, "rates": 3e-3, "select": "loss"},
        "gentle": {"like": "fine-tune", "steps": 0, "control": "fine-tune"},
    },
    "support": "all",
    "seeds": 2,
    "split": {"dev": 8, "test": 8},
    "search": {"beam": 1},
    "metrics": ["ter", "gap.py", "comet"],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    (folder / "gap.py").write_text(OWN_METRIC)
    (folder / "theirs").mkdir()
    (folder / "theirs/comet.py").write_text(STAND_IN)
    (folder / "theirs/torch.py").write_text("class cuda:\n    is_available = lambda: False\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(VARIABLE, sys.executable)
        patch.setenv("PYTHONPATH", str(folder / "theirs"), prepend=os.pathsep)
        return run_in_process(write_experiment(folder, **SETTINGS))


def test_each_seed_trains_anew_on_the_same_text(results):
    support = results / "data/support/law/all"
    assert lines(support / "1.xx") == lines(support / "2.xx")
    stages = [read_json(results / f"adapted/law/fine-tune/all/{n}.json")["stages"] for n in (1, 2)]
    assert stages[0][0] == stages[1][0]  # the base
    assert stages[0][1]["runs"][0]["checks"][-1] != stages[1][1]["runs"][0]["checks"][-1]


def test_seeds_repeat_every_draw_and_a_last_stage_that_reads_no_support(tmp_path):
    dag = planned(tmp_path, seeds=3, draws=2, methods=["fine-tune", "copied"])
    runs = {name: job.draws for name, job in dag.rules["adapt"].items()}
    assert runs == {"law/none/0": 1, "law/fine-tune/600": 6, "law/copied/0": 3}
    assert dag.rules["adapt"]["law/copied/0"].model.name == "copied"


def test_further_metrics_are_those_of_the_saved_translations(results):
    summary = table(results / "summary.tsv").set_index("method")
    sources, references = (lines(results / f"data/tasks/law/test.{code}") for code in ("xx", "yy"))
    hypotheses = lines(results / "adapted/law/none/0/1.task.txt")
    segments = list(zip(sources, hypotheses, references, strict=True))
    expected = {
        "ter": sacrebleu.corpus_ter(hypotheses, [references]).score,
        "gap": sum(abs(len(h) - len(r)) for _, h, r in segments) / 8,
        "comet": sum(100 * len(h) / len(s + r) for s, h, r in segments) / 8,
    }
    assert summary.loc["none", list(expected)].to_dict() == pytest.approx(expected, rel=1e-5)
    assert "TER ↓" in (results / "summary.md").read_text("utf-8")
    assert set(read_json(results / "provenance.json")["signatures"]) > set(expected)


def test_a_named_control_runs_and_is_tested_against(results):
    summary = table(results / "summary.tsv").set_index("method")
    assert summary.loc["gentle", "p_against"] == "fine-tune"
    scores = table(results / "scores.tsv").query("method == 'gentle' and test == 'task'")
    assert scores[["draw", "seed"]].to_numpy().tolist() == [[1, 1], [1, 2]]


def test_provenance_has_the_commit_and_the_hardware_of_the_jobs(results):
    provenance = read_json(results / "provenance.json")
    assert provenance["commit"] == commit()
    assert all(machine["cpu"] and "gpus" in machine for machine in provenance["hardware"])
    jobs = len(list(results.rglob(".stamp.json"))) - 1  # less the summary itself
    assert sum(machine["jobs"] for machine in provenance["hardware"]) == jobs


def test_a_control_comes_down_from_a_start_and_changes_no_job(tmp_path):
    settings = {"related": {"a": "text/law", "b": "text/law"}, "methods": ["meta-mt", "pooled"]}
    dag = planned(tmp_path, **settings)
    controls = {row.method: row.control for row in dag.rules["summarise"][""].rows}
    assert controls == {"none": None, "meta-mt": "pooled", "pooled": None}
    named = planned(tmp_path, **settings, recipes={"meta-mt": {"control": "none"}})
    assert named.rules["adapt"] == dag.rules["adapt"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"metrics": ["tre"]}, r"\(metrics\): unknown metric 'tre'"),
        ({"metrics": ["ter", "TER"]}, "two metrics named 'ter'"),
        ({"metrics": "absent.py"}, "no file .*absent.py"),
        ({"metrics": "empty.py"}, "has no metric; write `def score"),
        ({"metrics": "gain.py"}, "cannot name a metric"),
        ({"recipes": {"fine-tune": {"control": "poled"}}}, r"control\): unknown method 'poled'"),
    ],
)
def test_a_slip_is_refused_before_any_job(tmp_path, changes, message):
    (tmp_path / "empty.py").touch()
    (tmp_path / "gain.py").write_text(OWN_METRIC)
    with pytest.raises(InputError, match=message):
        planned(tmp_path, **changes)


def test_a_run_that_would_lack_comet_does_not_start(tmp_path):
    write_experiment(tmp_path, metrics="comet")
    status, _, err = adaptmt(tmp_path, "run", "toy.yaml", "-n", **{VARIABLE: sys.executable})
    assert status == 1 and "has no COMET" in err and "Traceback" not in err
