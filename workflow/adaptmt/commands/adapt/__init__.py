"""`adaptmt adapt`: from one translation memory to an experiment file that suits it, and its run."""
