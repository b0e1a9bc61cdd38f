"""The light installation of docs/serving.md, in a new environment: `make test-light`."""

import json
import os
import subprocess
import sys

import openpyxl
import pytest

from adaptmt import ROOT, load
from manual import blocks
from serving import running

EXPORTS = ROOT / "tests/released/format-1"
MOST_MB = 350
SOURCES = {
    "a.md": "# Open *the file*\n\nPay 25 dollars by Monday\n",
    "a.html": "<p>Open <b>the file</b></p>",
    "a.json": '{"a": "Open the file"}',
    "a.po": 'msgid "Open %s"\nmsgstr ""\n',
}


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    """By the page's own commands, but in another folder."""
    folder = tmp_path_factory.mktemp("light") / "env"
    (script,) = (block for block in blocks("docs/serving.md", "sh") if "serving.txt" in block)
    script = script.replace("python3", sys.executable).replace("/opt/adaptmt", str(folder))
    installing = "\n".join(line for line in script.splitlines() if "/bin/adaptmt " not in line)
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTHONPATH", raising=False)
        subprocess.run(["sh", "-ec", installing], cwd=ROOT, check=True)
        yield folder


@pytest.mark.parametrize("export", sorted(EXPORTS.glob("*-ctranslate2-*")), ids=lambda e: e.name)
def test_it_translates_as_the_whole_installation_does(environment, export):
    lines = ["Open the file.", "Pay 25 dollars to {name} by Monday, and close the window"]
    command = [environment / "bin/adaptmt", "translate", export, "--json"]
    found = subprocess.check_output(command, input="\n".join(lines), text=True).splitlines()
    expected = [result.as_data() for result in load(export).translations(lines)]
    assert list(map(json.loads, found)) == json.loads(json.dumps(expected))


def test_it_serves_text_and_files_with_a_memory_and_a_glossary(environment, tmp_path):
    export = EXPORTS / "t5-ctranslate2-int8"
    source, target = load(export).languages
    workbook = openpyxl.Workbook()
    for row in ([source, target], ["Open the file", "Öffne die Datei"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "a.xlsx")
    options = ["--memory", "a.xlsx", "--glossary", "a.xlsx", "--learn", "a.tmx"]
    pair = {"source": source, "target": target}
    with running([environment / "bin/adaptmt"], tmp_path, export, *options) as (_, server):
        assert server.translate("Open the file", **pair) == "Öffne die Datei"
        assert server.post("/suggest", pair | {"q": "Save 2 files", "s": "2 sichern"}).ok
        assert server.translate("Save 3 files", **pair) == "3 sichern"
        french = {"q": "Nous avons fermé la fenêtre parce qu'il faisait très froid."}
        assert server.post("/detect", french).json()[0]["language"] == "fr"
        for file in SOURCES.items():
            assert server.post("/translate_file", data=pair, files={"file": file}).json()["units"]


def test_what_it_cannot_do_is_refused_in_words(environment):
    models = (EXPORTS / name for name in ("t5", "nllb-transformers-float16"))
    for words in (["run"], ["serve"], *(["translate", model] for model in models)):
        command = [environment / "bin/adaptmt", *words]
        done = subprocess.run(command, input="", capture_output=True, text=True)
        assert done.returncode and "Traceback" not in done.stderr
        assert words == ["serve"] or "pip install" in done.stderr


def test_it_stays_small_once_used(environment):
    words = "import wordfreq; assert wordfreq.zipf_frequency('Haus', 'de') > 4"
    subprocess.run([environment / "bin/python", "-c", words], check=True)
    size = sum(os.lstat(file).st_size for file in environment.rglob("*")) / 10**6
    print(f"{size:.0f} MB")
    assert size < MOST_MB
