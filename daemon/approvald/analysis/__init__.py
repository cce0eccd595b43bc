"""From a command's text to an analysis of what it would do."""
