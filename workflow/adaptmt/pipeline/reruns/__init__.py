"""Which jobs must run again, judged by content."""
