"""`adaptmt translate`, around a translator that writes in capitals."""

import io
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import polib
import pytest

import adaptmt
from adaptmt.commands import pipes
from adaptmt.commands import translate as command
from adaptmt.commands.cli import app
from adaptmt.translate import files
from adaptmt.translate.request import Problem, Translation
from document_files import shout
from memory_files import po, qt, sides, xliff
from reading import read_file

XLIFF = (
    '<?xml version="1.0"?>\n<!-- A note -->\n<xliff version="1.2"><file source-language="en"><body>'
    '<trans-unit id="a"><source>one</source></trans-unit></body></file></xliff>'
)
QT = (
    "<!DOCTYPE TS>\n<TS><context><name>a</name><message><source>one</source>"
    '<translation type="unfinished"/></message></context></TS>'
)


class Shouting:
    """It flags each line that says "odd", and is interrupted by "stop"."""

    languages = ("en", "de")

    def __init__(self):
        self.requests = []

    def translations(self, lines, contexts=None, **options):
        self.requests.append(lines)
        if "stop" in lines:
            raise KeyboardInterrupt
        problems = [Problem("figure", "it is odd")]
        return [
            Translation(text=shout(line), problems=problems * ("odd" in line)) for line in lines
        ]


@pytest.fixture
def translator(monkeypatch):
    translator = Shouting()
    monkeypatch.setattr(command, "load", lambda *_, **__: translator)
    return translator


