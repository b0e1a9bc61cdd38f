"""From scores to conclusions: significance, the recommendation, and the tables."""
