"""The kinds of board. Each is a module here that names its `Board` subclass `BOARD`."""

import importlib
import pkgutil
from functools import cache

from firmware_bridge.boards.base import Board


@cache
def known_boards() -> dict[str, type[Board]]:
    """By the name that a source such as `ti:/dev/ttyACM1` uses."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    modules = (importlib.import_module(f"{__name__}.{name}") for name in names)
    return {module.BOARD.name: module.BOARD for module in modules if hasattr(module, "BOARD")}


def recognise(sample: bytes) -> type[Board] | None:
    """The board whose magic word is commonest in some bytes, if there is any."""
    board = max(known_boards().values(), key=lambda board: sample.count(board.magic))
    return board if board.magic in sample else None
