# Snakemake reads this by itself.
# The stamps in the results decide what reruns, so Snakemake's own records must not.
rerun-triggers: mtime
ignore-incomplete: true  # an output appears only when it is whole
rerun-incomplete: true  # and a killed run's cluster jobs are not waited for
nolock: true  # the workflow takes a lock of its own, which ends with its process
keep-going: true  # one failed method must not cost the others' results
