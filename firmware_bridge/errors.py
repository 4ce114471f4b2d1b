"""The error that both packages raise for anything that the user can put right, and cautions."""

import logging
from functools import lru_cache


class UserError(Exception):
    """A mistake in input or set-up. The message is one line: the cause, then the cure."""


@lru_cache(maxsize=256)
def caution(message: str) -> None:
    """Say once what is being assumed. It reaches standard error unless logging is set up."""
    logging.getLogger("firmware_bridge").warning(message)
