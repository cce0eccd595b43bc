"""Reaching the person: desktop notifications, a phone through ntfy, and a program of their own."""
