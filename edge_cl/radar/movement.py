"""How much moves in each frame, beyond what the room always shows.

A still room is not silent: a real board reports dozens of points a frame there, many of them one
speed bin away from zero. So each frame gets a level, and the low end of the recent levels says
how much of it is clutter.
"""

from bisect import bisect_left, insort
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray

from edge_cl.radar.scene import Scene
from edge_cl.radar.take import Signal, Take
from firmware_bridge.frames import Frame

STILL_MPS = 0.15
FASTEST_MPS = 3.0  # a garbage speed must not outweigh a gesture
HISTORY_FRAMES = 200
SETTLING_FRAMES = 30
NOISE_MEANS = 4.0
"""A cell that changes by less than this many times the mean change is noise."""
CLUTTER_RATE = 0.02
SMALLEST = {"points": 0.05, "gates": 225.0}
"""The least level that counts as movement: one slow point, or 15 of 100 in one gate."""


class MovementMeter:
    """Feed it every frame in order. With no `signal`, the first that a frame holds is taken."""

    def __init__(self, signal: Signal | None, scene: Scene) -> None:
        self.signal = signal
        self.scene = scene
        self._recent: deque[float] = deque()
        self._ranked: list[float] = []
        self._clutter: NDArray[np.float32] | None = None

    def measure(self, frame: Frame) -> float:
        """0 for a frame like the still room's, and more the more moves. Units vary by signal."""
        if self.signal is None:
            self.signal = "points" if len(frame.points) else _map_signal(frame)
        if self.signal is None or not holds(frame, self.signal):
            return 0.0
        level = self._point_level(frame) if self.signal == "points" else self._map_level(frame)
        self._recent.append(level)
        insort(self._ranked, level)
        if len(self._recent) > HISTORY_FRAMES:
            del self._ranked[bisect_left(self._ranked, self._recent.popleft())]
        excess = level - self._ceiling()
        return excess if excess > SMALLEST.get(self.signal, 0.0) else 0.0

    def _ceiling(self) -> float:
        """The most that clutter reaches, judged from the quietest quarter of the recent frames."""
        count = len(self._ranked)
        low, high = self._ranked[count // 20], self._ranked[(count + 2) // 4]
        if self.signal != "points":  # a map always holds noise, which has a long tail
            return 3 * high if count > 1 else np.inf
        if count < SETTLING_FRAMES:  # too few to tell a first gesture from clutter
            return 0.0
        # Five deviations of Gaussian clutter, unless the quarter is mostly real movement.
        return low + min(5 * (high - low), 2 * low)

    def _point_level(self, frame: Frame) -> float:
        if not len(frame.points):
            return 0.0
        return float(point_weights(self.scene.view(frame.points)).sum())

    def _map_level(self, frame: Frame) -> float:
        """The energy by which the moving cells exceed their own running mean."""
        if frame.range_doppler is not None:
            cells = np.nan_to_num(frame.range_doppler.mean(axis=0, dtype=np.float32))
            cells[:, cells.shape[1] // 2] = 0
        else:
            cells = np.asarray(frame.gates, np.float32)[0]
        if self._clutter is None or self._clutter.shape != cells.shape:
            self._clutter = cells
        change = cells - self._clutter
        rate = np.float32(max(CLUTTER_RATE, 1 / (1 + len(self._recent))))
        self._clutter = self._clutter + rate * change
        return float(np.square(np.maximum(change, 0)).sum())


def point_weights(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """How much each of a frame's points moves."""
    speeds = np.minimum(np.abs(points[:, 3]), FASTEST_MPS)
    return np.fmax(speeds - STILL_MPS, 0, dtype=np.float32)


def movement_of(take: Take) -> float:
    """How much moves in a whole take. Compare it only with that of takes of the same signal."""
    if take.signal == "points":
        return float(point_weights(take.values[:, 1:]).sum())
    if take.signal == "image":
        return 0.0
    changes = np.abs(np.diff(take.values.astype(np.float32), axis=0))
    noise = NOISE_MEANS * changes.sum() / max(changes.size, 1)
    return float(np.maximum(changes - noise, 0).sum())


def holds(frame: Frame, signal: Signal) -> bool:
    """A board can leave its map out for a moment, as after a power cut."""
    return signal in ("points", _map_signal(frame))


def _map_signal(frame: Frame) -> Signal | None:
    if frame.range_doppler is not None:
        return "range-doppler"
    return None if frame.gates is None else "gates"


def measured(
    frames: Iterable[Frame], signal: Signal | None, scene: Scene, look_ahead: bool
) -> Iterator[tuple[Frame, float]]:
    """Each frame with its movement. `look_ahead` learns a recording's clutter before it starts."""
    meter, rest = MovementMeter(signal, scene), iter(frames)
    opening = list(islice(rest, HISTORY_FRAMES * look_ahead))
    for frame in opening:
        meter.measure(frame)
    for frame in chain(opening, rest):
        yield frame, meter.measure(frame)
