"""One unbroken spell of reading a board: starting it, checking what it sends, and reading on."""

import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from firmware_bridge.boards import recognise
from firmware_bridge.boards.base import MAX_FRAME_BYTES, Board
from firmware_bridge.clock import round_period
from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame
from firmware_bridge.patience import Patience
from firmware_bridge.ports import READ_TIMEOUT_S, UNPLUGGED, Wiring, listen, read_burst
from firmware_bridge.socket_port import SCHEME, open_socket

PATIENCE_S = 3.0
"""How long a board may go without a frame, or three frame periods if that is longer."""
_FIRST_FRAMES = 4
_TIMING_S = 1.5
_SCAN_S = 0.3
_MOST_GUESSED_BYTES = 2000


class Connection:
    """Raises `UserError` unless the board starts and sends frames that hold the signal it `needs`.

    `first` holds the bytes and frames that were read to find that out.
    """

    def __init__(
        self, board: Board, wiring: Wiring, needs: str | None, cancelled: threading.Event
    ) -> None:
        self._board, self._name, self._cancelled = board, wiring.port, cancelled
        with ExitStack() as stack:
            self._is_socket = wiring.port.startswith(SCHEME)
            self._port = stack.enter_context(
                open_socket(wiring.port, board.bauds[0])
                if self._is_socket
                else board.connect(wiring)
            )
            limit_s = max(PATIENCE_S, 3 * (board.frame_period_s or 0))
            self._patience = Patience(limit_s, READ_TIMEOUT_S)
            self.decoder = board.decoder()
            self.last_frame_s, self._usual_bytes = time.monotonic(), self.decoder.header_bytes
            self.first = self._read_first()
            frames = self.first[1]
            if needs:
                board.require(needs, frames)
            self._restartable = not board.needs_restart(frames[-1])
            self.close = stack.pop_all().close

    def read(self, may_wait: Callable[[float], bool]) -> tuple[bytes, list[Frame]]:
        """The next bytes, up to any unfinished frame, and their frames. Waits only a moment.

        Several frames cost little more than one. So one that comes so many seconds after the last
        that was given, and `may_wait`, is given with the next.
        """
        period_s = self.sensor.frame_period_s or 0.0
        burst = read_burst(self._port, self._size_of, period_s)
        bursts = [burst]
        try:
            while period_s and not self.decoder.pending and len(burst) == self._size_of(burst):
                by_clock_s = time.monotonic() - self.last_frame_s - period_s / 2
                if not may_wait(max(len(bursts) * period_s, by_clock_s)):
                    break
                bursts.append(burst := read_burst(self._port, self._size_of, period_s))
        except UNPLUGGED:
            pass  # what has come is kept, and the next read fails too
        data, frames = self._decoded(b"".join(bursts))
        if frames:
            self._usual_bytes = len(data) // len(frames)
        self._board.watch(frames)
        if self._restartable and any(map(self._board.needs_restart, frames)):
            raise UserError(f"The board on {self._name} has lost its set-up, as after a power cut.")
        if self._overdue():
            limit_s, advice = self._patience.limit_s, self._board.if_silent
            raise UserError(f"No frame from {self._name} for {limit_s:g} s; {advice}.")
        return data, frames

    def _decoded(self, burst: bytes) -> tuple[bytes, list[Frame]]:
        decoder = self.decoder
        data, frames = decoder.pending + burst, decoder.feed(burst)
        if frames:
            self.last_frame_s = time.monotonic()
            self._patience.renew()
        return data[: len(data) - len(decoder.pending)], frames

    def _size_of(self, burst: bytes) -> int:
        """That a burst needs to end the frame which has begun. Before its header, a guess."""
        decoder = self.decoder
        data = decoder.pending + burst
        if len(data) >= decoder.header_bytes and data.startswith(decoder.magic):
            return decoder.size(data, 0) - len(decoder.pending)
        return min(self._usual_bytes, _MOST_GUESSED_BYTES)

    def _overdue(self) -> bool:
        return self._patience.is_spent() or self._cancelled.is_set()

    def _read_first(self) -> tuple[bytes, list[Frame]]:
        """Sets `sensor`, timing the frames' arrival if nothing else gives their period."""
        sample = b""
        frames: list[Frame] = []
        arrivals: list[tuple[int, float]] = []
        while True:
            data, new = self._decoded(read_burst(self._port, self._size_of))
            sample += data
            frames += new
            if new:
                arrivals.append((new[-1].number, self.last_frame_s))
            stuck = self._overdue() or len(sample) > 8 * MAX_FRAME_BYTES
            if stuck or self.decoder.foreign > _FIRST_FRAMES:
                raise UserError(self._why_no_frames(sample + self.decoder.pending))
            if new and len(frames) >= _FIRST_FRAMES:
                self.sensor, self.first_frame_s = self._board.describe(frames), arrivals[0][1]
                if self.sensor.frame_period_s is not None:
                    return sample, frames
                if self.last_frame_s - self.first_frame_s >= _TIMING_S:
                    self.sensor = replace(self.sensor, frame_period_s=_period_s(arrivals))
                    return sample, frames

    def _why_no_frames(self, sample: bytes) -> str:
        board, name, baud = self._board, self._name, self._port.baudrate
        if reason := board.complaint(self.decoder, sample):
            return f"The data on {name} {reason}."
        if not sample.strip(b"\0") or self.decoder.packets > self.decoder.damaged:
            return f"No frames arrive on {name}; {board.if_silent}."
        if self.decoder.damaged > 1:
            return (
                f"Every frame on {name} is damaged; close other programs that read the port, "
                "and check the cable."
            )
        if other := recognise(sample):
            return f"{name} sends the frames of another board; use {other.name}:{name}@{baud}."
        if self._is_socket:
            return (
                f"{name} sends no {board.name} frames; check the board and its bridge's baud rate."
            )
        for rate in board.bauds:
            if rate != baud and not self._cancelled.is_set():
                self._port.baudrate = rate
                self._port.reset_input_buffer()
                if other := recognise(listen(self._port, _SCAN_S)):
                    return (
                        f"{name} sends at {rate} baud, not {baud}; use {other.name}:{name}@{rate}."
                    )
        return (
            f"{name} sends bytes, but no {board.name} frames at {baud} baud or its other rates; "
            f"check the kind of board and its firmware, or name the rate as in {name}@{baud}."
        )


def _period_s(arrivals: list[tuple[int, float]]) -> float | None:
    """The median slope between pairs of arrivals, which a few late reads do not move."""
    numbers, times_s = np.array(arrivals).T
    steps = numbers[:, None] - numbers
    slopes_s = (times_s[:, None] - times_s)[steps > 0] / steps[steps > 0]
    period_s = float(np.median(slopes_s)) if len(slopes_s) else 0
    if period_s <= 0:
        return None
    whole_rate = round(1 / period_s)  # arrivals are too rough to tell 99 ms from 100
    return 1 / whole_rate if abs(whole_rate * period_s - 1) < 0.03 else round_period(period_s)
