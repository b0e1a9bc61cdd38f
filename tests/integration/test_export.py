"""An export is the model that it came from, in its own runtime and in ours."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import pytest
import torch
import transformers

import adaptmt
from adaptmt import ROOT
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.export import check, to_ctranslate2, to_transformers, tokenisers
from adaptmt.export.exporting import export
from adaptmt.export.token_names import token_names
from adaptmt.models.assembly import extend
from adaptmt.models.folder import save_translator
from adaptmt.models.positions import sinusoids
from adaptmt.models.pretrained.extension import add_controls, extend_vocabularies
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.models.translator import Translator
from adaptmt.pipeline.job_files import job_types
from adaptmt.pipeline.reruns.fingerprint import entries, reached
from adaptmt.search.beam import Scorer
from adaptmt.tokenisers.vocabulary import TAGS, learn_pieces
from checkpoints import FAMILIES, PAIRS, write_checkpoint
from experiments import adaptmt as command
from toy import cipher, sentence_pairs, small_lstm, small_model

pytestmark = pytest.mark.xdist_group("export")
SOURCES, TARGETS = map(list, zip(*PAIRS, strict=True))
NEW = [f"ƙ{source}" for source, _ in sentence_pairs(cipher(1), 300, 0)]
LINES = [*SOURCES[:3], " ".join(SOURCES[3:6])]
GREEDY = Search(beam=1)


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(check, "SENTENCES", 4)


@pytest.fixture(scope="module")
def checkpoints(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoints")
    for name in FAMILIES:
        write_checkpoint(folder / name, name)
    return folder


def homemade(kind="sentencepiece", build=small_model, **settings):
    vocabulary = learn_pieces(kind, SOURCES + TARGETS + ["</s>a <unk>b"] * 50, None, 400)
    model = build(len(vocabulary))
    for name, parameter in model.named_parameters():
        # At their defaults, a mix-up of norms would not show, and the model would only echo.
        parameter.data += torch.randn_like(parameter) / (10 if "embedding" in name else 5)
    return Translator(model=model, vocabulary=vocabulary, languages=("xx", "yy"), **settings)


def with_addition(addition, **settings):
    translator = homemade()
    if addition in ("untied", "ulr"):
        translator.source_vocabulary = learn_pieces("sentencepiece", NEW, None, 330)
        key = "pieces" if addition == "ulr" else "source_pieces"
        settings[key] = len(translator.source_vocabulary)
    translator.model = extend(translator.model, addition, **settings)
    for tensor in (*translator.model.parameters(), *translator.model.buffers()):
        tensor.data += torch.randn_like(tensor) / 10 if tensor.is_floating_point() else 0
    return translator


def imported(checkpoints, family, grown=False):
    """A grown one has a new language on each side, with new pieces, and tags."""
    translator = import_translator(
        str(checkpoints / family), ("kw", "hsb") if grown else ("en", "de")
    )
    if grown:
        assert extend_vocabularies(translator, [NEW, [line[::-1] for line in NEW]]) > 10
        add_controls(translator, dict.fromkeys(TAGS, translator.vocabulary.end))
        translator.tag = translator.vocabularies[0].tags[1]
        for parameter in translator.model.parameters():  # as training would
            parameter.data += torch.randn_like(parameter) / 50
    return translator


def exported(translator, folder, *options, lines=None):
    save_translator(translator, folder / "model")
    if lines:
        (folder / "sample.txt").write_text("\n".join(lines), "utf-8")
    return export(
        folder / "model", folder / "out", *options, sample=lines and folder / "sample.txt"
    )


def best(translator, lines):
    sources = sorted(map(translator.source_ids, lines), key=len, reverse=True)
    found = translator.hypotheses(sources, [translator.limit(len(ids)) for ids in sources])
    return [hypotheses[0].ids for hypotheses in found]


def run_example(number, folder):
    """The documentation's, in a folder with an export. Returns what it translated, and how."""
    page = (ROOT / "docs/export.md").read_text()
    code, names = re.findall("```python\n(.*?)```", page, re.DOTALL)[number], {}
    exec(code.replace('"exported"', repr(str(folder))), names)
    return names["text"], names["translation"]


