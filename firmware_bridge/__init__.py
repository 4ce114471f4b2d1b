"""Radar frames from boards, recordings and the simulator, and the push link."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from firmware_bridge.errors import UserError

if TYPE_CHECKING:
    from firmware_bridge.frames import Frame, Sensor
    from firmware_bridge.opening import open_source
    from firmware_bridge.recorder import record
    from firmware_bridge.source import Health, Source
    from firmware_bridge.summary import summarise

__all__ = ["Frame", "Health", "Sensor", "Source", "UserError", "open_source", "record", "summarise"]

_MODULES = {
    "Frame": "frames",
    "Health": "source",
    "Sensor": "frames",
    "Source": "source",
    "open_source": "opening",
    "record": "recorder",
    "summarise": "summary",
}


def __getattr__(name: str) -> Any:
    """Numpy and pyserial load on first use, so that `--help` does not wait for them."""
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
