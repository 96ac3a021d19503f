"""Splits, metrics and baselines, and the report of a training run."""
