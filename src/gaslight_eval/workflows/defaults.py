"""Workflow defaults, in a module that the CLI can import at start-up without loading the workflows."""

from pathlib import Path

AUDIT_SAMPLE_SIZE = 400
AUDIT_TOLERANCE = 0.1
AUDIT_DIRECTORY = Path("runs", "audits")
