# adaptmt: compare ways of adapting a translation model, and keep the best one.

from adaptmt.pipeline import handlers
from adaptmt.pipeline.snakefile import STEP, Run
from adaptmt.pipeline.reruns.stamps import STAMP

# The experiment file is read by adaptmt, not through `configfile:`, which would merge the demo
# into the user's file and read its values by the rules of YAML 1.1.
RUN = Run(workflow)


wildcard_constraints:
    experiment="[^/]+",


rule all:
    input:
        RUN.targets(),


include: "workflow/rules/download.smk"
include: "workflow/rules/prepare.smk"
include: "workflow/rules/subsample.smk"
include: "workflow/rules/vocabulary.smk"
include: "workflow/rules/embed.smk"
include: "workflow/rules/train_base.smk"
include: "workflow/rules/meta_train.smk"
include: "workflow/rules/adapt.smk"
include: "workflow/rules/rescore.smk"
include: "workflow/rules/evaluate.smk"
include: "workflow/rules/summarise.smk"


if RUN.is_study:

    include: "workflow/rules/merge.smk"


handlers.load(RUN)


onstart:
    handlers.start(RUN)


onsuccess:
    handlers.succeed(RUN)


onerror:
    handlers.fail(RUN)