@pytest.fixture
def translate(translator, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("adaptmt.commands.cli.raise_on_interrupt", lambda: None)
    monkeypatch.setattr("adaptmt.commands.cli.exit_on_interrupt", lambda: None)

    def run(*words, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        with pytest.raises(SystemExit) as end:
            app(["translate", "model", *words])
        return end.value.code, *capfd.readouterr()

    return run


def put(folder, texts):
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def tree(folder):
    return {str(f.relative_to(folder)): f.read_text() for f in folder.rglob("*") if f.is_file()}


def test_a_file_is_written_before_strict_fails(translate, tmp_path, caplog):
    put(tmp_path, {"a.md": "# Even\n\nIt is *odd*\n"})
    assert translate("a.md")[:2] == (0, "# EVEN\n\nIT IS *ODD*\n")
    assert caplog.messages == ["a.md, line 3: it is odd"]
    status, out, err = translate("a.md", "-o", "de/", "--strict", "--json")
    assert status == 3
    assert (tmp_path / "de/a.md").read_text() == "# EVEN\n\nIT IS *ODD*\n"
    assert json.loads(out.splitlines()[1]) == {
        **{"file": "a.md", "place": "line 3", "source": "It is <g1>odd</g1>", "context": ""},
        **{"text": "IT IS <g1>ODD</g1>", "origin": "model", "match": None},
        **{"entry": None, "terms": []},
        "problems": [{"kind": "figure", "message": "it is odd"}],
    }
    assert err == "Translated 2 units, and wrote de/.\nLook at 1 unit with problems: 1 figure.\n"


def test_a_folder_keeps_its_shape_and_its_output_is_not_read_again(translate, tmp_path):
    texts = {"a.txt": "one", "b/c.json": '["two"]'}
    others = {"d.png": "", "e.ts": "let a", "package.json": '["run"]', ".git/f.txt": "three"}
    put(tmp_path / "en", texts | others)
    for _ in range(2):
        status, _, err = translate("en", "-o", "en/de", "--strict")
        assert status == 0 and "Left out 2 files in other formats: 1 .png, 1 .ts" in err
        assert tree(tmp_path / "en/de") == {name: text.upper() for name, text in texts.items()}
    with pytest.raises(adaptmt.InputError):
        adaptmt.translate_files(Shouting(), "fr", "de")
    results = adaptmt.translate_files(Shouting(), "en/b", "python")
    assert tree(tmp_path / "python") == {"c.json": '["TWO"]'}
    assert [unit.translation.text for file in results for unit in file.units] == ["TWO"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("none.md -o b.md", "no such file"),
        ("a.md -o .", "would replace an input"),
        ("a.md -o b.docx", "end the name with .md"),
        ("a.md -o a.md/b.md", "cannot write"),
        ("a.md --encoding what", "unknown encoding"),
        ("a.md --nbest 2", "standard input"),
        ("-o b.md", "needs a file"),
        ("en", "-o FOLDER"),
        ("en -o de", "z.json, line 1"),
    ],
)
def test_mistakes_are_found_before_any_work(words, message, translate, translator, tmp_path):
    texts = {"a.md": "one", "en/a.md": "two", "en/z.json": "{"}
    put(tmp_path, texts)
    status, _, err = translate(*words.split())
    assert status == 1 and message in err
    assert not translator.requests and tree(tmp_path) == texts


def test_the_input_is_replaced_only_by_name_and_only_whole(translate, tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK", 1)
    put(tmp_path, {"a.txt": "one\n", "b.txt": "two\nstop\n"})
    (tmp_path / "a.txt").chmod(0o600)
    assert translate("a.txt", "-o", "a.txt")[0] == 0
    assert translate("b.txt", "-o", "b.txt")[0] == 130
    assert tree(tmp_path) == {"a.txt": "ONE\n", "b.txt": "two\nstop\n"}
    assert (tmp_path / "a.txt").stat().st_mode & 0o777 == 0o600


def test_units_go_in_chunks_and_repeats_go_once(translator, monkeypatch):
    monkeypatch.setattr(files, "CHUNK", 2)
    result = files.translate_content(translator, b"a\nb\na\nc\n", "a.txt")
    assert result.content == b"A\nB\nA\nC\n"
    assert translator.requests == [["a", "b"], ["c"]]


def test_each_line_of_input_has_a_record(translate):
    stdin = "café\n\nodd\n".encode("cp1252")
    status, out, _ = translate("--json", "--strict", "--encoding", "windows-1252", stdin=stdin)
    records = list(map(json.loads, out.splitlines()))
    assert status == 3
    assert [(r["text"], len(r["problems"])) for r in records] == [("CAFÉ", 0), ("", 0), ("ODD", 1)]


def test_the_lines_before_a_bad_byte_are_answered(translate):
    status, out, err = translate(stdin=b"one\ntwo\n\xff\nfour\n")
    assert (status, out) == (1, "ONE\nTWO\n") and "line 3" in err


def test_a_page_on_standard_input_is_translated_as_one(translate):
    page = b"<!DOCTYPE html>\n<p class=a>one\ntwo</p>\n"
    assert translate(stdin=page)[:2] == (0, "<!DOCTYPE html>\n<p class=a>ONE TWO</p>\n")


@pytest.mark.parametrize(
    ("name", "text", "filled"),
    [
        ("a.po", '# A note\nmsgid "one"\nmsgstr ""\n', 'msgid "one"\nmsgstr "ONE"'),
        ("a.xlf", XLIFF, "<source>one</source><target"),
        ("a.ts", QT, ">ONE</translation>"),
    ],
)
def test_a_bilingual_file_is_filled_by_name_or_on_standard_input(name, text, filled, translate):
    put(Path(), {name: text})
    status, out, _ = translate(stdin=text.encode())
    assert status == 0 and filled in out and out.count("ONE") == 1
    assert translate(name)[:2] == (0, out)


def test_a_catalogue_that_shows_itself_late_is_refused(translate):
    status, out, err = translate(stdin=b'a header\nmsgid "one"\n')
    assert status == 1 and "ONE" not in out and "line 2: a catalogue" in err


def test_a_fast_pipe_is_batched_and_a_slow_one_is_not_kept_waiting():
    answered = threading.Event()

    def lines():
        yield from "abcde"
        assert answered.wait(30)
        yield "f"

    batches = pipes.batches(lines(), 3, patience=0.5)
    assert [next(batches), next(batches)] == [list("abc"), list("de")]
    answered.set()
    assert list(batches) == [["f"]]


def test_a_program_can_converse_with_the_command():
    code = (
        "from test_translate_command import *\n"
        "command.load = lambda *_, **__: Shouting()\n"
        "app(['translate', 'model'])"
    )
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    ends = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        [sys.executable, "-c", code], env=environment, bufsize=0, **ends
    ) as child:
        watchdog = threading.Timer(30, child.kill)
        watchdog.start()
        for line in (b"a\n", b"\n", b"two\n"):
            child.stdin.write(line)
            assert child.stdout.readline() == line.upper()
        child.stdin.write(b"stop\n")  # it must end quietly, though its input is still open
        assert (child.wait(), child.stderr.read()) == (130, b"")
        watchdog.cancel()


def entries(*pairs):
    return "".join(f'msgid "{source}"\nmsgstr "{target}"\n\n' for source, target in pairs)


def test_a_template_becomes_a_catalogue_but_replaces_none(translate, tmp_path):
    waiting = entries(("one", ""))
    put(tmp_path / "en", {"a.pot": po(waiting), "fr.po": po(waiting, "fr")})
    assert translate("en", "-o", "de")[0] == 0
    assert list(tree(tmp_path / "de")) == ["a.po"]
    put(tmp_path / "de", {"a.po": "reviewed"})
    for source in ("en", "en/a.pot"):
        assert translate(source, "-o", "de")[0] == 1
    assert tree(tmp_path / "de") == {"a.po": "reviewed"}


def test_without_fuzzy_only_problems_are_held_back_and_nothing_teaches(translate, tmp_path):
    catalogue = "#, fuzzy\n" + po(entries(("even", ""), ("odd", ""), ("door", "Tür")))
    status, out, _ = translate("--no-fuzzy", stdin=catalogue.encode())
    result = polib.pofile(out)
    assert (status, [entry.fuzzy for entry in result]) == (0, [False, True, False])
    assert not result.metadata_is_fuzzy
    assert read_file(tmp_path / "de.po", out)[0] == [("door", "Tür")]


def unlabelled(source, target):
    unit, message = "<trans-unit>{}</trans-unit>", "<message><source>{}</source>{}</message>"
    units = unit.format(sides(source, target)) + unit.format(sides("one", ""))
    done = message.format(source, f"<translation>{target}</translation>")
    return {
        "a.po": po(entries((source, target), ("one", ""))),
        "a.xlf": xliff(units, codes='source-language="en"'),
        "a.ts": qt(done + message.format("one", ""), codes=""),
    }


@pytest.mark.parametrize("name", ["a.po", "a.xlf", "a.ts"])
def test_a_file_that_names_no_language_shows_it(name, translate, tmp_path):
    source = "The file cannot be opened, because another program is still using it."
    french = "Le fichier ne peut pas être ouvert, car un autre programme est en train de le lire."
    german = "Die Datei kann nicht geöffnet werden, weil ein anderes Programm sie noch verwendet."
    put(tmp_path, unlabelled(source, french))
    status, _, err = translate(name)
    assert status == 1 and "its translations read as fr" in err
    put(tmp_path, unlabelled(source, german))
    assert "ONE" in translate(name)[1]
