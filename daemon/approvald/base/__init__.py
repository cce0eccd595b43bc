"""Helpers that know nothing of commands."""
