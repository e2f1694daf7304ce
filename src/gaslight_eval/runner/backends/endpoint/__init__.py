"""The backend for OpenAI-compatible HTTP endpoints."""
