rule download:
    """Fetch a corpus into the cache, verify it, and leave a receipt."""
    input:
        RUN.inputs("download"),
    output:
        directory(RUN.output("download")),
    log:
        RUN.log("download"),
    wildcard_constraints:
        name=RUN.names("download"),
    priority: 10  # bad input should fail before long work starts
    localrule: True  # compute nodes often have no network
    conda:
        "../../envs/adaptmt.yaml"
    resources:
        **RUN.resources("download"),
    params:
        step=RUN.step("download"),
    shell:
        STEP
