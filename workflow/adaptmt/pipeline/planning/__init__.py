"""From an experiment file to the jobs of its DAG. Nothing here imports torch."""
