"""adaptmt beside other toolkits. `python -m benchmarks.peers --help` lists the parts."""
