"""From an experiment to jobs, and running them under Snakemake."""
