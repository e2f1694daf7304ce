"""Executes a dataset's calls against a model and journals the replies."""
