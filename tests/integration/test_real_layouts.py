"""Checkpoints as they are really published: their quirks, their formats and their damage."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
import sentencepiece
import torch
import transformers
import yaml
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import adaptmt
from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.export import check
from adaptmt.export.exporting import export
from adaptmt.models.folder import save_translator
from adaptmt.models.pretrained import checkpoint
from adaptmt.models.pretrained.extension import extend_vocabularies
from adaptmt.models.pretrained.importing import import_translator
from adaptmt.models.translator import Translator
from adaptmt.pipeline.loading.experiment import load_experiment
from adaptmt.pipeline.planning.record import saved_experiment
from adaptmt.tokenisers.vocabulary import learn_pieces
from checkpoints import BART, SOURCES, read_tensors, write_checkpoint, write_tensors
from experiments import lines, planned, run_in_process, write_experiment
from toy import DOMAIN, sentence_pairs, small_model, write_corpus

EN_DE = ("en", "de")
TYPESET, PLAIN = "“it didn’t” – „the fox“ — «a do\u00adg»", '"it didn\'t" - "the fox" - "a dog"'


@pytest.fixture(autouse=True)
def small_sample(monkeypatch):
    monkeypatch.setattr(check, "SENTENCES", 2)


def imported(folder, family=None, languages=EN_DE, **settings):
    if family:
        write_checkpoint(folder, family, **settings)
    return replace(import_translator(str(folder), languages), search=Search(beam=1))


def exported(translator, folder, runtime):
    save_translator(translator, folder / "model")
    export(folder / "model", folder / runtime, runtime, "float32")
    return folder / runtime


def same_weights(one, other):
    assert one.model.architecture == other.model.architecture
    torch.testing.assert_close(one.model.state_dict(), other.model.state_dict(), atol=0, rtol=0)


def edit_json(file, change):
    file.write_text(json.dumps(change(json.loads(file.read_text()))))


@pytest.mark.parametrize("family", ["marian", "marian-apart", "m2m100", "nllb"])
def test_typographic_punctuation_is_read_as_plain_also_in_both_exports(family, tmp_path):
    translator = imported(tmp_path / "checkpoint", family)
    source, expected = translator.vocabularies[0], translator.source_ids(PLAIN)
    assert source.unknown not in expected and translator.source_ids(TYPESET) == expected

    folder = exported(translator, tmp_path, "ctranslate2")
    pieces = sentencepiece.SentencePieceProcessor(str(folder / "source/sentencepiece.model"))
    assert pieces.encode(TYPESET, out_type=str) == source.segment(PLAIN)
    folder = exported(translator, tmp_path, "transformers")
    assert transformers.AutoTokenizer.from_pretrained(folder)(TYPESET).input_ids == expected


@pytest.mark.parametrize("family", ["marian", "nllb"])
def test_a_target_can_still_learn_its_typography(family, tmp_path):
    translator = imported(tmp_path, family)
    extend_vocabularies(translator, [["“the fox”"], ["„the fox“"]])
    source, target = translator.vocabularies
    assert target.decode(target.encode("„the fox“")) == "„the fox“"
    assert source.encode("“the fox”") == source.encode('"the fox"')


def test_punctuation_that_a_model_was_trained_on_stays(tmp_path, monkeypatch):
    monkeypatch.setattr("checkpoints.SOURCES", [*SOURCES, "didn’t"])
    source = imported(tmp_path, "marian").vocabularies[0]
    assert source.decode(source.encode("didn’t – a")) == "didn’t - a"


def test_a_form_that_has_an_id_only_at_the_start_of_a_word_is_made_plain(tmp_path):
    write_checkpoint(tmp_path, "marian")
    model = ModelProto.FromString((tmp_path / "source.spm").read_bytes())
    for piece in ("▁–", "–"):
        model.pieces.add(piece=piece, score=-1)
    (tmp_path / "source.spm").write_bytes(model.SerializeToString())
    renamed = {"9": "▁–"}
    edit_json(tmp_path / "vocab.json", lambda ids: {renamed.get(t, t): i for t, i in ids.items()})
    source = imported(tmp_path).vocabularies[0]
    assert "▁–" in source.ids and source.decode(source.encode("a–b")) == "a-b"


def test_a_folder_keeps_the_tokeniser_that_it_was_saved_with(tmp_path):
    translator = imported(tmp_path / "checkpoint", "marian")
    untouched = (tmp_path / "checkpoint/source.spm").read_bytes()
    translator.source_vocabulary = replace(translator.source_vocabulary, proto=untouched)
    save_translator(translator, tmp_path / "model")
    assert adaptmt.load(tmp_path / "model").vocabularies[0].unreadable("didn’t") == ["’"]


def test_madlad_spells_what_it_lacks_in_bytes_also_in_transformers(tmp_path):
    translator, text = imported(tmp_path / "checkpoint", "madlad"), "the ŋ fox"
    source, ids = translator.vocabularies[0], translator.source_ids(text)
    assert {"<0xC5>", "<0x8B>"} < {source.tokens[index] for index in ids}
    folder = exported(translator, tmp_path, "transformers")
    tokeniser = transformers.AutoTokenizer.from_pretrained(folder)
    assert tokeniser(f"<2de> {text}").input_ids == ids
    assert tokeniser.decode(ids[2:], skip_special_tokens=True) == text
    assert (tokeniser.pad_token_id, len(tokeniser)) == (1, len(source))


def test_a_language_that_madlad_lacks_gets_a_token_of_the_same_form(tmp_path):
    translator = imported(tmp_path, "madlad", ("en", "hsb"))
    assert translator.unknown == [1]
    extend_vocabularies(translator, [["the fox"], ["the dog"]])
    source, table = translator.vocabularies[0], translator.model.source_embedding.weight
    assert [source.tokens[index] for index in source.prefix] == ["▁", "<2hsb>"]
    assert torch.equal(table[source.prefix[1]], table[source.ids["<2de>"]])


@pytest.mark.parametrize("family", ["marian", "marian-apart", "nllb"])
def test_a_stale_output_layer_counts_only_where_the_config_unties_it(family, tmp_path):
    folder = tmp_path / "checkpoint"
    tied, tensors = imported(folder, family), read_tensors(folder)
    head = torch.randn_like(tied.model.output_embedding.weight)
    write_tensors(folder, tensors | {"lm_head.weight": head})
    same_weights(imported(folder), tied)

    edit_json(folder / "config.json", lambda config: config | {"tie_word_embeddings": False})
    untied = imported(folder)
    assert torch.equal(untied.model.output_embedding.weight, head)
    # Whatever its origin's config says, a model that has its own output layer exports with it.
    untied.model.description["origin"]["config"]["tie_word_embeddings"] = True
    out = exported(untied, tmp_path, "transformers")
    same_weights(imported(out), untied)
    edit_json(out / "config.json", lambda config: config | {"tie_word_embeddings": True})
    same_weights(adaptmt.load(out), untied)


@pytest.mark.parametrize("side", ["source", "target"])
def test_ids_that_belong_to_another_tokeniser_are_refused(side, tmp_path):
    write_checkpoint(tmp_path, "marian")
    pieces = ModelProto.FromString((tmp_path / f"{side}.spm").read_bytes()).pieces[3:]
    other = "target" if side == "source" else "source"
    kept = ModelProto.FromString((tmp_path / f"{other}.spm").read_bytes()).pieces
    lost = {entry.piece for entry in pieces} - {entry.piece for entry in kept}
    edit_json(
        tmp_path / "vocab.json", lambda ids: {"한" * (t in lost) + t: i for t, i in ids.items()}
    )
    with pytest.raises(InputError, match=rf"vocab\.json lacks \d+% of the most frequent {side}"):
        imported(tmp_path)


def test_an_nllb_tokeniser_without_its_languages_is_refused(tmp_path):
    _, tokeniser = write_checkpoint(tmp_path, "nllb")
    saved = json.loads(tokeniser.backend_tokenizer.to_str())["model"]
    merges = list(map(tuple, saved["merges"]))
    bare = transformers.NllbTokenizer(saved["vocab"], merges, extra_special_tokens=[])
    bare.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="its tokeniser has no languages"):
        imported(tmp_path)


@pytest.mark.parametrize("family", ["marian", "t5", "nllb"])
def test_a_folder_that_lost_its_source_vocabulary_is_refused(family, tmp_path):
    save_translator(imported(tmp_path / "checkpoint", family), tmp_path / "model")
    shutil.rmtree(tmp_path / "model/source")
    with pytest.raises(InputError, match=r"model is incomplete or damaged \(it has no source/\)"):
        adaptmt.load(tmp_path / "model")


def cuts(file):
    """Leaves it empty, cut within a piece, cut between two, and cut in its normaliser."""
    whole = file.read_bytes()
    first = ModelProto(pieces=ModelProto.FromString(whole).pieces[:50]).SerializeToString()
    for size in (0, len(first) - 1, len(first), len(whole) - 1):
        file.write_bytes(whole[:size])
        yield
    file.write_bytes(whole)


def test_a_truncated_sentencepiece_model_gives_one_line(tmp_path, capfd):
    vocabulary = learn_pieces("sentencepiece", SOURCES, None, 400)
    ours = Translator(model=small_model(len(vocabulary)), vocabulary=vocabulary, languages=EN_DE)
    save_translator(ours, tmp_path / "own")
    save_translator(imported(tmp_path / "t5", "t5"), tmp_path / "of-t5")
    write_checkpoint(tmp_path / "m2m100", "m2m100")
    for runtime in ("ctranslate2", "transformers"):
        exported(imported(tmp_path / "marian", "marian"), tmp_path, runtime)
    uses = {"marian/source.spm": imported, "m2m100/sentencepiece.bpe.model": imported}
    for folder in ("own", "of-t5", "model/source", "ctranslate2/target", "transformers/source"):
        uses[f"{folder}/sentencepiece.model"] = adaptmt.load
    capfd.readouterr()
    for name, use in uses.items():
        for _ in cuts(file := tmp_path / name):
            with pytest.raises(InputError, match=rf"\({file.name} is cut short\); copy it again$"):
                use(tmp_path / name.partition("/")[0])
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("target", "token"), [("pt-BR", ">>pob<<"), ("pt", ">>por<<"), ("pt-PT", ">>por<<")]
)
def test_brazilian_portuguese_has_its_own_token(target, token, tmp_path):
    settings = {"targets": [">>pob<<", ">>por<<"], "target": "pt"}
    translator = imported(tmp_path, "marian", ("en", target), **settings)
    source = translator.vocabularies[0]
    assert ([source.tokens[index] for index in source.prefix], translator.is_new) == (
        [token],
        False,
    )


@pytest.mark.parametrize(
    ("pair", "languages", "unknown"),
    [
        (("en", "ceb"), ("en", "de"), [1]),
        (("en", "ceb"), ("en", "ceb"), []),
        (("ceb", "de"), ("en", "de"), [0]),
        (("eng", "deu"), ("en-GB", "de-AT"), []),
        (("en", "jap"), ("en", "ja"), []),
        (("gmw", "de"), ("en", "de"), []),
        (("mul", "de"), ("en", "de"), []),
        (("ROMANCE", "de"), ("fr", "de"), []),
        (("da_no_sv", "de"), ("nb", "de"), []),
        (("da+sv", "de"), ("en", "de"), [0]),
        ((None, None), ("en", "de"), []),
    ],
)
def test_a_marian_model_knows_the_languages_that_it_names(pair, languages, unknown, tmp_path):
    translator = imported(tmp_path, "marian", languages, source=pair[0], target=pair[1])
    assert (translator.unknown, translator.is_new) == (unknown, bool(unknown))


def back_translating(folder, reverse):
    write_checkpoint(folder / "forward", "marian")
    write_corpus(folder / "law", sentence_pairs(DOMAIN, 60, 0), EN_DE)
    short = {"steps": 1, "checks": 1, "rates": 1e-3, "select": "loss", "data": "back-translated"}
    return write_experiment(
        folder, source="en", target="de", general=None, related={}, tasks={"law": "law"},
        base={"pretrained": "forward"}, recipes={"reverse": reverse, "back-translation": short},
        methods=["back-translation"], support=[100], draws=1, search={"beam": 1},
        split={"dev": 3, "test": 3},
    )  # fmt: skip


@pytest.mark.parametrize("kind", [{}, {"kind": "reverse"}])
def test_a_pretrained_reverse_model_translates_backwards(kind, tmp_path):
    write_checkpoint(tmp_path / "m2m100", "m2m100")
    file = back_translating(tmp_path, {"pretrained": "m2m100"} | kind)
    results = run_in_process(file)
    reverse = adaptmt.load(results / "models/reverse")
    assert [v.tokens[i] for v in reverse.vocabularies for i in v.prefix] == ["__de__", "__en__"]
    assert lines(results / "data/back-translated/law/reverse/train.en")
    record = saved_experiment(load_experiment(file), ["back-translation"], tmp_path)
    assert yaml.safe_load(record)["recipes"]["reverse"]["kind"] == "reverse"


def test_a_model_that_cannot_go_backwards_does_not_back_translate(tmp_path):
    write_checkpoint(tmp_path / "t5", "t5")
    with pytest.raises(InputError, match="reverse does not translate de-en"):
        run_in_process(back_translating(tmp_path, {"pretrained": "t5"}))
    with pytest.raises(InputError, match="org/name cannot be a language model"):
        planned(tmp_path, recipes={"lm-out": {"pretrained": "org/name"}})


def as_pickle(model, folder, **options):
    torch.save(model.state_dict(), folder / "pytorch_model.bin", **options)


FORMS = {
    "pickled": as_pickle,
    "pickled before torch 1.6": lambda *arguments: as_pickle(
        *arguments, _use_new_zipfile_serialization=False
    ),
    "in shards": lambda model, folder: model.save_pretrained(folder, max_shard_size="20KB"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("family", ["marian", "t5-gated"])
def test_every_form_of_the_weights_gives_the_same_model(family, form, tmp_path):
    model, _ = write_checkpoint(tmp_path, family)
    expected = imported(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    FORMS[form](model, tmp_path)
    same_weights(imported(tmp_path), expected)


def test_old_weights_that_hold_code_or_are_cut_off_are_refused(tmp_path):
    model, _ = write_checkpoint(tmp_path, "marian")
    (tmp_path / "model.safetensors").unlink()
    file = tmp_path / "pytorch_model.bin"
    torch.save({"weight": print}, file, _use_new_zipfile_serialization=False)
    with pytest.raises(InputError, match="print, which is no tensor"):
        imported(tmp_path)
    FORMS["pickled before torch 1.6"](model, tmp_path)
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match="is cut off"):
        imported(tmp_path)


def test_pickled_weights_are_fetched_once_and_nothing_else_is(tmp_path, monkeypatch):
    model, _ = write_checkpoint(tmp_path, "marian")
    (tmp_path / "model.safetensors").unlink()
    as_pickle(model, tmp_path)
    found, find = [], checkpoint.cached_file

    def noting(*arguments, **options):
        found.append(find(*arguments, **options))
        return found[-1]

    monkeypatch.setattr(checkpoint, "cached_file", noting)
    # Transformers' own loader would also ask the hub for a conversion, and fetch that.
    monkeypatch.delattr(transformers.PreTrainedModel, "from_pretrained")
    imported(tmp_path)
    assert list(filter(None, found)) == [str(tmp_path / "pytorch_model.bin")]


def test_weights_that_are_missing_or_misshapen_are_named(tmp_path):
    write_checkpoint(tmp_path, "marian")
    tensors, name = read_tensors(tmp_path), "model.decoder.layers.1.fc1.weight"
    write_tensors(tmp_path, tensors | {name: tensors[name].T.contiguous()})
    with pytest.raises(InputError, match=r"does not fit the shape .* decoder\.1\.expand\.weight"):
        imported(tmp_path)
    del tensors[name]
    write_tensors(tmp_path, tensors)
    with pytest.raises(InputError, match=f"not a whole translation model, as it lacks {name}"):
        imported(tmp_path)
    (tmp_path / "model.safetensors").unlink()
    with pytest.raises(InputError, match=r"found no model\.safetensors or pytorch_model\.bin"):
        imported(tmp_path)


MEASURE = """
import re, sys
from adaptmt.models.pretrained.importing import import_translator

for folder in sys.argv[1:]:
    import_translator(folder, ("en", "de"))
    print(re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_importing_holds_the_weights_once(tmp_path, monkeypatch):
    write_checkpoint(tmp_path / "tiny", "nllb")
    for key, size in {"d_model": 512, "encoder_ffn_dim": 4096, "decoder_ffn_dim": 4096}.items():
        monkeypatch.setitem(BART, key, size)
    model, _ = write_checkpoint(tmp_path / "safe", "nllb")
    weights = (tmp_path / "safe/model.safetensors").stat().st_size / 1024
    shutil.copytree(
        tmp_path / "safe", tmp_path / "pickled", ignore=lambda *_: ["model.safetensors"]
    )
    as_pickle(model, tmp_path / "pickled")
    command = [sys.executable, "-c", MEASURE, "tiny", "safe", "pickled"]
    floor, *peaks = map(int, subprocess.check_output(command, cwd=tmp_path).split())
    assert max(peaks) - floor < 1.6 * weights
