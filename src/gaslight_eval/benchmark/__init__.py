"""The dataset formats that every other package shares: rows, calls, manifests and releases."""
