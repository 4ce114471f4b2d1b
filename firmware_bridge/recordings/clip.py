"""A few seconds of frames around one event, with the take that was judged. `run --log` writes them.

The file is gzip-compressed MessagePack, as docs/black-box.md describes.
"""

import gzip
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor
from firmware_bridge.recordings.base import Recording

SUFFIX = ".clip"
MAX_UNPACKED_BYTES = 256 << 20
_ARRAYS = "points", "range_doppler", "gates"


class _Array(msgspec.Struct, array_like=True):
    dtype: Annotated[str, msgspec.Meta(pattern="^[<|][uif][1248]$")]
    shape: tuple[Annotated[int, msgspec.Meta(ge=0)], ...]
    data: bytes

    @classmethod
    def of(cls, array: NDArray[Any]) -> "_Array":
        data: Any = array.ravel().view(np.uint8).data  # no copy, as a clip can be megabytes
        return cls(array.dtype.str, array.shape, data)

    def values(self) -> NDArray[Any]:
        return np.frombuffer(self.data, self.dtype).reshape(self.shape).copy()


class _File(msgspec.Struct):
    format: Literal[1]
    event: dict[str, Any]
    sensor: Sensor
    signal: Literal["points", "range-doppler", "gates"]
    take: _Array
    frames: list[tuple[int, float, dict[Literal["points", "range_doppler", "gates"], _Array]]]


@dataclass(frozen=True, eq=False)
class Clip:
    frames: Sequence[Frame]
    sensor: Sensor
    event: dict[str, Any]
    """As `run --json` prints it, with `reported`."""
    signal: str
    take: NDArray[Any]

    def encode(self) -> bytes:
        """The file's content. Its stream times count from the first frame."""
        start_s = self.frames[0].time_s if self.frames else 0.0
        frames: Any = [
            (int(frame.number), float(frame.time_s - start_s), _arrays(frame))
            for frame in self.frames
        ]
        moved = {name: round(t - start_s, 3) for name, t in self.event.items() if name[-2:] == "_s"}
        signal: Any = self.signal
        file = _File(1, self.event | moved, self.sensor, signal, _Array.of(self.take), frames)
        return gzip.compress(msgspec.msgpack.encode(file, enc_hook=float), compresslevel=3)

    @classmethod
    def read(cls, path: Path) -> "Clip":
        try:
            with gzip.open(path) as packed:
                file = msgspec.msgpack.decode(packed.read(MAX_UNPACKED_BYTES), type=_File)
            frames = [
                Frame(number, time_s, **{name: array.values() for name, array in arrays.items()})  # type: ignore[arg-type]
                for number, time_s, arrays in file.frames
            ]
            return cls(frames, file.sensor, file.event, file.signal, file.take.values())
        except (gzip.BadGzipFile, EOFError, zlib.error, ValueError, TypeError) as error:
            raise UserError(
                f"{path} is not a whole entry of `run --log`, as after a power cut; use another."
            ) from error


class ClipRecording(Recording):
    """As a stream it is all the frames, and as one take it is what was judged."""

    is_one_take = True

    def __init__(self, path: Path) -> None:
        self._clip = clip = Clip.read(path)
        event = {name: str(clip.event.get(name)) for name in ("label", "confidence", "time")}
        verdict = "reported" if clip.event.get("reported") else "rejected"
        said = "{label} at {time}, with confidence {confidence}".format(**event)
        super().__init__(path, f"an entry of `run --log`, which {verdict} {said}")
        self.sensor, self.signals = clip.sensor, (clip.signal,)

    def _read(self) -> Iterator[Frame]:
        return iter(self._clip.frames)

    def whole(self) -> Iterator[NDArray[Any]]:
        return iter([self._clip.take])


def _arrays(frame: Frame) -> dict[str, _Array]:
    arrays = {name: getattr(frame, name) for name in _ARRAYS}
    return {name: _Array.of(array) for name, array in arrays.items() if array is not None}
