"""Detects a server that silently drops part of a conversation."""
