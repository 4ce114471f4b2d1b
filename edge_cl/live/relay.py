"""Lends the frames of a port that one process holds to others of the same user.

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
from dataclasses import asdict
from multiprocessing.connection import Client, Connection
from pathlib import Path
from queue import SimpleQueue

import numpy as np

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor
from firmware_bridge.opening import find_board
from firmware_bridge.source import Health, Source

BACKLOG_FRAMES = 600
_FIELDS = ("number", "time_s", "points", "range_doppler", "gates")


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
    """The lending end. Only the holder of the port may open it."""

    def __init__(self, address: Path, source: Source) -> None:
        self._address, self._source = address, source
        self._queues: list[SimpleQueue[Frame | None]] = []
        address.unlink(missing_ok=True)  # left by a holder that was killed
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(address))
        address.chmod(0o600)
        self._server.listen()
        threading.Thread(target=self._accept, name="relay", daemon=True).start()

    def send(self, frame: Frame) -> None:
        """Never waits. A borrower that falls too far behind is cut off."""
        for queue in tuple(self._queues):
            if queue.qsize() < BACKLOG_FRAMES:
                queue.put(frame)
            else:
                self._cut_off(queue)

    def close(self) -> None:
        self._address.unlink(missing_ok=True)
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)  # wakes accept
        self._server.close()
        for queue in tuple(self._queues):
            self._cut_off(queue)

    def _cut_off(self, queue: "SimpleQueue[Frame | None]") -> None:
        with suppress(ValueError):
            self._queues.remove(queue)
        queue.put(None)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                borrower = Connection(self._server.accept()[0].detach(), readable=False)
                threading.Thread(target=self._serve, args=(borrower,), daemon=True).start()

    def _serve(self, borrower: Connection) -> None:
        queue: SimpleQueue[Frame | None] = SimpleQueue()
        self._queues.append(queue)
        with borrower, suppress(OSError):
            borrower.send_bytes(json.dumps(asdict(self._source.sensor)).encode())
            while frame := queue.get():
                fields = {name: getattr(frame, name) for name in _FIELDS}
                packed = io.BytesIO()
                np.savez(packed, **{n: value for n, value in fields.items() if value is not None})
                borrower.send_bytes(packed.getvalue())
        self._cut_off(queue)


class Borrowed(Source):
    """The frames of a port that another process holds. They end when it stops."""

    is_live = True

    def __init__(self, address: Path) -> None:
        self._lender = Client(str(address), "AF_UNIX")
        self.sensor = Sensor(**json.loads(self._lender.recv_bytes()))
        self._frames = 0

    def __iter__(self) -> Iterator[Frame]:
        with suppress(EOFError, OSError):
            while True:
                if self._lender.poll(0.2):  # raises once closed
                    with np.load(io.BytesIO(self._lender.recv_bytes())) as fields:
                        frame = Frame(**{name: fields[name][()] for name in fields})
                    frame.number, frame.time_s = int(frame.number), float(frame.time_s)
                    self._frames += 1
                    yield frame
        self.close()

    @property
    def health(self) -> Health:
        return Health(frames=self._frames, connected=not self._lender.closed)

    def close(self) -> None:
        self._lender.close()


def borrow(spec: str) -> Borrowed | None:
    """The frames of the board that `spec` names, if a controller holds it."""
    if address := address_of(spec):
        with suppress(FileNotFoundError, ConnectionError, EOFError):
            return Borrowed(address)
    return None
