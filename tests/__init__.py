"""A regular package, so that `python -m tests.NAME` is not shadowed by an installed package named `tests`."""
