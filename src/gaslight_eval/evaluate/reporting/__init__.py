"""Renders scores and transcripts as terminal text, CSV and pandas tables."""
