"""Making each known agent's plain name start it under `run`."""
