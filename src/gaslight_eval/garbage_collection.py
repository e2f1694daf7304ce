"""A garbage collector setting for the processes that this package owns. Library calls never apply it."""

import gc


def raise_collection_threshold() -> None:
    """Runs and scores allocate many containers but few cycles, so the default wastes up to 10% of the CPU."""
    gc.set_threshold(50_000)
