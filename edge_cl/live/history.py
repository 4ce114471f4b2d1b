"""The last seconds of a stream, in arrays that kernels can read without a copy."""

from bisect import bisect_left

import numpy as np
from numpy.typing import NDArray

from edge_cl._util.jit import kernel
from edge_cl.radar.segment import LONGEST_S
from edge_cl.radar.signals.points import FASTEST_MPS, STILL_MPS
from firmware_bridge.frames import Frame

KEPT_S = LONGEST_S + 2
MOST_POINTS = 160
"""Of one frame. More add nothing to a map of 16 rows, and would let a dense board set the load."""
X, Y, Z, SPEED, INTENSITY, RANGE, WEIGHT = range(7)

Trace = NDArray[np.float64]
Points = NDArray[np.float32]
Columns = NDArray[np.float32]
"""(7, points), so that a loop over points reads each column in order and vectorises."""


class History:
    """Frame i has `times_s[i]`, `movement[i]` and the points `starts[i] : starts[i + 1]`.

    The arrays are longer than `frames`. Old frames are dropped in bulk, which renumbers the rest.
    """

    def __init__(self) -> None:
        self.frames: list[Frame] = []
        self._allocate(160)

    def append(self, frame: Frame, movement: float, points: Points) -> None:
        """Add a frame, of which the (N, 5) `points` count."""
        if len(self.frames) == len(self.times_s):
            self._drop_before(frame.time_s - KEPT_S)
        index = len(self.frames)
        self.frames.append(frame)
        self.times_s[index], self.movement[index] = frame.time_s, movement
        start = self.starts[index]
        self.starts[index + 1] = start + (len(points) and _store(points, self.columns, start))

    def _allocate(self, frames: int) -> None:
        self.times_s: Trace = np.empty(frames)
        self.movement: Trace = np.empty(frames)
        self.starts = np.zeros(frames + 1, np.int64)
        self.columns: Columns = np.empty((WEIGHT + 1, frames * MOST_POINTS), np.float32)

    def _drop_before(self, time_s: float) -> None:
        first = bisect_left(self.frames, time_s, key=lambda frame: frame.time_s)
        del self.frames[:first]
        times_s, movement, starts = self.times_s[first:], self.movement[first:], self.starts[first:]
        columns, kept = self.columns[:, starts[0] : starts[-1]], len(self.frames)
        if 4 * kept > 3 * len(self.times_s):
            self._allocate(2 * kept)
        self.times_s[:kept], self.movement[:kept] = times_s, movement
        self.starts[: kept + 1], self.columns[:, : columns.shape[1]] = starts - starts[0], columns


@kernel
def _store(points: Points, columns: Columns, start: int) -> int:
    """Copy at most MOST_POINTS, evenly spaced and the moving ones first, and give their number.

    weight = min(|speed|, FASTEST_MPS) − STILL_MPS, or 0
    """
    moving = 0
    for i in range(len(points)):
        moving += abs(points[i, SPEED]) > STILL_MPS
    offered = (len(points) - moving, moving)
    wanted = (max(MOST_POINTS - moving, 0), MOST_POINTS)
    credit, at = np.zeros(2, np.int64), start
    for i in range(len(points)):
        moves = int(abs(points[i, SPEED]) > STILL_MPS)
        credit[moves] += wanted[moves]
        if credit[moves] >= offered[moves]:
            credit[moves] -= offered[moves]
            for column in range(RANGE):
                columns[column, at] = points[i, column]
            columns[RANGE, at] = np.sqrt(points[i, X] ** 2 + points[i, Y] ** 2 + points[i, Z] ** 2)
            speed_mps = min(abs(points[i, SPEED]), FASTEST_MPS)
            columns[WEIGHT, at] = speed_mps - STILL_MPS if moves else 0
            at += 1
    return at - start
