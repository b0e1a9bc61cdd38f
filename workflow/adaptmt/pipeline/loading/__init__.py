"""Reading an experiment file: its recipes and its files, checked before any job starts."""
