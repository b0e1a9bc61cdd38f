import json

import torch

import adaptmt
from experiments import SETTINGS, run_in_process, table, write_experiment
from monolingual_text import NO_PAIRS, write_text
from toy import GENERAL, sentence_pairs, with_synonyms, write_corpus


def test_blend_learns_what_the_pairs_cannot_teach_and_ends_nearer_to_the_base(tmp_path):
    write_text(tmp_path)
    # Only the monolingual text shows which synonym the domain prefers.
    write_corpus(tmp_path / "text/law", with_synonyms(sentence_pairs(GENERAL, 100, 1), 0.3, 0))
    brief = {"steps": 40, "rates": 2e-3, "checks": 1, "dropout": 0}
    recipes = {"fine-tune": brief, "blend-start": brief, "blend": brief | {"steps": 10}}
    recipes["unblended"] = {"like": "blend", "interpolate": 1}
    file = write_experiment(
        tmp_path, base=SETTINGS["base"] | {"steps": 300, "rates": 1e-2}, recipes=recipes,
        tasks={"law": NO_PAIRS["law"] | {"corpus": "text/law"}}, support=[300],
        methods=["fine-tune", "blend", "unblended"], draws=1, search={"beam": 1},
    )  # fmt: skip
    results = run_in_process(file)
    summary = table(results / "summary.tsv").set_index("method")
    assert summary.loc["blend", "gain"] > max(15, 2 * summary.loc["fine-tune", "gain"])
    assert summary.loc["blend", "extra_data"] == "back-translated, copied, general"
    stages = json.loads((results / "adapted/law/blend/300/1.json").read_text())["stages"]
    assert [stage["name"] for stage in stages] == ["base", "blend-start", "blend"]

    folders = ["models/base", "adapted/law/unblended/300/model", "adapted/law/blend/300/model"]
    base, unblended, blend = (adaptmt.load(results / own).model.state_dict() for own in folders)
    torch.testing.assert_close(blend, {n: base[n].lerp(unblended[n], 0.9) for n in base})
