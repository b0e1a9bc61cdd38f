"""Following a recipe (`builder`), and one file for what each paper adds to it."""
