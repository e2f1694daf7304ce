"""Packages and validates submissions."""
