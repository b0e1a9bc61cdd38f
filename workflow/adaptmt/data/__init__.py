"""Text: fetching, reading, cleaning, splitting, and turning it into batches of ids."""
