"""Asking the person in a terminal: what `watch` and `run` share, and the relay that lets `run` use the agent's."""