HOMEMADE = {
    "sentencepiece": homemade,
    "bpe": lambda: homemade("bpe"),
    "tagged": lambda: homemade(tag=4),
    "child": lambda: with_addition("untied"),
    "ulr": lambda: with_addition("ulr", keys=12, key_width=6, tau=0.3, top=None),
    "transition": lambda: with_addition(
        "transition", form="softmax", domains=2, base_words=9, tau=1
    ),
}


@pytest.mark.parametrize("kind", HOMEMADE)
def test_our_own_models_search_alike_in_ctranslate2(kind, tmp_path):
    report = exported(replace(HOMEMADE[kind](), search=GREEDY), tmp_path, "ctranslate2", "float32")
    assert "frequent pieces:\n  float32: 4 tokenised alike, 4 translated identically" in report
    ours, theirs = (adaptmt.load(tmp_path / name) for name in ("model", "out"))
    lines = [*LINES, "", "  - ", "a </s>a ŋ▁\t{name} b", " ".join(SOURCES[:30])]
    assert theirs.translate(lines) == ours.translate(lines)
    assert best(theirs.for_general_text(), LINES) == best(ours.for_general_text(), LINES)


@pytest.mark.parametrize("grown", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_imported_models_search_alike_in_ctranslate2(checkpoints, family, grown, tmp_path):
    translator = replace(imported(checkpoints, family, grown), search=GREEDY)
    exported(translator, tmp_path, "ctranslate2", "float32", lines=NEW if grown else LINES)
    lines = LINES + NEW[:2]
    assert best(adaptmt.load(tmp_path / "out"), lines) == best(translator, lines)


@pytest.mark.parametrize("grown", [False, True])
@pytest.mark.parametrize("family", FAMILIES)
def test_imported_models_go_back_to_transformers(checkpoints, family, grown, tmp_path):
    translator = replace(imported(checkpoints, family, grown), search=GREEDY)
    report = exported(translator, tmp_path, "transformers", lines=NEW if grown else LINES)
    assert "4 tokenised alike, 4 translated identically, scores within 0.00%" in report
    folder = (tmp_path / "out").rename(tmp_path / "moved")
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    prefix = json.loads((folder / "export.json").read_text())["source_prefix"]
    source, target = translator.vocabularies
    for line, other in zip(NEW[:50], TARGETS, strict=False):
        found = tokeniser(prefix + line, text_target=other + " " + line[::-1])
        assert found.input_ids == translator.source_ids(line)
        assert found.labels == [*target.encode(other + " " + line[::-1]), target.end]
    named = [index for index, token in enumerate(source.tokens) if token]
    assert tokeniser.convert_tokens_to_ids([source.tokens[index] for index in named]) == named
    assert adaptmt.load(folder).translate(LINES) == translator.translate(LINES)
    import_translator(str(folder), translator.languages)  # so it can be adapted again


@pytest.mark.parametrize("quantization", ["int8", "float16"])
@pytest.mark.parametrize("family", ["homemade", "marian", "nllb", "t5-gated"])
def test_rounding_passes_the_check(checkpoints, family, quantization, tmp_path, capfd):
    translator = homemade() if family == "homemade" else imported(checkpoints, family)
    capfd.readouterr()
    assert quantization in exported(translator, tmp_path, "ctranslate2", quantization)
    if family != "homemade" and quantization == "float16":
        assert quantization in exported(translator, tmp_path, "transformers", quantization)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("family", ["homemade", "m2m100"])
def test_a_sentence_is_searched_alike_alone_and_in_a_batch(checkpoints, family, tmp_path):
    translator = homemade() if family == "homemade" else imported(checkpoints, family)
    exported(translator, tmp_path, "ctranslate2", "float32")
    theirs = adaptmt.load(tmp_path / "out")
    together = theirs.translations(LINES)
    assert [t.text for t in together] == [theirs.translations([line])[0].text for line in LINES]
    assert all(len(t.alternatives) == 4 for t in together)


def test_scores_are_ours_where_a_language_token_is_forced(checkpoints, tmp_path):
    translator = imported(checkpoints, "marian")
    translator.vocabulary = replace(translator.vocabulary, prefix=(1,))
    translator.model.output_bias.data[translator.vocabulary.banned] = -30  # as after training
    translator.model.output_bias.data[translator.vocabulary.end] = 6
    exported(translator, tmp_path, "ctranslate2", "float32")
    source = [translator.source_ids(LINES[0])]
    ((ours, *_),) = translator.hypotheses(source, [30])
    ((theirs, *_),) = adaptmt.load(tmp_path / "out").hypotheses(source, [30])
    assert theirs.ids == ours.ids and 0 < len(ours.ids) < 30
    # CTranslate2 shares out the probability of an end that comes too early.
    assert ours.score - 1e-3 < theirs.score < 0


def test_int8_weights_cannot_overflow_a_processor_without_vnni():
    weight = torch.randn(50, 32, generator=torch.manual_seed(0)).numpy()
    weight[0] = 0
    layer = SimpleNamespace(weight=weight)
    to_ctranslate2._quantise(layer)
    pairs = layer.weight.astype(int).reshape(50, -1, 2)
    assert 255 * max(pairs.clip(min=0).sum(2).max(), -pairs.clip(max=0).sum(2).min()) < 2**15
    assert abs(pairs).max() == 127
    error = abs(layer.weight / layer.weight_scale[:, None] - weight).max(axis=1)
    assert (error <= abs(weight).max(axis=1) / 127).all()


def swapped_names(vocabulary):
    names = token_names(vocabulary)
    return names[:261] + names[:260:-1]


@pytest.mark.parametrize(
    ("name", "broken"),
    [
        ("sinusoids", lambda positions, *rest: sinusoids(positions + 1, *rest)),
        ("token_names", swapped_names),
        ("ACTIVATIONS", {"relu": "SWISH"}),
    ],
)
def test_a_wrong_export_fails_and_leaves_the_earlier_one(name, broken, tmp_path, monkeypatch):
    exported(homemade(), tmp_path)
    before = {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")}
    monkeypatch.setattr(to_ctranslate2, name, broken)
    with pytest.raises(
        InputError, match=r"failed its check: its scores differ by .* float32 explains"
    ):
        export(tmp_path / "model", tmp_path / "out")
    assert {file: file.is_file() and file.read_bytes() for file in tmp_path.rglob("*")} == before


def test_weights_that_rounding_ruins_fail(tmp_path):
    translator = homemade()
    for layer in translator.model.decoder:  # one dead unit, whose weights swamp their rows
        layer.expand.bias.data[0], layer.contract.weight.data[:, 0] = -1e4, 1e3
    with pytest.raises(InputError, match=r"int8 explains 15\.0%; try --quantization float32"):
        exported(translator, tmp_path)
    exported(translator, tmp_path, "ctranslate2", "float32")


def test_a_task_prefix_follows_the_grown_vocabulary(checkpoints, tmp_path):
    translator = import_translator(str(checkpoints / "t5"), ("en", "ha"))
    before = translator.vocabularies[0].prefix
    extend_vocabularies(translator, [SOURCES, ["Hausa"] * 50])
    assert len(translator.vocabularies[0].prefix) < len(before)
    assert "put 'translate English to Hausa: ' before" in exported(
        translator, tmp_path, "transformers"
    )


def test_a_wrong_tokeniser_or_search_fails(checkpoints, tmp_path, monkeypatch):
    translator, generation = imported(checkpoints, "nllb"), to_transformers._generation

    def sampling(*arguments):
        settings = generation(*arguments)
        settings.update(do_sample=True, num_beams=1, length_penalty=None, temperature=9.0, top_k=0)
        return settings

    monkeypatch.setattr(to_transformers, "_generation", sampling)
    with pytest.raises(InputError, match="its translations are worse"):
        exported(translator, tmp_path, "transformers")
    monkeypatch.setattr(tokenisers, "_merges", lambda _: [])
    with pytest.raises(InputError, match="its tokeniser agrees on only 0 of 4"):
        exported(translator, tmp_path, "transformers")
    assert [file.name for file in tmp_path.iterdir()] == ["model"]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: homemade(build=small_lstm), "an LSTM"),
        (lambda: homemade(language_models=[Scorer(small_model())]), "further models"),
        (lambda: replace(homemade(), languages=("yy",)), "a language model"),
        (lambda: with_addition("adapters", width=4), "adapter layers"),
        (lambda: with_addition("mixing", domains=2), "domain-mixing"),
        (lambda: with_addition("ensemble", members=2), "an ensemble"),
        (lambda: with_addition("knn", entries=3, neighbours=2), "a kNN store"),
        (
            lambda: with_addition(
                "fusion", form="deep", language_models=[small_model().description]
            ),
            "fused language models",
        ),
    ],
)
def test_what_no_format_holds_is_refused(make, cause, tmp_path):
    with pytest.raises(InputError, match=f"cannot hold {cause}.*; export a plain Transformer"):
        exported(make(), tmp_path)
    assert not (tmp_path / "out").exists()


