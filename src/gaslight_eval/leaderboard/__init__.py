"""Packs, checks, audits and ranks submissions."""
