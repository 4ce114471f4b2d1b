"""The one interface to boards, recordings and the simulator."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from firmware_bridge.frames import Frame, Sensor

_Source = TypeVar("_Source", bound="Source")


@dataclass(frozen=True, kw_only=True)
class Health:
    """How a source is doing at one moment."""

    frames: int = 0
    frames_per_s: float = 0.0
    """Over the last few seconds of a live source; 0 for a recording."""
    damaged: int = 0
    """Frames that began but were cut short or unsound."""
    dropped: int = 0
    """Sound frames thrown away because nobody took them."""
    connected: bool = True
    reconnects: int = 0
    problem: str | None = None
    """The last thing that went wrong, as a cause and a cure. It stays after a recovery."""


class Source(ABC):
    """Iterate it for frames. `close` may be called from any thread, and ends the iteration."""

    is_live = False
    """Whether frames come in real time and without end."""
    sensor = Sensor()

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    @property
    @abstractmethod
    def health(self) -> Health: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: _Source) -> _Source:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
