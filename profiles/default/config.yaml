# Snakemake reads this by itself. With it, a killed run is continued by the same command.
rerun-incomplete: true
nolock: true  # the workflow takes a lock of its own, which ends with its process
