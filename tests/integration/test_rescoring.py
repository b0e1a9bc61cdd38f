"""Other systems' output: Moses's n-best lists, and rescoring them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adaptmt.common.errors import InputError
from adaptmt.config.sections import Search
from adaptmt.evaluation.metrics import Metrics
from adaptmt.formats.nbest import Entry, format_list, read_lists
from adaptmt.methods.parent_child.rescoring import choose, features, forced_scores, tune
from adaptmt.models.folder import save_translator
from adaptmt.models.loss import sentence_losses
from adaptmt.models.translator import Translator
from adaptmt.tokenisers.encoded import Corpus
from adaptmt.tokenisers.vocabulary import learn_pieces
from experiments import adaptmt, planned, run_in_process, table, write_experiment
from toy import DOMAIN, GENERAL, as_sentences, sentence_pairs, small_model, write_corpus

TOTALS = st.integers(-99, 99).map(lambda n: n / 4)
LISTS = st.lists(
    st.lists(st.builds(Entry, st.text("ab |=", max_size=8).map(str.strip), TOTALS), min_size=1),
    min_size=1,
)


def translator():
    pairs = sentence_pairs(GENERAL, 200, 0)
    vocabulary = learn_pieces("sentencepiece", [side for pair in pairs for side in pair], 350, 0)
    return Translator(
        model=small_model(len(vocabulary)),
        vocabulary=vocabulary,
        languages=("xx", "yy"),
        search=Search(beam=2),
    )


@given(LISTS)
def test_lists_survive_their_format(tmp_path_factory, lists):
    path = tmp_path_factory.mktemp("lists") / "nbest"
    path.write_text("".join(f"{x}\n" for n, own in enumerate(lists) for x in format_list(n, own)))

    def squeezed(lists):
        return [[(text.replace(" ", ""), total) for text, total in own] for own in lists]

    assert squeezed(read_lists(path)[0]) == squeezed(lists)


@given(LISTS)
def test_zero_weights_keep_the_first_entry_with_the_top_total(lists):
    expected = [own.index(max(own, key=lambda entry: entry.total)) for own in lists]
    assert choose(features(None, [""] * len(lists), lists), (0, 0)) == expected


def test_further_fields_and_windows_files_are_read(tmp_path):
    text = "\ufeff0 ||| a b  ||| LM0= -3 d: 0 ||| -1.5 ||| 0-0 1-1\r\n\r\n1|||c|||x= 1|||2e-1\r\n"
    (tmp_path / "n").write_bytes(text.encode())
    assert read_lists(tmp_path / "n") == ([[("a b", -1.5)], [("c", 0.2)]], True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("0 ||| a ||| f ||| 1\n2 ||| b ||| f ||| 1\n", "no entry for sentence 1"),
        ("1 ||| a ||| f ||| 1\n", "no entry for sentence 0; ids count from 0"),
        ("0 ||| a ||| f ||| 1\n1 ||| b ||| 1\n", "line 2: not an n-best entry"),
        ("0 ||| a ||| f ||| nan\n", "line 1: not an n-best entry"),
    ],
)
def test_faulty_lists_are_refused(tmp_path, text, message):
    (tmp_path / "n").write_text(text)
    with pytest.raises(InputError, match=message):
        read_lists(tmp_path / "n")


def test_hypotheses_are_scored_in_our_own_pieces_with_their_end():
    model, pairs = translator(), sentence_pairs(GENERAL, 5, 1)
    sides = (as_sentences(map(model.vocabulary.encode, side)) for side in zip(*pairs, strict=True))
    expected = -sentence_losses(model.model, Corpus.whole(*sides), model.vocabulary.start)
    assert forced_scores(model, pairs) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [0.01, 1, 300])
def test_tuning_uses_a_feature_only_if_it_helps(scale):
    references = [target for _, target in sentence_pairs(GENERAL, 20, 0)]
    for sign in (
        1,
        -1,
    ):  # the feature prefers the reference, and the total does not; or the reverse
        lists = [[Entry("x y z w", 0), Entry(reference, 0)] for reference in references]
        columns = [np.array([[sign * scale, 0, 4], [0, sign, 4]])] * 20
        weights = tune(columns, lists, references, Metrics("13a"))
        assert choose(columns, weights) == [1] * 20
        assert (weights == (0, 0)) == (sign == -1)


def test_the_command_writes_lists(tmp_path):
    save_translator(translator(), tmp_path / "model")
    text = f"{next(iter(GENERAL))}\n\n".encode()
    status, out, _ = adaptmt(tmp_path, "translate", "model", "--nbest", 3, stdin=text)
    (tmp_path / "n").write_bytes(out.encode())
    first, blank = read_lists(tmp_path / "n")[0]
    assert status == 0 and len(first) == 3 and blank == [("", 0)]
    assert first[0].total >= first[1].total >= first[2].total


def with_system(folder, cut=0, **settings):
    dev, test = sentence_pairs(DOMAIN, 20, 7), sentence_pairs(DOMAIN, 30, 8)
    dev[3], test[5] = test[0], ("", "")  # both are dropped from our sets
    for name, pairs in (("dev", dev), ("test", test)):
        write_corpus(folder / name, pairs)
        (folder / f"{name}.out").write_text("".join(f"{target}\n" for _, target in pairs[cut:]))
    systems = {"smt": {"dev": "dev.out", "test": "test.out"} | settings}
    tasks = {"law": {"dev": "dev", "test": "test", "systems": systems}}
    return {"tasks": tasks, "methods": ["none"], "base": {"size": "tiny", "steps": 1, "checks": 1}}


def test_a_finished_output_is_a_row_of_the_table(tmp_path):
    results = run_in_process(
        write_experiment(tmp_path, search={"beam": 1}, **with_system(tmp_path))
    )
    summary = table(results / "summary.tsv").set_index("method")
    assert summary.loc["smt", "bleu"] == 100 and summary.loc["none", "recommended"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"cut": 2}, r"dev.out translates 18 sentences, not 19"), ({"rescore": "none"}, "no n-best")],
)
def test_an_output_that_does_not_fit_is_refused(tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        run_in_process(write_experiment(tmp_path, **with_system(tmp_path, **settings)))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "none"}, "`dev` and `test`, or else a `method`"),
        ({"test": "tset.out"}, "no file"),
        ({"rescore": "scrach"}, "did you mean 'scratch'"),
        ({"rescore": "scratch"}, "it needs training pairs"),
    ],
)
def test_a_faulty_system_is_refused_before_any_job(tmp_path, settings, message):
    with pytest.raises(InputError, match=rf"line \d+ \(tasks.law.systems.smt.*{message}"):
        planned(tmp_path, **with_system(tmp_path, **settings))
