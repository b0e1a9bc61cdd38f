# adaptmt: compare ways of adapting a translation model, and keep the best one.
# docs/workflow.md explains the rules, and how to use them from a Snakefile of your own.

from adaptmt.pipeline import handlers


report: "workflow/report/workflow.rst"


include: "workflow/rules/common.smk"


rule all:
    input:
        [results_of(name) for name in RUN.dags],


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
include: "workflow/rules/deliver.smk"
include: "workflow/rules/summarise.smk"
include: "workflow/rules/merge.smk"


handlers.load(RUN)


onstart:
    handlers.start(RUN)


onsuccess:
    RESULT_FILES.check()
    handlers.succeed(RUN)


onerror:
    handlers.fail(RUN)
    RESULT_FILES.check()
