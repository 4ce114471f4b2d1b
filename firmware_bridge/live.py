"""A board as a source: read on a thread of its own, and reconnected for as long as it takes."""

import atexit
import math
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from queue import Empty, SimpleQueue

from firmware_bridge.boards.base import Board
from firmware_bridge.clock import Clock
from firmware_bridge.connection import Connection
from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor
from firmware_bridge.ports import UNPLUGGED, Wiring, stable_name
from firmware_bridge.source import IDLE_S, Health, Source

QUEUE_FRAMES = 1024
"""Frames kept for a busy consumer. Past that the oldest are dropped, and counted."""
_RETRY_S = 0.5
_RATE_WINDOW_S = 3.0

Tap = Callable[[bytes, list[Frame]], None]


class LiveSource(Source):
    """The first connection raises what goes wrong; later trouble shows in `health`.

    `tap` is called on the reading thread with the raw bytes and their frames, before those are
    queued. It may be set later, and must not wait.
    """

    is_live = True

    def __init__(
        self,
        board: Board,
        wiring: Wiring,
        needs: str | None = None,
        tap: Tap | None = None,
    ) -> None:
        if needs:
            board.require(needs)
        self.board, self._needs, self.tap = board, needs, tap
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._queue: SimpleQueue[tuple[float, Frame | None]] = SimpleQueue()
        self._arrived_s = time.monotonic()
        self._arrivals_s: deque[float] = deque(maxlen=QUEUE_FRAMES)
        self._health = Health()
        self._frames = self._damaged = self._dropped = 0
        self._crash: BaseException | None = None
        self._wiring = wiring
        connection = self._connect()
        self.sensor = connection.sensor
        # A board that is plugged in again may get other numbers.
        command_port = wiring.command_port and stable_name(wiring.command_port)
        self._wiring = replace(wiring, port=stable_name(wiring.port), command_port=command_port)
        self._thread = threading.Thread(target=self._run, args=[connection], daemon=True)
        self._thread.start()
        atexit.register(self.close)

    def __iter__(self) -> Iterator[Frame]:
        return filter(None, self.frames_or_idle())

    def frames_or_idle(self) -> Iterator[Frame | None]:
        while not self._closed.is_set():
            try:
                self._arrived_s, frame = self._queue.get(timeout=IDLE_S)
            except Empty:
                frame = None
            if not self._closed.is_set():
                yield frame
        if self._crash:
            raise self._crash

    @property
    def lag_s(self) -> float:
        return time.monotonic() - self._arrived_s

    @property
    def health(self) -> Health:
        with self._lock:
            now_s = time.monotonic()
            recent = [at_s for at_s in self._arrivals_s.copy() if at_s > now_s - _RATE_WINDOW_S]
            span_s = recent[-1] - recent[0] if recent and self._health.connected else 0
            rate = (len(recent) - recent.count(recent[0])) / span_s if span_s else 0.0
            return replace(
                self._health,
                frames=self._frames,
                frames_per_s=rate,
                damaged=self._damaged,
                dropped=self._dropped,
            )

    def close(self) -> None:
        """Stop the sensor if this source started it, and release the ports."""
        atexit.unregister(self.close)
        self._finish()
        self._thread.join()

    def _finish(self) -> None:
        self._closed.set()
        with self._lock:
            self._health = replace(self._health, connected=False)
        self._queue.put((self._arrived_s, None))  # wakes the consumer

    def _connect(self) -> Connection:
        try:
            return Connection(self.board, self._wiring, self._needs, self._closed)
        except UNPLUGGED as error:
            raise UserError(self._unplugged()) from error

    def _unplugged(self) -> str:
        return f"Lost {self._wiring.port}; check the cable, and that nothing else reads the port."

    def _run(self, first: Connection) -> None:
        try:
            connection: Connection | None = first
            clock = Clock(self.sensor.frame_period_s)
            while connection:
                self._pump(connection, clock)
                last_frame_s = connection.last_frame_s
                if connection := self._reconnect():
                    clock.pause(connection.first_frame_s - last_frame_s)
        except BaseException as error:
            self._crash = error
        finally:
            self._finish()

    def _pump(self, connection: Connection, clock: Clock) -> None:
        decoder, damaged, last_s = connection.decoder, self._damaged, 0.0

        def may_wait(after_s: float) -> bool:
            return last_s + after_s < self.due_s

        try:
            data, frames = connection.first
            while True:
                if data:
                    clock.stamp(frames)
                    if self.tap:
                        self.tap(data, frames)
                    self._damaged = damaged + decoder.damaged + decoder.foreign
                if frames:
                    last_s = frames[-1].time_s
                    self._deliver(frames)
                data, frames = connection.read(may_wait)
        except UserError as error:
            self._report(str(error))
        except UNPLUGGED:
            self._report(self._unplugged())
        finally:
            connection.close()

    def _deliver(self, frames: list[Frame]) -> None:
        now_s, queue = time.monotonic(), self._queue
        for frame in frames:
            self._frames += 1
            self._arrivals_s.append(now_s)
            if queue.qsize() >= QUEUE_FRAMES:
                with suppress(Empty):
                    queue.get_nowait()
                    self._dropped += 1
            # Frames that waited, as in a throttled process's buffer, are older.
            queue.put((now_s - frames[-1].time_s + frame.time_s, frame))

    def _reconnect(self) -> Connection | None:
        while not self._closed.wait(_RETRY_S):
            try:
                connection = self._connect()
            except UserError as error:
                self._report(str(error))
                continue
            if _alike(self.sensor, connection.sensor):
                if self.board.settings:  # perhaps only now known
                    self.sensor = connection.sensor
                with self._lock:
                    reconnects = self._health.reconnects + 1
                    self._health = replace(self._health, connected=True, reconnects=reconnects)
                return connection
            connection.close()
            self._report("The board came back with another chip or frame rate; start again.")
        return None

    def _report(self, problem: str) -> None:
        with self._lock:
            if not self._closed.is_set():
                self._health = replace(self._health, connected=False, problem=problem)


def _alike(before: Sensor, after: Sensor) -> bool:
    periods_s = (before.frame_period_s or 0, after.frame_period_s or 0)
    return before.chip == after.chip and math.isclose(*periods_s, rel_tol=0.25)
