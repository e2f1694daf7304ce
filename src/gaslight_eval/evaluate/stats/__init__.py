"""Aggregation, confidence intervals and statistical tests."""
