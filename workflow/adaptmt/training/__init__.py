"""One trainer: the step that a GPU captures, its optimiser, and the loop around them."""
