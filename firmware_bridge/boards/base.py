"""What a kind of board provides: a decoder, which does no I/O, and a way to start the board."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

from serial import Serial

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor
from firmware_bridge.ports import Wiring, open_port

MAX_FRAME_BYTES = 1 << 20
"""Eleven seconds of a 921,600-baud link. A frame that claims more counts as damaged."""


class Decoder(ABC):
    """Cuts a byte stream into frames, with the same result however the bytes are chunked.

    A packet starts with a magic word and states its size. It is damaged if another magic word
    starts inside it, as happens when bytes are lost, or if `parse` rejects it.
    """

    magic: ClassVar[bytes]
    header_bytes: ClassVar[int]
    """How much of a packet `size` needs."""

    def __init__(self) -> None:
        self._magic_pattern = re.compile(re.escape(self.magic))
        self.packets = 0
        """Magic words dealt with so far, whatever became of them."""
        self.damaged = 0
        self.foreign = 0
        """Intact packets from firmware that cannot be read. `foreign_firmware` names it."""
        self.foreign_firmware = ""
        self.shortfall = 0
        """Bytes of padding that a logger is known to have left off the end of packets."""
        self.pending = b""
        """The start of an unfinished packet; never more than `MAX_FRAME_BYTES` and a magic word."""

    @abstractmethod
    def size(self, buffer: bytes, start: int) -> int:
        """The size in bytes that the packet at `start` claims."""

    @abstractmethod
    def parse(self, buffer: bytes, start: int, end: int) -> Frame | None:
        """The packet's frame, or None if it is not sound. The source sets the frame's time."""

    def feed(self, data: bytes, *, last: bool = False) -> list[Frame]:
        """The frames that `data` completes. `last` says that the stream ends here."""
        buffer, frames, header_bytes = self.pending + data, [], self.header_bytes
        length = len(buffer)
        kept = max(0, length - len(self.magic) + 1)  # may be the start of a magic word
        refused = self.damaged + self.foreign
        for start, limit in pairwise([*self.find_all(buffer), length]):
            size = self.size(buffer, start) if limit - start >= header_bytes else header_bytes
            end, plausible = start + size, header_bytes <= size <= MAX_FRAME_BYTES
            if limit == length and plausible and not last and self._undecided(buffer, end):
                kept = start
                break
            if end == limit + self.shortfall:
                end = limit
            if plausible and end <= limit and (frame := self.parse(buffer, start, end)):
                frames.append(frame)
                kept = end if end > kept else kept
            else:
                refused += 1
            self.packets += 1
        self.damaged = refused - self.foreign
        self.pending = buffer[kept:]
        return frames

    def find_all(self, buffer: bytes) -> list[int]:
        """Where each magic word starts."""
        return [match.start() for match in self._magic_pattern.finditer(buffer)]

    def _undecided(self, buffer: bytes, end: int) -> bool:
        """Whether a packet that ends at `end` is unfinished, or may end in the next magic word."""
        if end > len(buffer):
            return True
        if buffer[-1] not in self.magic:
            return False
        starts = range(len(buffer) - len(self.magic) + 1, end)
        return any(self.magic.startswith(buffer[start:]) for start in starts)


class Board(ABC):
    """One board with its settings. Only `decoder` has to be written."""

    name: ClassVar[str]
    magic: ClassVar[bytes]
    bauds: ClassVar[tuple[int, ...]]
    """The rates that it can be set to, the usual one first."""
    signals: ClassVar[tuple[str, ...]]
    """What it can send, of `points`, `range-doppler` and `gates`."""
    if_silent: ClassVar[str] = "check its power and that its TX pin goes to the port's RX"

    def __init__(self) -> None:
        self.settings: str | None = None
        """The configuration as text, which a recording keeps."""
        self.frame_period_s: float | None = None
        """If the configuration sets it."""

    @abstractmethod
    def decoder(self) -> Decoder:
        """A decoder for a new stream."""

    def load(self, cfg: str | Path) -> None:
        """Take the configuration that the user named."""
        raise UserError(f"An {self.name} board has no .cfg file; leave out --cfg.")

    def restore(self, settings: str) -> None:
        """Take back `settings` as a recording kept them."""
        self.settings = settings

    def describe(self, frames: Sequence[Frame], recording: Path | None = None) -> Sensor:
        """The sensor, as far as the settings and the first frames show it."""
        return Sensor(board=self.name)

    def require(self, signal: str, frames: Sequence[Frame] = ()) -> None:
        """Raise `UserError` if the board, its settings or its first frames lack a signal."""
        if signal not in self.signals:
            raise UserError(
                f"The model reads {signal}, but an {self.name} board sends "
                f"{' or '.join(self.signals)}; use a model made for this board."
            )

    def complaint(self, decoder: Decoder, sample: bytes) -> str | None:
        """Why the stream that began with `sample` cannot be read, or None if it can or might."""
        frames = decoder.packets - decoder.damaged - decoder.foreign
        if decoder.foreign > (max(2, frames / 10) if frames else 0):
            return (
                f"comes from firmware that cannot be read, {decoder.foreign_firmware}; "
                "flash the board's standard demo"
            )
        return self.explain(sample) if decoder.packets and not frames else None

    def explain(self, sample: bytes) -> str | None:
        """Why bytes that hold the magic word gave no frame, as a cause and a cure, if known."""
        return None

    def watch(self, frames: Sequence[Frame]) -> None:  # noqa: B027  (few boards need it)
        """Look at a running board's frames for signs of trouble to come."""

    def needs_restart(self, frame: Frame) -> bool:
        """Whether a frame shows that the board has lost what `connect` set up."""
        return False

    @contextmanager
    def connect(self, wiring: Wiring) -> Iterator[Serial]:
        """Start the board and yield the port that its frames arrive on; stop it afterwards."""
        with open_port(wiring.port, wiring.baud or self.bauds[0]) as port:
            yield port
