"""Continual-learning methods, one a file, and the register of their names."""

from importlib import import_module
from typing import TypeVar

from edge_cl.strategies.base import Lesson, Strategy
from firmware_bridge.errors import UserError

__all__ = ["DEFAULT", "Lesson", "Strategy", "named", "names", "register"]

DEFAULT = "ar1-replay"
BUILT_IN = (
    "ar1-replay",
    "lda",
    "finetune",
    "feature-extraction",
    "joint",
    "replay",
    "lwf",
    "ewc",
    "si",
    "cwr",
    "ar1",
    "pathnet",
    "progressive",
    "generative-replay",
)
"""`two-words` is the class `TwoWords` in `two_words.py`, imported when it is first asked for."""

_registered: dict[str, type[Strategy]] = {}
StrategyClass = TypeVar("StrategyClass", bound=type[Strategy])


def register(cls: StrategyClass) -> StrategyClass:
    """Make a strategy of your own known by its `name`. Use it as a class decorator."""
    if "name" not in vars(cls) or cls.name in BUILT_IN:
        raise UserError(f"{cls.__name__} needs a name of its own; set its `name` attribute.")
    _registered[cls.name] = cls
    return cls


def names() -> list[str]:
    return [*BUILT_IN, *_registered]


def named(name: str) -> type[Strategy]:
    if name in BUILT_IN:
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
        cls: type[Strategy] = getattr(module, name.title().replace("-", ""))
        return cls
    if name not in _registered:
        raise UserError(
            f"There is no strategy {name!r}; choose one of {', '.join(names())}, "
            "or register your own from Python first."
        )
    return _registered[name]
