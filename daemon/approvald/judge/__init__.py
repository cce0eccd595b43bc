"""Taking a command to its verdict in the running daemon: the model, the person and the log."""