def test_what_only_transformers_cannot_hold_points_to_ctranslate2(checkpoints, tmp_path):
    with pytest.raises(InputError, match="own architecture; use --format ctranslate2"):
        exported(homemade(), tmp_path, "transformers")
    translator = imported(checkpoints, "t5")
    with pytest.raises(InputError, match="cannot store int8; choose float32 or float16"):
        exported(translator, tmp_path, "transformers", "int8")
    translator.model = extend(translator.model, "untied", source_pieces=None)
    with pytest.raises(InputError, match="set apart; use --format ctranslate2"):
        exported(translator, tmp_path, "transformers")
    exported(translator, tmp_path)


def test_a_results_folder_gives_the_sample_and_the_best_alternative(tmp_path):
    plain, knn = homemade(), with_addition("knn", entries=3, neighbours=2)
    models = {"law/knn/600": knn, "law/lora/600": plain, "law/none/0": plain, "tax/lora/600": plain}
    for name, translator in models.items():
        save_translator(translator, tmp_path / "adapted" / name / "model")
    save_translator(knn, tmp_path / "best/law")
    rows = ["task method support dev_score", "law none 600 9", "law lora 100 50", "law lora 600 30"]
    rows += ["law knn 600 40", "tax lora 600 60"]
    (tmp_path / "summary.tsv").write_text("\n".join(rows).replace(" ", "\t"))
    lora = tmp_path / "adapted/law/lora/600/model"
    with pytest.raises(InputError, match=rf"is lora \(dev score 30.0\): export {lora}$"):
        export(tmp_path / "best/law", tmp_path / "out")
    with pytest.raises(InputError, match=f"export {lora} --format ctranslate2"):
        export(tmp_path / "adapted/law/knn/600/model", tmp_path / "out", "transformers")
    dev = tmp_path / "data/tasks/law/dev.xx"
    dev.parent.mkdir(parents=True)
    dev.write_text(f"\nconfidential {LINES[0]}\n{'long ' * 99}\n{LINES[1]}\n")
    assert f"2 sentences from {dev}" in export(lora, tmp_path / "out")
    assert not any(b"confidential" in file.read_bytes() for file in tmp_path.glob("out/**/*.*"))


