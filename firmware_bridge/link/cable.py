"""A null-modem cable between two pseudo-terminals, to try a push without hardware."""

import select
import threading
import time
from pathlib import Path

from firmware_bridge.link.lines import BAUD, BITS_PER_BYTE
from firmware_bridge.link.noise import Noise
from firmware_bridge.virtual.terminal import Terminal

TICK_S = 0.002
IDLE_S = 0.02


class _Wire:
    """One direction, which delivers bytes no faster than a UART would."""

    def __init__(self, source: Terminal, sink: Terminal, bytes_per_s: float, noise: Noise) -> None:
        self._source, self._sink, self._bytes_per_s, self._noise = source, sink, bytes_per_s, noise
        self.queue = b""
        self.carried_bytes = 0
        self._sent_until_s = 0.0

    def advance(self, connected: bool) -> None:
        now_s = time.monotonic()
        if not self.queue:
            self._sent_until_s = now_s
        count = min(len(self.queue), int((now_s - self._sent_until_s) * self._bytes_per_s))
        self._sent_until_s += count / self._bytes_per_s
        if count and connected:
            self._sink.write(self._noise.spoil(self.queue[:count]))
            self.carried_bytes += count
        self.queue = self.queue[count:] + self._source.read()


class Cable:
    """Joins the ports `host` and `device`, which it makes in `folder`. Use it in a `with`.

    Set `connected` to False to cut it.
    """

    def __init__(self, folder: str | Path, baud: int = BAUD, noise: Noise | None = None) -> None:
        self._ends = host, device = Terminal(Path(folder, "host")), Terminal(Path(folder, "device"))
        self.host, self.device = str(host.link), str(device.link)
        self.connected = True
        rate, noise = baud / BITS_PER_BYTE, noise or Noise()
        self._wires = _Wire(host, device, rate, noise), _Wire(device, host, rate, noise)
        self._stop = threading.Event()

    @property
    def carried_bytes(self) -> int:
        """In both directions."""
        return sum(wire.carried_bytes for wire in self._wires)

    def __enter__(self) -> "Cable":
        for end in self._ends:
            end.plug()
        self._stop.clear()
        self._thread = threading.Thread(target=self._carry, name="cable", daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop.set()
        self._thread.join()
        for end in self._ends:
            end.unplug()

    def _carry(self) -> None:
        while not self._stop.is_set():
            busy = any(wire.queue for wire in self._wires)
            select.select(self._ends, [], [], TICK_S if busy else IDLE_S)
            for wire in self._wires:
                wire.advance(self.connected)
