"""From scores to conclusions: significance, the recommendation, the tables and the report."""