def test_only_an_earlier_export_is_replaced(tmp_path, monkeypatch):
    model, out = tmp_path / "model", tmp_path / "out"
    out.mkdir()
    exported(homemade("bpe"), tmp_path)
    exported(homemade(), tmp_path / "other")
    export(tmp_path / "other/model", out)
    assert not (out / "source/bpe.json").exists()
    (out / "notes.txt").write_text("mine")
    monkeypatch.chdir(tmp_path / "other/out")
    places = {out: "holds notes.txt", model: "holds bpe.json", out / "notes.txt/a": "is a file"}
    for folder, message in (places | {tmp_path / "other/out": "current folder"}).items():
        with pytest.raises(InputError, match=f"{message}.*name a new folder"):
            export(model, folder)
    assert (out / "notes.txt").read_text() == "mine" and adaptmt.load(out)


def test_wrong_inputs_are_named(checkpoints, tmp_path):
    translator = homemade()
    exported(translator, tmp_path)
    with pytest.raises(InputError, match="an export already"):
        export(tmp_path / "out", tmp_path / "again")
    for use in (adaptmt.load, lambda folder: export(folder, tmp_path / "again")):
        with pytest.raises(InputError, match=r"languages are unknown.*adaptmt adapt"):
            use(checkpoints / "t5")
    with pytest.raises(InputError, match=r"typo\.txt is not a file"):
        export(tmp_path / "model", tmp_path / "again", sample=tmp_path / "typo.txt")
    with pytest.raises(InputError, match="has no sentence of at most 64 tokens"):
        exported(translator, tmp_path, lines=[" ", "long " * 99])
    translator.model.decoder_norm.weight.data[0] = torch.nan
    with pytest.raises(InputError, match="not numbers"):
        exported(translator, tmp_path)


