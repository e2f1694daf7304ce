"""Runs the benchmark in rounds, through files in the OpenAI Batch format."""
