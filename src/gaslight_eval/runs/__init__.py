"""Run records (`run.json`, replies) and their reader."""
