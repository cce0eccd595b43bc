"""The user's settings, applied to findings."""
