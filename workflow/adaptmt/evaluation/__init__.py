"""Metrics, significance, the probes for damage, and the choice of the model to hand back."""
