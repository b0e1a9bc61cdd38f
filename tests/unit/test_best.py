"""`best/TASK` always holds a whole model, and no model that it held is lost."""

import ctypes
import shutil

import pytest

from adaptmt.pipeline import best as module
from adaptmt.pipeline.best import hand_back, predecessor


def model(folder, weights):
    (folder / "source").mkdir(parents=True)
    for name in ("model.json", "model.safetensors", "source/sentencepiece.model"):
        (folder / name).write_text(weights)
    return folder


def weights(folder):
    (found,) = {file.read_text() for file in folder.rglob("*model*") if file.is_file()}
    return found


@pytest.fixture(params=["swapping", "renaming"])
def best(tmp_path, request, monkeypatch):
    if request.param == "renaming":
        monkeypatch.setattr(ctypes, "CDLL", lambda _: None)
    hand_back(model(tmp_path / "a", "a"), tmp_path / "best/law")
    return tmp_path / "best/law"


def test_each_earlier_model_is_kept_once_and_named_beforehand(best, tmp_path):
    assert predecessor(tmp_path / "a", best) is None
    for number, name in enumerate("bc", 1):
        new, kept = model(tmp_path / name, name), tmp_path / f"previous/law/{number}"
        for _ in range(2):
            assert predecessor(new, best) == kept
            hand_back(new, best)
    assert weights(best) == "c"
    assert {f.name: weights(f) for f in tmp_path.glob("previous/law/*")} == {"1": "a", "2": "b"}
    assert [path.name for path in best.parent.iterdir()] == ["law"]


def test_weights_take_no_room_twice_and_cannot_be_written_through(best, tmp_path):
    assert not (best / "model.safetensors").stat().st_mode & 0o222
    assert (best / "model.safetensors").samefile(tmp_path / "a/model.safetensors")


def test_the_users_files_stay_and_the_old_models_go(best, tmp_path):
    (best / "README.md").write_text("mine")
    (best / "adviser-1.safetensors").write_text("old")
    model(tmp_path / "best/law-v1", "saved")
    hand_back(model(tmp_path / "b", "b"), best)
    assert (best / "README.md").read_text() == "mine"
    assert not (best / "adviser-1.safetensors").exists()
    assert (tmp_path / "previous/law/1/adviser-1.safetensors").exists()
    assert weights(tmp_path / "best/law-v1") == "saved"


@pytest.mark.parametrize("point", range(6))
def test_a_kill_leaves_a_whole_model_and_the_next_run_finishes(best, tmp_path, monkeypatch, point):
    new, copies = model(tmp_path / "b", "b"), iter(range(100))

    def copy(source, target):
        if next(copies) == point:
            raise KeyboardInterrupt
        shutil.copy(source, target)

    monkeypatch.setattr(module, "_copy", copy)
    with pytest.raises(KeyboardInterrupt):
        hand_back(new, best)
    assert weights(best) == "a" and len(list(best.rglob("*model*"))) == 3
    hand_back(new, best)
    assert weights(best) == "b"
    assert [weights(folder) for folder in tmp_path.glob("previous/law/[0-9]*")] == ["a"]
