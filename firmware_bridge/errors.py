"""The error that both packages raise for anything that the user can put right."""


class UserError(Exception):
    """A mistake in input or set-up. The message is one line: the cause, then the cure."""
