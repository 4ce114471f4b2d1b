"""Lends the bytes and frames of a port that one process holds to others of the same user.

The socket lies in a folder that only that user can enter. Frames go out and nothing is read, so a
second process cannot steer the first; its lesson arrives through the model file.
"""

import hashlib
import io
import json
import os
import socket
import stat
import tempfile
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, fields, replace
from multiprocessing.connection import Client, Connection
from pathlib import Path
from queue import Empty, SimpleQueue

import numpy as np

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor
from firmware_bridge.live import LiveSource, Tap
from firmware_bridge.opening import find_board
from firmware_bridge.patience import Patience
from firmware_bridge.source import IDLE_S, Health, Source

BACKLOG_READS = 3000
PATIENCE_S = 3.0
STALLED = "The `run` that holds the port does not answer; resume or restart it."
STOPPED = "The `run` that held the port stopped."
_FIELDS = [field.name for field in fields(Frame) if field.name != "extras"]

_Reads = SimpleQueue[tuple[bytes, list[Frame]] | None]


def address_of(spec: str) -> Path | None:
    """Where a board's frames are lent, under any name of its port. Other sources are not lent."""
    found = find_board(spec, None, None)
    if found is None or not hasattr(socket, "AF_UNIX"):
        return None
    folder = Path(tempfile.gettempdir(), f"edge-cl-{os.getuid()}")
    folder.mkdir(mode=0o700, exist_ok=True)
    status = folder.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise UserError(f"{folder} is not a folder private to this user; remove it.")
    port = os.path.realpath(found[1].port)
    return folder / f"{hashlib.sha256(os.fsencode(port)).hexdigest()[:16]}.sock"


class Relay:
    """The lending end. It is fed by the board's own thread, whatever the holder is busy with."""

    def __init__(self, address: Path, source: LiveSource) -> None:
        self._address, self._source = address, source
        self._queues: list[_Reads] = []
        address.unlink(missing_ok=True)  # left by a holder that was killed
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(address))
        address.chmod(0o600)
        self._server.listen()
        source.tap = self._send
        threading.Thread(target=self._accept, name="relay", daemon=True).start()

    def close(self) -> None:
        self._source.tap = None
        self._address.unlink(missing_ok=True)
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)  # wakes accept
        self._server.close()
        for queue in tuple(self._queues):
            self._cut_off(queue)

    def _send(self, data: bytes, frames: list[Frame]) -> None:
        """Never waits. A borrower that falls too far behind is cut off."""
        for queue in tuple(self._queues):
            if queue.qsize() < BACKLOG_READS:
                queue.put((data, frames))
            else:
                self._cut_off(queue)

    def _cut_off(self, queue: _Reads) -> None:
        with suppress(ValueError):
            self._queues.remove(queue)
        queue.put(None)

    def _accept(self) -> None:
        while True:
            try:
                borrower = Connection(self._server.accept()[0].detach(), readable=False)
            except OSError:
                if self._source.tap is None:  # closed
                    return
                raise
            threading.Thread(target=self._serve, args=(borrower,), daemon=True).start()

    def _serve(self, borrower: Connection) -> None:
        queue, source = _Reads(), self._source
        self._queues.append(queue)
        with borrower, suppress(OSError):
            greeting = {"sensor": asdict(source.sensor), "settings": source.board.settings}
            borrower.send_bytes(json.dumps(greeting).encode())
            while source.tap and (read := _next_read(queue)):
                data, frames = read
                head = {"health": asdict(source.health), "frames": len(frames)}
                for message in (json.dumps(head).encode(), data, *map(_packed, frames)):
                    borrower.send_bytes(message)
        self._cut_off(queue)


def _next_read(queue: _Reads) -> tuple[bytes, list[Frame]] | None:
    """An empty one while the board is silent, which shows that the lender is not."""
    try:
        return queue.get(timeout=IDLE_S)
    except Empty:
        return b"", []


def _packed(frame: Frame) -> bytes:
    values = {name: value for name in _FIELDS if (value := getattr(frame, name)) is not None}
    np.savez(packed := io.BytesIO(), **values)
    return packed.getvalue()


def _unpacked(packed: bytes) -> Frame:
    with np.load(io.BytesIO(packed)) as arrays:
        return Frame(**{name: a if a.ndim else a.item() for name, a in arrays.items()})


class Borrowed(Source):
    """A port that another process holds, until that one stops. Stream time starts again at 0."""

    is_live = True

    def __init__(self, address: Path, tap: Tap | None = None) -> None:
        self._lender, self._tap = Client(str(address), "AF_UNIX"), tap
        if not self._lender.poll(PATIENCE_S):
            self._lender.close()
            raise UserError(STALLED)
        greeting = json.loads(self._lender.recv_bytes())
        if "sensor" not in greeting:
            raise UserError("The `run` that holds the port is of an older edge-cl; restart it.")
        self.sensor = Sensor(**greeting["sensor"])
        self.settings: str | None = greeting["settings"]
        self._health, self._closed = Health(), False
        self._start_s: float | None = None

    def __iter__(self) -> Iterator[Frame]:
        return filter(None, self.frames_or_idle())

    def frames_or_idle(self) -> Iterator[Frame | None]:
        patience = Patience(PATIENCE_S, IDLE_S)
        with self._lender:
            while not self._closed:
                frames: list[Frame] = []
                try:
                    if self._lender.poll(IDLE_S):
                        frames = self._receive()
                        patience.renew()
                except (EOFError, OSError):
                    if not self._closed:
                        self._closed, self._health = True, replace(self._health, problem=STOPPED)
                    return
                if patience.is_spent():
                    self._health = replace(self._health, connected=False, problem=STALLED)
                yield from frames
                if not frames:
                    yield None

    def _receive(self) -> list[Frame]:
        head, data = json.loads(self._lender.recv_bytes()), self._lender.recv_bytes()
        frames = [_unpacked(self._lender.recv_bytes()) for _ in range(head["frames"])]
        for frame in frames:
            self._start_s = frame.time_s if self._start_s is None else self._start_s
            frame.time_s -= self._start_s
        lent = Health(**head["health"])
        self._health = Health(
            frames=self._health.frames + len(frames),
            frames_per_s=lent.frames_per_s,
            connected=lent.connected,
            problem=self._health.problem if lent.connected else lent.problem,
        )
        if self._tap:
            self._tap(data, frames)
        return frames

    @property
    def health(self) -> Health:
        return replace(self._health, connected=False) if self._closed else self._health

    def close(self) -> None:
        self._closed = True
        self._lender.close()


def lend(spec: str, source: Source) -> Relay | None:
    """Start lending the source that was opened as `spec`, if it is a board."""
    if isinstance(source, LiveSource) and (address := address_of(spec)):
        return Relay(address, source)
    return None


def borrow(spec: str, cfg: str | Path | None = None, tap: Tap | None = None) -> Borrowed | None:
    """The board that `spec` names, if a `run` holds it. A `cfg` must be the one in use."""
    found, address = find_board(spec, cfg, None), address_of(spec)
    if found and address:
        with suppress(FileNotFoundError, ConnectionError, EOFError):
            borrowed = Borrowed(address, tap)
            if cfg is None or found[0].settings == borrowed.settings:
                return borrowed
            borrowed.close()
            raise UserError(
                "The `run` that holds the port did not start it with this .cfg; "
                "leave out --cfg, or stop that run."
            )
    return None
