"""What is particular to each known agent, and keeping its commands below the `run` that started it."""
