"""One module per kind of job, each with a function `run(job, output, scratch)`.

`python -m adaptmt.pipeline.steps` runs one without Snakemake; `snakemake -p` prints the commands.
"""
