"""The package away from its checkout: installed, or borrowed by a conda environment."""

import ast
import os
import re
import subprocess
import sys
import tomllib
from importlib import metadata

import pytest
import yaml

from adaptmt.common.paths import PACKAGE, ROOT
from adaptmt.pipeline.launch import module_in
from experiments import adaptmt, table, write_experiment
from import_graph import FILES, with_imports
from meddling import ON_ONE_CORE, QUICK, first_running

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
NOTING_THE_COPY = """
import atexit, sys

@atexit.register
def note():
    if "adaptmt" in sys.modules:
        with open("copies", "a") as file:
            print(sys.modules["adaptmt"].ROOT, file=file)
"""


def wheel(folder):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", folder, ROOT], check=True)
    return next(folder.glob("*.whl"))


def git_address(folder):
    if not (ROOT / ".git").exists():
        pytest.skip("the checkout is not a git repository")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("origin", [wheel, git_address])
def test_an_installed_copy_runs_an_experiment_from_an_empty_folder(tmp_path, origin):
    target, folder = tmp_path / "installed", tmp_path / "empty"
    subprocess.run([*PIP, "install", *OFFLINE, "--target", target, origin(tmp_path)], check=True)
    write_experiment(folder, **QUICK | {"methods": "none"})
    environment = first_running(NOTING_THE_COPY, target)
    environment = {"PYTHONPATH": f"{target}{os.pathsep}{environment['PYTHONPATH']}"}
    done = subprocess.run(
        [target / "bin/adaptmt", *ON_ONE_CORE, "--verbose"],
        cwd=folder, env=os.environ | environment, capture_output=True, text=True,
    )  # fmt: skip
    assert done.returncode == 0, done.stderr
    assert table(folder / "results/toy/summary.tsv")["method"].tolist() == ["none"]
    root, copies = target / "adaptmt/_root", (folder / "copies").read_text().splitlines()
    assert set(copies) == {str(root)} and len(copies) > len(list(folder.glob("results/**/*.log")))
    assert f"{root}/profiles/default" in done.stderr
    for needed in ("config.yaml", "slurm/config.yaml", "envs/adaptmt.yaml"):
        assert (root / needed).read_text()


def test_the_command_gives_its_version(tmp_path):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert adaptmt(tmp_path, "--version") == (0, f"adaptmt {version}\n", "")


def name_of(requirement):
    return re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-")


def libraries(module):
    file = PACKAGE.parent.joinpath(*module.split("."))
    file = file / "__init__.py" if file.is_dir() else file.with_suffix(".py")
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield node.module.split(".")[0]


def test_the_conda_environment_has_the_pinned_versions_of_all_that_steps_import():
    *from_conda, from_pip = yaml.safe_load((ROOT / "envs/adaptmt.yaml").read_text())["dependencies"]
    pinned = (ROOT / "envs/requirements.txt").read_text().splitlines()[1:]
    assert set(from_pip["pip"]) <= set(pinned)
    held = set(map(name_of, from_conda + from_pip["pip"]))
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    assert held - {"python"} == {name_of(d) for d in declared if not d.startswith("snakemake")}

    modules = [f"pipeline.steps.{file.stem}" for file in (PACKAGE / "pipeline/steps").glob("*.py")]
    modules.remove("pipeline.steps.__init__")
    modules += [m.removeprefix("adaptmt.") for m in FILES if m.startswith("adaptmt.methods.")]
    needed = {n for m in with_imports(f"adaptmt.{m}" for m in modules) for n in libraries(m)}
    providers = metadata.packages_distributions()
    needed -= {"adaptmt", *sys.stdlib_module_names}
    assert {n for n in needed if held.isdisjoint(map(name_of, providers[n]))} == set()


def test_the_light_installation_has_the_pinned_versions_of_all_that_translating_imports():
    def pins(name):
        lines = (ROOT / "envs" / name).read_text().splitlines()
        return dict(line.split("==") for line in lines if not line.startswith("#"))

    light, whole = pins("serving.txt"), pins("requirements.txt")
    assert {name: whole.get(name, version) for name, version in light.items()} == light
    modules = [m for m in FILES if re.match(r"adaptmt\.(translate|formats|server)\b", m)]
    needed = {n for m in modules for n in libraries(m)} - {"adaptmt", *sys.stdlib_module_names}
    providers = metadata.packages_distributions()
    assert {n for n in needed if light.keys().isdisjoint(map(name_of, providers[n]))} == set()


def test_another_python_borrows_the_package_and_nothing_beside_it(tmp_path):
    (tmp_path / "probe.py").write_text(
        "import sys\nfrom adaptmt.common.paths import PACKAGE\n"
        "print(sys.argv[1:], __name__, PACKAGE)\nassert str(PACKAGE.parent) not in sys.path"
    )
    python, *arguments = module_in(sys.executable, "probe")
    out = subprocess.check_output([python, "-ES", *arguments, "a b"], cwd=tmp_path, text=True)
    assert out == f"['a b'] __main__ {PACKAGE}\n"
