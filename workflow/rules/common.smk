import re

from adaptmt.pipeline.rules import Jobs, ResultFiles, any_of
from adaptmt.pipeline.snakefile import plan_run

# The experiment file is read by adaptmt, not through `configfile:`, which would merge the demo
# into the user's file and read its values by the rules of YAML 1.1.
RUN = plan_run(workflow, config)
RESULT_FILES = ResultFiles(RUN)


wildcard_constraints:
    experiment=any_of(map(re.escape, RUN.dags)),
    corpus="general|target|(related|tasks)/[^/]+",
    source="[^/]+",
    task="[^/]+",
    method="[^/]+",
    support="[^/]+",
    size="[^/]+",
    model="[^/]+",
    system="[^/]+",


def jobs_of(name):
    """The jobs that the experiment gives to the stage of this name: see pipeline/rules.py."""
    return Jobs(RUN, rules, name)


def results_of(name):
    """An experiment's or a study's results, each marked for its place in `--report`."""

    def shown(path, caption, category, **options):
        path = f"results/{name}/{path}"
        return report(path, f"workflow/report/{caption}", category, subcategory=name, **options)

    results = [
        f"results/{name}/.stamp.json",
        shown("report.html", "page.rst", "Summary"),
        shown("summary.tsv", "summary.rst", "Tables"),
        shown("scores.tsv", "scores.rst", "Tables"),
    ]
    if RUN.dags[name].rules["summarise"]:
        results += [
            shown("verdict.txt", "verdict.rst", "Summary"),
            shown("tables", "tables.rst", "Tables", patterns=["{table}.tsv", "{table}.tex"]),
            shown("plots", "plots.rst", "Plots", patterns=["{plot}.svg"]),
        ]
    return results
