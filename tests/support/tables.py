"""Tables of commands, written one a line."""


def lines(text):
    """`⏎` stands for a line break within a command."""
    return [line.strip().replace("⏎", "\n") for line in text.strip().splitlines() if line.strip()]


def cases(**tables):
    """Each command, with the verdict that its table is named for."""
    return [(text, verdict) for verdict, table in tables.items() for text in lines(table)]
