"""Generates datasets from a recipe and a seed."""
