"""Files as sources, read as fast as they can be and in flat memory."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from firmware_bridge.boards import known_boards, recognise
from firmware_bridge.boards.base import MAX_FRAME_BYTES, Board
from firmware_bridge.boards.ti.config import Config
from firmware_bridge.clock import Clock
from firmware_bridge.errors import UserError, caution
from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, Frame
from firmware_bridge.point_table import TABLE_SUFFIXES, PointTable
from firmware_bridge.sidecar import read_sidecar
from firmware_bridge.source import Health, Source

NOT_RAW_SUFFIXES = (*TABLE_SUFFIXES, ".npy")
CHUNK_BYTES = 80 << 10  # larger buffers come fresh from the system each time, which costs more
_HEAD_BYTES = 4 * MAX_FRAME_BYTES
_HEAD_FRAMES = 100
_MAX_MAP_BYTES = 16 << 20


class Recording(Source):
    """Each iteration starts from the beginning of the file."""

    _signal = "points"

    def __init__(self, path: Path) -> None:
        self.path = path
        self.share_read = 0.0
        """From 0 to 1, for progress bars, where the format tells."""
        self._frames = 0
        self._closed = False

    @abstractmethod
    def _read(self) -> Iterator[Frame]: ...

    @property
    def _damaged(self) -> int:
        return 0

    def __iter__(self) -> Iterator[Frame]:
        self._frames = 0
        for frame in self._read():
            if self._closed:
                return
            self._frames += 1
            yield frame

    @property
    def health(self) -> Health:
        return Health(frames=self._frames, damaged=self._damaged, connected=not self._closed)

    def close(self) -> None:
        self._closed = True

    def require(self, signal: str) -> None:
        """Raise `UserError` if the file does not hold a signal."""
        if signal != self._signal:
            raise UserError(
                f"{self.path} holds {self._signal} data, but the model reads {signal}; "
                "use a model made for this sensor."
            )


class RawRecording(Recording):
    """The bytes of a board's port. `problem` says why no frames can be read, if that is so."""

    def __init__(self, path: Path, cfg: str | Path | None = None) -> None:
        super().__init__(path)
        self.board = _board_of(path)
        sidecar = read_sidecar(path)
        if cfg is not None:
            self.board.load(cfg)
        elif sidecar and sidecar.settings:
            self.board.restore(sidecar.settings)
        self.problem: str | None = None
        if head := self._head():
            self.sensor = self.board.describe(head, path)
        self.decoder = self.board.decoder()
        if sidecar:
            unknown = (name for name, value in asdict(self.sensor).items() if value is None)
            self.sensor = replace(self.sensor, **{n: getattr(sidecar.sensor, n) for n in unknown})
        if len(head) > 1 and self.sensor.frame_period_s is None:
            caution(
                f"Nothing gives the frame rate of this {self.board.name} recording: assuming "
                f"{1 / DEFAULT_FRAME_PERIOD_S:g} a second. `edge-cl record` keeps the true one."
            )

    def require(self, signal: str) -> None:
        try:
            self.board.require(signal, self._head())
        except UserError as error:
            raise UserError(f"{self.path}: {error}") from None

    def _head(self) -> list[Frame]:
        decoder = self.board.decoder()
        frames: list[Frame] = []
        with self.path.open("rb") as file:
            chunk = sample = file.read(CHUNK_BYTES)
            while chunk and len(frames) < _HEAD_FRAMES and file.tell() <= _HEAD_BYTES:
                frames += decoder.feed(chunk)
                chunk = file.read(CHUNK_BYTES)
        frames += decoder.feed(b"", last=True)
        reason = self.board.complaint(decoder, sample)
        if reason or not frames:
            reason = reason or "holds no whole frame; check the baud rate and record it again"
            self.problem = f"{self.path} {reason}."
        return frames[:_HEAD_FRAMES]

    @property
    def _damaged(self) -> int:
        return self.decoder.damaged + (0 if self.problem else self.decoder.foreign)

    def _read(self) -> Iterator[Frame]:
        self.decoder, clock = self.board.decoder(), Clock(self.sensor.frame_period_s)
        size = self.path.stat().st_size
        with self.path.open("rb") as file:
            chunk = None
            while chunk != b"":
                chunk = file.read(CHUNK_BYTES)
                frames = self.decoder.feed(chunk, last=not chunk)
                clock.stamp(frames)
                self.share_read = min(1.0, file.tell() / size)
                yield from frames


