"""The one interface to boards, recordings and the simulator."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor

IDLE_S = 0.5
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
    due_s = 0.0
    """For the consumer to set: frames from before this stream time may come with a later one."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def require(self, signal: str) -> None:  # noqa: B027
        """Get ready to give a signal. A source that knows that it cannot raises `UserError`."""

    def frames_or_idle(self) -> Iterator[Frame | None]:
        """The frames, and from a source that can be lost, None after each `IDLE_S` without one."""
        return iter(self)

    @property
    def lag_s(self) -> float:
        """How long ago the frame last given out arrived; 0 for a recording."""
        return 0.0

    @property
    @abstractmethod
    def health(self) -> Health: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self: _Source) -> _Source:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class FrameSource(Source):
    """Any iterable of frames. If they come in real time, say that it `is_live`."""

    def __init__(
        self, frames: Iterable[Frame], sensor: Sensor | None = None, is_live: bool = False
    ) -> None:
        if isinstance(frames, str | bytes) or not isinstance(frames, Iterable):
            raise UserError(f"{frames!r} holds no frames; open it with `open_source`.")
        self.sensor, self.is_live = sensor or Sensor(), is_live
        self._frames, self._count, self._closed = iter(frames), 0, False

    def __iter__(self) -> Iterator[Frame]:
        for frame in self._frames:
            if self._closed:
                return
            if not isinstance(frame, Frame):
                raise UserError(f"A stream is made of `Frame`s, not of {type(frame).__name__}.")
            self._count += 1
            yield frame

    @property
    def health(self) -> Health:
        return Health(frames=self._count, connected=not self._closed)

    def close(self) -> None:
        self._closed = True
