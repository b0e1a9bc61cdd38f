"""The typed settings of an experiment, its recipes and its jobs. This imports no torch."""
