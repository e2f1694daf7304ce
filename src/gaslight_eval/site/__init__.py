"""Renders the leaderboard and the manual."""
