"""Audit records, and the statistical tests behind them."""
