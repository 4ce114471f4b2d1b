"""A take: one performance of one class, as the sensor saw it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame

Signal = Literal["points", "range-doppler", "gates", "image"]


@dataclass(frozen=True, eq=False)
class Take:
    """One example to learn from or to classify."""

    signal: Signal
    values: NDArray[Any]
    """By signal:

    - points: float32 (N, 6) of time in s, then the columns of `Frame.points`, sorted by time
    - range-doppler: (frames, receivers, range, Doppler)
    - gates: (frames, 2, gates)
    - image: (height, width), integers over their type's whole range or floats
    """
    origin: str = ""
    """Where it came from, such as a file's path, for messages."""

    @classmethod
    def from_frames(cls, frames: Sequence[Frame], signal: Signal, origin: str = "") -> "Take":
        """Join consecutive frames, keeping the one signal that a model reads."""
        if not frames:
            raise UserError(f"{origin or 'The take'} holds no frames; record it again.")
        if signal == "points":
            times_s = np.array([frame.time_s - frames[0].time_s for frame in frames], np.float32)
            times_s = np.repeat(times_s, [len(frame.points) for frame in frames])
            points = np.concatenate([frame.points for frame in frames])
            return cls(signal, np.column_stack([times_s, points]), origin)
        arrays = [frame.gates if signal == "gates" else frame.range_doppler for frame in frames]
        present = [array for array in arrays if array is not None]
        if signal == "image" or not present:
            raise UserError(
                f"{origin or 'The source'} has no {signal} data, which this model reads; "
                "switch that output on, or use a model made for this sensor."
            )
        return cls(signal, np.stack(present), origin)