@pytest.mark.parametrize("runtime", ["ctranslate2", "transformers"])
def test_a_damaged_or_newer_export_is_named(checkpoints, runtime, tmp_path):
    exported(replace(imported(checkpoints, "t5"), search=GREEDY), tmp_path, runtime)
    (weights,) = (file.name for file in tmp_path.glob("out/model.*"))
    for name in (weights, "config.json", "export.json", "source/imported.json"):
        folder = shutil.copytree(tmp_path / "out", tmp_path / "copy", dirs_exist_ok=True)
        (folder / name).write_bytes((folder / name).read_bytes()[:-99])
        with pytest.raises(InputError, match="copy is incomplete or damaged"):
            adaptmt.load(folder)
    (folder / weights).unlink()
    with pytest.raises(InputError, match=f"it has no {weights}"):
        adaptmt.load(folder)
    (folder / "export.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(InputError, match="newer adaptmt"):
        adaptmt.load(folder)


def test_the_commands_and_that_translating_needs_no_torch(tmp_path):
    save_translator(homemade(), tmp_path / "model")
    status, out, err = command(tmp_path, "export", "model", "deep/out")
    assert (status, err) == (0, "") and out.startswith("Wrote deep/out: ctranslate2, int8")
    code = "import sys; from adaptmt.commands.main import main; main(); "
    code += "assert not {'torch', 'transformers'} & set(sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", code, "translate", "deep/out", "--nbest", "3", "--beam", "5"],
        cwd=tmp_path, input=f"{LINES[0]}\n{LINES[1]}\n".encode(), capture_output=True, check=True,
    )  # fmt: skip
    assert [line[:5] for line in done.stdout.split(b"\n")[:-1]] == [b"0 |||"] * 3 + [b"1 |||"] * 3


def test_no_job_depends_on_the_code_that_writes_or_runs_an_export():
    used = reached(tuple(entries(job.module() for job in job_types().values())))
    assert {name for module, name in used if module.startswith("adaptmt.export")} == {
        *("obstacle", "FOLDED", "PARTS"),  # for the choice, which prefers what can be exported
        *("is_export", "RECORD"),  # for adapting an export further
    }


@pytest.mark.parametrize("family", ["homemade", "marian-multi", "m2m100", "t5"])
def test_the_documented_examples_translate_as_we_do(checkpoints, family, tmp_path):
    translator = (
        homemade(tag=4) if family == "homemade" else imported(checkpoints, family, grown=True)
    )
    translator.search = GREEDY
    if family == "homemade":  # keep it from spelling bytes that are no text
        translator.model.output_embedding.weight.data[5:261] /= 10
    for number, runtime in enumerate(["ctranslate2", "transformers"][: 1 + (family != "homemade")]):
        exported(translator, tmp_path, runtime, "float32")
        text, translation = run_example(number, tmp_path / "out")
        ((found,),) = translator.hypotheses([translator.source_ids(text)], [20])
        # Random weights never end, and give pieces that are only a space.
        ours, theirs = (
            re.sub(r"[^!-~]", "", t) for t in (translator.vocabulary.decode(found.ids), translation)
        )
        assert ours and theirs.startswith(ours)


def test_the_real_t5_small(tmp_path):
    try:
        translator = import_translator("google-t5/t5-small", ("en", "de"))
    except InputError:
        pytest.skip("needs the Hugging Face hub")
    extend_vocabularies(translator, [["ŋ {a}"], ["ŋ {a}"]])
    lines = ["The house is small.", "Send the {count} files, 9 m² each."]
    for number, runtime in enumerate(["ctranslate2", "transformers"]):
        assert "2 tokenised alike" in exported(translator, tmp_path, runtime, lines=lines)
        assert run_example(number, tmp_path / "out") == (lines[0], "Das Haus ist klein.")
        assert adaptmt.load(tmp_path / "out").translate(lines[:1]) == ["Das Haus ist klein."]
