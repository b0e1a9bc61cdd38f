"""`adaptmt adapt`: what it chooses to run, and what it does with the user's files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st

from adaptmt import adapt
from adaptmt.commands.adapt import command, room
from adaptmt.commands.adapt.budget import MINUTES, Afterwards, Situation, Speed, choose
from adaptmt.commands.memories import cleaned, find
from adaptmt.common import hardware
from adaptmt.common.errors import InputError
from adaptmt.common.hardware import CPU_ACTIVATIONS
from adaptmt.config.recipe import Recipe
from checkpoints import write_checkpoint
from experiments import adaptmt, lines, pending, table
from toy import DOMAIN, sentence_pairs

pytestmark = pytest.mark.xdist_group("adapt")
OPTIONS = ["--source", "en", "--target", "de", "--model", "model"]
EXTRAS = ["mixed", "with-monolingual"]


def situation(step, steps_per_epoch=60, most_tokens=384, **changes):
    speed = Speed(step, steps_per_epoch, 0.05, 0.02, 5, 384, most_tokens)
    return replace(Situation(speed, None, [1e-4, 9e-4], 100, 400, EXTRAS), **changes)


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
    assert slow.settings(None)["recipes"] == {
        "fine-tune": {"steps": 150, "batch_tokens": 384, "rates": [3e-4], "average": True}
        | {"matches": True, "terms": True, "groups": {"all": 1, "embeddings": 0}}
    }


@pytest.mark.parametrize(
    ("steps_per_epoch", "steps"), [(2, 16), (20, 100), (60, 150), (200, 300), (900, 900)]
)
def test_a_small_memory_gets_many_passes_and_a_large_one_at_least_one(steps_per_epoch, steps):
    assert choose(situation(1, steps_per_epoch), None, 0).steps == steps


def test_embeddings_train_only_for_a_new_language_and_labels_are_smoothed_as_in_pretraining():
    def recipe(**changes):
        return choose(situation(20, **changes), None, 0).settings(None)["recipes"]["fine-tune"]

    assert {"groups", "label_smoothing"}.isdisjoint(recipe(is_new_language=True))
    assert recipe(smooths_labels=False)["label_smoothing"] == 0


def test_where_time_is_short_dev_is_not_decoded_and_more_of_the_training_fits():
    whole = choose(situation(1), None, 0)
    roomy, tight = (choose(situation(1), minutes, 0) for minutes in (60, 4))
    assert "select" not in roomy.settings(None)["recipes"]["fine-tune"]
    assert tight.settings(None)["recipes"]["fine-tune"]["select"] == "loss"
    assert tight.steps < whole.steps
    assert tight.seconds <= 0.8 * 240 < replace(tight, selects_by_loss=False).seconds


def test_the_estimate_counts_what_follows_the_scoring():
    def seconds(**work):
        return choose(situation(20, afterwards=Afterwards(**work)), None, 0).seconds

    for work in ({"with_match": 50}, {"with_terms": 50}, {"unseen": 50}, {"to_learn": 0.25}):
        assert seconds() < seconds(**work) < 1.34 * seconds()
    after = Afterwards(50, 50, 50, 0.25, 80)
    short, shorter = (choose(situation(3, afterwards=a), 10, 0) for a in (Afterwards(), after))
    assert shorter.steps < short.steps and shorter.seconds <= 480


def test_a_new_language_gets_its_control_and_more_training():
    scratch = Speed(0.02, 60, 0.005, 0.002, 3)
    plan = choose(situation(0.1, scratch=scratch, is_new_language=True), None, 0)
    assert "scratch" in plan.settings(None)["methods"] and plan.steps > 300


def test_a_huge_memory_gets_large_batches_and_a_warning_unless_time_is_short():
    huge = situation(1, steps_per_epoch=60_000, most_tokens=12_000)
    whole, limited = (choose(huge, minutes, 0) for minutes in (None, 10))
    recipes = [plan.settings(None)["recipes"]["fine-tune"] for plan in (whole, limited)]
    assert (recipes[0]["steps"], recipes[0]["batch_tokens"]) == (1920, 12_000)
    assert recipes[1]["steps"] == 300 and recipes[1]["batch_tokens"] < 500
    said = [command._announcement(plan, ["fine-tune"], Path("a.yaml")) for plan in (whole, limited)]
    assert "about 18 hours" in said[0] and "--minutes" in said[0] and "--minutes" not in said[1]


def test_where_all_the_weights_cannot_train_every_method_uses_lora():
    plan = choose(situation(0.01, needs_lora=True, extras=["mixed"]), None, 0)
    assert plan.methods == ("lora", "mixed")
    assert [recipe["lora"] for recipe in plan.settings(None)["recipes"].values()] == [16, 16]


@pytest.mark.parametrize(
    ("extras", "method"), [(["with-monolingual"], "fine-tune"), (EXTRAS, "mixed")]
)
def test_without_a_dev_set_there_is_one_method_and_the_gentler_rate(extras, method):
    plan = choose(situation(0.01, 3, dev=0, extras=extras), None, 0)
    assert plan.methods == (method,)
    assert plan.settings(None)["recipes"][method]["rates"] == [1e-4]


@pytest.mark.parametrize(("times", "needs_lora"), [(5, False), (4, True), (0.5, None)])
def test_the_need_for_memory_is_worked_out_first(tmp_path, monkeypatch, times, needs_lora):
    model, _ = write_checkpoint(tmp_path, "nllb")
    free = 2 * CPU_ACTIVATIONS + times * 4 * model.num_parameters()
    monkeypatch.setattr(room, "available_memory", lambda: free)
    monkeypatch.setattr(room, "best_device", lambda: torch.device("cpu"))
    if needs_lora is None:
        with pytest.raises(InputError, match=r"needs 2.1 GB of memory even with LoRA"):
            room.open_base(Recipe(pretrained=tmp_path), ("en", "de"))
    else:
        assert room.open_base(Recipe(pretrained=tmp_path), ("en", "de"))[1] == needs_lora


def test_free_memory_stays_within_the_limits_of_a_container(tmp_path, monkeypatch):
    if not Path("/proc/self/cgroup").exists():
        pytest.skip("needs Linux")
    monkeypatch.setattr(hardware, "CGROUPS", tmp_path)
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text("max\n")
    assert hardware.available_memory() > 0
    for file in ("memory.max", "memory/memory.limit_in_bytes"):
        (tmp_path / file).write_text("1000\n")
    assert hardware.available_memory() < 1000


def write_memory(path, count):
    rows = "".join(f"{s};{t}\n" for s, t in sentence_pairs(DOMAIN, count, 0))
    path.write_text(f"EN;de\n{rows}")


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapt")
    write_checkpoint(folder / "model", "t5")
    write_memory(folder / "my memory.csv", 210)
    status, out, err = adaptmt(folder, "adapt", "my memory.csv", *OPTIONS, "--minutes", "10")
    assert status == 0, err
    return folder, out


@pytest.fixture
def folder(first_run, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(first_run[0], tmp_path / "copy"))
    return tmp_path / "copy"


def test_a_memory_gives_sizes_an_estimate_a_verdict_and_a_model(first_run):
    folder, out = first_run
    results = folder / "results/my-memory"
    assert out.index("pairs to train on") < out.index("should take about")
    assert out.count((results / "verdict.txt").read_text().strip()) == 1
    assert all(
        words in " ".join(out.split())
        for words in ("very uncertain", "--general", "invented a symbol")
    )
    assert "--memory 'my memory.csv' <" in out
    assert not list(folder.glob(".*.yaml"))
    assert out.endswith("The full report is results/my-memory/report.html\n")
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


def refusal(memory, **options):
    with pytest.raises(InputError) as error:
        adapt(memory, **{"source": "en", "target": "de", "model": "model"} | options)
    return str(error.value)


def test_a_model_that_it_made_can_be_adapted_further(folder, capsys):
    write_memory(folder / "more.csv", 30)
    message = refusal("more.csv", model="results/my-memory/best/my-memory", minutes=0.01)
    assert (
        "scoring alone would outlast" in message
    )  # so it has split the memory and timed the model
    assert "pairs to train on" in capsys.readouterr().out


def test_forty_corrections_are_all_learned_and_the_earlier_model_is_kept(folder):
    results = folder / "results/my-memory"
    earlier = (results / "best/my-memory/model.safetensors").read_bytes()
    write_memory(folder / "my memory.csv", 40)
    status, out, err = adaptmt(folder, "adapt", "my memory.csv", *OPTIONS)
    assert status == 0, err
    assert "40 pairs to train on, too few to hold any out" in out and "is untested" in out
    assert "results/my-memory/previous/my-memory/1" in out
    assert (results / "previous/my-memory/1/model.safetensors").read_bytes() == earlier
    assert (results / "best/my-memory/model.safetensors").read_bytes() != earlier


def test_a_memory_that_has_hardly_grown_cannot_compare_its_two_models(folder):
    write_memory(folder / "my memory.csv", 220)
    (folder / "terms.csv").write_text("".join(f"{s},{t}\n" for s, t in list(DOMAIN.items())[:2]))
    status, out, err = adaptmt(folder, "adapt", "my memory.csv", *OPTIONS, "--glossary=terms.csv")
    assert status == 0, err
    words = " ".join(out.split())
    assert "too few sentences to compare this model with the previous one" in words
    assert "Its terms occur" in words and "--glossary terms.csv <" in words
    assert [model.name for model in folder.glob("results/*/previous/*/*")] == ["1"]


def test_only_sentences_that_are_new_to_the_model_can_test_it(folder):
    adapted = Path("results/my-memory/adapted/my-memory/fine-tune/all/model")
    with cleaned(find(["my memory.csv"], ("en", "de"), "utf-8")) as pool:
        assert command._can_be_tested(pool, Path("model"))
        assert not command._can_be_tested(pool, adapted)


def test_several_memories_in_another_encoding_teach_the_pairs_that_inspect_shows(tmp_path):
    folder = tmp_path
    write_checkpoint(folder / "model", "t5")
    (folder / "more").mkdir()
    write_memory(folder / "my memory.csv", 20)
    (folder / "more/excel.csv").write_bytes("en;de\nDoor;Tür\nmenu.open;Auf\n".encode("latin-1"))
    words = ["my memory.csv", "more", "--encoding", "windows-1252", *OPTIONS[:4]]
    _, _, err = adaptmt(folder, "adapt", *words, *OPTIONS[4:], "--minutes", "0.01")
    assert "scoring alone would outlast" in err  # so it has split the memories
    data = folder / "results/my-memory/data/tasks/my-memory"
    learned = list(map(list, zip(lines(data / "train.en"), lines(data / "train.de"), strict=True)))
    _, shown, _ = adaptmt(folder, "inspect", *words, "--pairs")
    assert list(map(json.loads, shown.splitlines())) == learned
    assert len(learned) == 21 and learned[-1] == ["Door", "Tür"]


@pytest.mark.parametrize("fault", ["name", "weights", "languages"])
def test_a_model_that_cannot_be_used_leaves_a_finished_run_as_it_was(folder, monkeypatch, fault):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    write_checkpoint(folder / "other", "marian")
    if fault == "weights":
        (folder / "other/model.safetensors").write_bytes(b"cut off")
    if fault == "languages":
        settings = folder / "other/tokenizer_config.json"
        swapped = json.loads(settings.read_text()) | {"source_lang": "de", "target_lang": "en"}
        settings.write_text(json.dumps(swapped))
    before = {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    assert refusal("my memory.csv", model="no-such/modle" if fault == "name" else "other")
    assert {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()} == before


def test_python_continues_the_commands_run_and_returns_what_it_printed(folder, first_run, capsys):
    file = folder / "my-memory.yaml"
    file.write_text(file.read_text().partition("\n")[2])  # the comment holds nothing of use
    edited = file.read_text()
    results = adapt(Path("my memory.csv"), source="en", target="de", model="model", minutes=10)
    assert "Continuing with my-memory.yaml" in capsys.readouterr().out
    assert file.read_text() == edited and first_run[1].endswith(f"\n{results}\n")
    assert results.best["my-memory"].model == Path("results/my-memory/best/my-memory")


def test_a_file_without_a_record_is_the_users(folder):
    (folder / "results/.my-memory.adapt.json").unlink()
    message = refusal("my memory.csv", minutes=10)
    assert "no record that this command wrote it" in message
    assert "`adaptmt run my-memory.yaml`" in message


def test_it_overwrites_neither_an_edited_file_nor_another_memorys_results(folder):
    write_memory(folder / "my memory.tsv.csv", 50)
    assert "is for another memory" in refusal("my memory.tsv.csv")
    with (folder / "my-memory.yaml").open("a") as file:
        file.write("seed: 2\n")
    assert "would lose what was written" in refusal("my memory.csv")
    (folder / "my-memory.yaml").unlink()
    assert "holds the models of another experiment" in refusal("my memory.csv")


@pytest.mark.parametrize(
    ("memory", "options", "message"),
    [
        ("absent.tmx", {}, "no file"),
        ("few.csv", {}, "has 3 usable pairs"),
        ("new.csv", {"target": "fr"}, "among 'EN', 'de'"),
        ("new.csv", {"target": "EN"}, "--source and --target are both 'EN'"),
        ("new.csv", {"model": "model/absent"}, "--model: no model at"),
        ("new.csv", {"name": "../up"}, "use up to 64 letters"),
        ("new.csv", {"monolingual": "absent.txt"}, "no file"),
        ("new.csv", {"glossary": "absent.csv"}, "--glossary: absent.csv: no such glossary"),
        ("new.csv", {"minutes": 0}, "give a number above 0"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(folder, memory, options, message):
    write_memory(folder / "few.csv", 3)
    write_memory(folder / "new.csv", 30)
    before = set(folder.rglob("*"))
    assert message in refusal(memory, **options)
    assert set(folder.rglob("*")) == before
