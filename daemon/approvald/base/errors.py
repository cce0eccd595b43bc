"""The error that people are meant to read."""


class UserError(Exception):
    """Something that the user can put right. The message names the cause and is shown without a traceback."""
