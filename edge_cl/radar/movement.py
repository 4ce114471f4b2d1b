"""How much moves in each frame, beyond what the room always shows.

A still room is not silent: a real board reports dozens of points a frame there, many of them one
speed bin away from zero. So each frame gets a level, and the low end of the recent levels says
how much of it is clutter.
"""

from bisect import bisect_left, insort
from collections import deque

import numpy as np
from numpy.typing import NDArray

from edge_cl.radar.scene import Scene
from edge_cl.radar.take import Signal, Take
from firmware_bridge.frames import Frame

STILL_MPS = 0.15
FASTEST_MPS = 3.0  # a garbage speed must not outweigh a gesture
HISTORY_FRAMES = 200
SETTLING_FRAMES = 30
CLUTTER_RATE = 0.02
SMALLEST = {"points": 0.05, "gates": 25.0}
"""The least level that counts as movement: one slow point, or 5 of 100 in one gate."""


class MovementMeter:
    """Feed it every frame in order."""

    def __init__(self, signal: Signal, scene: Scene) -> None:
        self.signal = signal
        self.scene = scene
        self._recent: deque[float] = deque()
        self._ranked: list[float] = []
        self._clutter: NDArray[np.float32] | None = None

    def measure(self, frame: Frame) -> float:
        """0 for a frame like the still room's, and more the more moves. Units vary by signal."""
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
        if count < SETTLING_FRAMES:  # too few to tell a first gesture from clutter
            return 0.0
        low, high = self._ranked[count // 20], self._ranked[count // 4]
        # Five deviations of Gaussian clutter, unless the quarter is mostly real movement.
        return low + min(5 * (high - low), 2 * low)

    def _point_level(self, frame: Frame) -> float:
        if not len(frame.points):
            return 0.0
        speeds = np.abs(self.scene.view(frame.points)[:, 3])
        return float(np.fmax(np.minimum(speeds, FASTEST_MPS) - STILL_MPS, 0).sum())

    def _map_level(self, frame: Frame) -> float:
        """The energy by which the moving cells exceed their own running mean."""
        values = Take.from_frames([frame], self.signal).values[0]
        if self.signal == "gates":
            cells = values[0].astype(np.float32)
        else:
            cells = np.nan_to_num(values.mean(axis=0, dtype=np.float32))
            cells[:, cells.shape[1] // 2] = 0
        if self._clutter is None or self._clutter.shape != cells.shape:
            self._clutter = cells
        change = cells - self._clutter
        self._clutter = self._clutter + max(CLUTTER_RATE, 1 / (1 + len(self._recent))) * change
        return float(np.square(np.maximum(change, 0)).sum())
