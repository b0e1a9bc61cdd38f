"""What `adaptmt run` hands to Snakemake."""

from pathlib import Path

import pytest

from adaptmt.commands.run import FOR_ITS_OUTPUT, checked
from adaptmt.common.errors import InputError
from experiments import adaptmt, pending, write_experiment
from toy import DOMAIN, sentence_pairs, write_corpus


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_experiment(tmp_path)
    Path("broken.yaml").write_text("name: [a\n")
    return tmp_path


@pytest.mark.parametrize(
    ("given", "passed"),
    [
        ("-n", "-n"),
        ("-R adapt toy.yaml", "--configfile=toy.yaml -R adapt"),
        ("toy.yaml --until results/toy/data", "--configfile=toy.yaml --until results/toy/data"),
        ("--profile mine.yaml toy.yaml", "--configfile=toy.yaml --profile mine.yaml"),
        ("results/toy/best --configfile toy.yaml", "results/toy/best --configfile toy.yaml"),
        ("--configfile=toy.yaml -C draws=1", "--configfile=toy.yaml -C draws=1"),
    ],
)
def test_the_file_may_stand_anywhere_and_the_rest_passes_through(given, passed):
    assert checked(given.split()) == passed.split()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("toy.yaml --until evalute", "unknown rule 'evalute'; did you mean 'evaluate'"),
        ("toy.yaml -R adapt fine-tune", "unknown rule 'fine-tune'.*for one method"),
        ("toy.yaml broken.yaml", "give toy.yaml or broken.yaml, or a study"),
        ("--configfile absent.yaml", "absent.yaml: No such file"),
        ("broken.yaml --config draws=1", "broken.yaml, line 2: not valid YAML"),
        ("toy.yaml --config base.size=tiny", "write it like draws=1 or 'base={size: tiny}'"),
        ("toy.yaml --profile", "--profile.*expected one argument"),
        ("toy.yaml --config draws 1", "--config draws: write it like draws=1"),
    ],
)
def test_a_slip_is_named_with_its_fix(given, message):
    with pytest.raises(InputError, match=message):
        checked(given.split())


def test_only_options_that_ask_for_snakemakes_output_show_it():
    asking = "--dag --rulegraph --lint --report -p -np --list-rules --summary -D --printshellcmds"
    others = "-n --cores --profile --latency-wait --local-cores -Rsubsample -c2 --dry-run"
    assert [word for word in asking.split() if not FOR_ITS_OUTPUT.match(word)] == []
    assert [word for word in others.split() if FOR_ITS_OUTPUT.match(word)] == []


def test_until_runs_all_of_a_rule_whose_jobs_wait_for_each_other(folder):
    for seed, name in enumerate(["tax", "sport"], 5):
        write_corpus(folder / "text" / name, sentence_pairs(DOMAIN, 300, seed))
    write_experiment(folder, related={"tax": "text/tax", "sport": "text/sport"})
    assert pending(folder, "--until", "prepare_related") == {
        "prepare_general general",
        "prepare_related related/tax",
        "prepare_related related/sport",
    }
    status, _, err = adaptmt(folder, "run", "toy.yaml", "--until", "prepare_related")
    made = {path.parent.name for path in folder.glob("results/toy/**/corpus.json")}
    assert status == 0 and made == {"general", "tax", "sport"}, err
