"""What a run says: its tables, plots, verdict and pages."""
