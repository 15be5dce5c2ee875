"""Rewrites a user's assembly so that no two shares meet, and checks the result."""
