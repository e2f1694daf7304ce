"""Reads replies and turns them into scores with intervals."""
