"""Implementations of the `Model` protocol."""