class TableRecording(Recording):
    """Points in a CSV file."""

    def __init__(self, path: Path, frame_period_s: float | None) -> None:
        super().__init__(path)
        self._table = PointTable(path, frame_period_s)
        self.sensor = self._table.sensor

    @property
    def _damaged(self) -> int:
        return self._table.damaged

    def _read(self) -> Iterator[Frame]:
        return iter(self._table)


class ArrayRecording(Recording):
    """Range-Doppler maps in a .npy file: (frames, receivers, range, Doppler), or no receivers."""

    _signal = "range-doppler"

    def __init__(self, path: Path, frame_period_s: float | None) -> None:
        super().__init__(path)
        try:
            maps = np.lib.format.open_memmap(path, mode="r")
        except (ValueError, OverflowError) as error:
            raise UserError(
                f"{path} is not a whole .npy array of numbers; save it again."
            ) from error
        if maps.ndim not in (3, 4) or maps.dtype.kind not in "uif" or not maps.size:
            raise UserError(
                f"{path} holds {maps.dtype} of shape {maps.shape}; "
                "save real numbers as (frames, receivers, range, Doppler)."
            )
        if maps[0].nbytes > _MAX_MAP_BYTES:
            raise UserError(f"{path} has frames of over 16 MiB; crop them, or put frames first.")
        self._count, self._block = len(maps), _MAX_MAP_BYTES // maps[0].nbytes
        self.sensor = replace(self.sensor, frame_period_s=frame_period_s)

    def _read(self) -> Iterator[Frame]:
        period_s = self.sensor.frame_period_s or DEFAULT_FRAME_PERIOD_S
        for first in range(0, self._count, self._block):
            # Mapped afresh for each block, or the pages that have been read would stay resident.
            block = np.lib.format.open_memmap(self.path, mode="r")[first : first + self._block]
            if not np.isfinite(block).all():
                raise UserError(f"{self.path} holds NaN or infinity; replace them.")
            for number, maps in enumerate(block, first):
                self.share_read = (number + 1) / self._count
                yield Frame(number, number * period_s, range_doppler=np.array(maps, ndmin=3))


def open_recording(path: Path, cfg: str | Path | None = None) -> Recording:
    """Tables and arrays are known by their suffix, and a board's bytes by their content."""
    if not path.is_file():
        what = "is not a file" if path.exists() else "does not exist"
        if path.is_char_device() or path.parts[:2] == ("/", "dev"):
            raise UserError(f"{path} looks like a port; put the board first, as in ti:{path}.")
        raise UserError(f"{path} {what}; give a recording, `sim` or BOARD:PORT.")
    suffix = path.suffix.lower()
    if suffix not in NOT_RAW_SUFFIXES:
        return RawRecording(path, cfg)
    period_s = None
    if cfg is not None:
        period_s = Config.read(cfg).frame_period_s
    return ArrayRecording(path, period_s) if suffix == ".npy" else TableRecording(path, period_s)


def _board_of(path: Path) -> Board:
    with path.open("rb") as file:
        board = recognise(file.read(CHUNK_BYTES)) or recognise(file.read(_HEAD_BYTES))
    if board is None:
        raise UserError(
            f"{path} holds no frame of a known board ({', '.join(known_boards())}); give a raw "
            "recording of the data port, a .csv of points or a .npy of range-Doppler maps."
        )
    return board()
