"""The socket, and the loop that serves it."""
