"""The file guard: seeing each call that would change a file, and saving the file first."""
