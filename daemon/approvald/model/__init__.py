"""The types that the shell reader and the rules share."""
