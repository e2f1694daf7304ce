"""Results as terminal text that fits 80 columns."""
