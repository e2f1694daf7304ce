"""Freezes, verifies, exports and publishes releases."""
