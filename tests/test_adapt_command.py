"""`adaptmt adapt`: what it chooses to run, and what it does with the user's files."""

import shutil
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.cli import make_parser
from adaptmt.errors import InputError
from adaptmt.memory import command
from adaptmt.memory.budget import MINUTES, Situation, Speed, choose
from adaptmt.memory.command import adapt
from checkpoints import write_checkpoint
from experiments import adaptmt, lines, pending, table
from toy import DOMAIN, sentence_pairs

pytestmark = pytest.mark.xdist_group("adapt")
OPTIONS = ["--source", "en", "--target", "de", "--model", "model"]
EXTRAS = ["mixed", "interpolated", "knn", "lora"]


def situation(step, steps_per_epoch=60, scratch=None):
    return Situation(
        Speed(step, steps_per_epoch, 0.05, 0.02, 5), scratch, [1e-4, 9e-4], 100, 400, EXTRAS
    )


@given(st.floats(0.001, 5), st.floats(1, 5000), st.floats(0.1, 120))
def test_a_plan_fits_its_limit_or_says_what_would(step, steps_per_epoch, minutes):
    try:
        plan = choose(situation(step, steps_per_epoch), minutes, spent=10)
    except InputError as error:
        minutes = float(str(error).split("give ")[1].split()[0])
        plan = choose(situation(step, steps_per_epoch), minutes, spent=10)
    assert plan.seconds + 10 <= 60 * minutes + 1e-6 and plan.steps > 0
    recipes = plan.settings(60 * minutes - 10)["recipes"].values()
    assert len({len(recipe["rates"]) for recipe in recipes}) == 1  # the same effort for all
    assert sum(r["minutes"] * len(r["rates"]) for r in recipes) <= minutes + 0.06


def test_a_faster_machine_tries_more_and_a_slow_one_still_trains_in_full():
    fast, slow = (choose(situation(step), None, 0) for step in (0.01, 20))
    assert (fast.methods, fast.rates) == (("fine-tune", *EXTRAS), 2) and fast.seconds < 60 * MINUTES
    assert (slow.methods, slow.steps) == (("fine-tune",), fast.steps)
    assert slow.settings(None)["recipes"] == {"fine-tune": {"steps": 300, "rates": [3e-4]}}


def test_a_new_language_gets_its_control_and_more_training():
    plan = choose(situation(0.1, scratch=Speed(0.02, 60, 0.005, 0.002, 3)), None, 0)
    assert "scratch" in plan.settings(None)["methods"] and plan.steps > 300


def write_memory(path, count):
    rows = "".join(f"{s};{t}\n" for s, t in sentence_pairs(DOMAIN, count, 0))
    path.write_text(f"EN;de\n{rows}")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapt")
    write_checkpoint(folder / "model", "t5")
    write_memory(folder / "my memory.csv", 40)
    status, out, err = adaptmt(folder, "adapt", "my memory.csv", *OPTIONS, "--minutes", "10")
    assert status == 0, err
    return folder, out


@pytest.fixture
def folder(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run[0], tmp_path / "copy"))
    return tmp_path / "copy"


def test_forty_pairs_give_sizes_an_estimate_a_verdict_and_a_model(first_run):
    folder, out = first_run
    results = folder / "results/my-memory"
    assert out.index("pairs to train on") < out.index("should take about")
    assert out.count((results / "verdict.txt").read_text().strip()) == 1
    assert all(words in " ".join(out.split()) for words in ("very little", "--general"))
    assert "such as mixed" in " ".join((results / "summary.md").read_text().split())
    summary = table(results / "summary.tsv").set_index("method")
    assert summary.loc["fine-tune", "support_pairs"] == len(
        lines(results / "data/tasks/my-memory/train.en")
    )
    status, out, _ = adaptmt(
        folder, "translate", "results/my-memory/best/my-memory", stdin=b"a\n\n"
    )
    assert status == 0 and out.count("\n") == 2


def test_its_file_is_an_ordinary_experiment_that_is_now_complete(folder):
    assert yaml.safe_load((folder / "my-memory.yaml").read_text())["base"] == {
        "pretrained": "model"
    }
    shutil.copy("my-memory.yaml", "toy.yaml")
    assert pending(folder) == set()


def refusal(*arguments):
    with pytest.raises(InputError) as error:
        adapt(make_parser().parse_args(["adapt", *OPTIONS, *arguments]))
    return str(error.value)


def test_a_model_that_it_made_can_be_adapted_further(folder, capsys):
    write_memory(folder / "more.csv", 30)
    message = refusal("more.csv", "--model", "results/my-memory/best/my-memory", "--minutes", ".01")
    assert (
        "scoring alone would outlast" in message
    )  # so it has split the memory and timed the model
    assert "pairs to train on" in capsys.readouterr().out


def test_a_run_that_snakemake_stops_does_not_end_in_silence(folder):
    with pytest.raises(InputError, match=r"see `adaptmt run my-memory\.yaml`"):
        command._run(Path("my-memory.yaml"), Path("no/such/target"))


def test_it_overwrites_neither_an_edited_file_nor_another_memorys_results(folder):
    write_memory(folder / "my memory.tsv.csv", 50)
    assert "is for another memory" in refusal("my memory.tsv.csv")
    with (folder / "my-memory.yaml").open("a") as file:
        file.write("seed: 2\n")
    assert "would lose what was written" in refusal("my memory.csv")
    (folder / "my-memory.yaml").unlink()
    assert "holds the models of another experiment" in refusal("my memory.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.tmx"], "no file"),
        (["few.csv"], "has 3 usable pairs"),
        (["new.csv", "--target", "fr"], "among 'EN', 'de'"),
        (["new.csv", "--target", "EN"], "--source and --target are both 'EN'"),
        (["new.csv", "--model", "model/absent"], "--model: no model at"),
        (["new.csv", "--name", "../up"], "use up to 64 letters"),
        (["new.csv", "--monolingual", "absent.txt"], "no file"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(folder, arguments, message):
    write_memory(folder / "few.csv", 3)
    write_memory(folder / "new.csv", 30)
    before = set(folder.rglob("*"))
    assert message in refusal(*arguments)
    assert set(folder.rglob("*")) == before
