"""Turns a stream into candidates: takes that might each be one whole gesture."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_cl._util.jit import kernel
from edge_cl.live.history import RANGE, Columns, History, Points, Trace
from edge_cl.live.lanes import Lane, find_lanes, inside, movement_within
from edge_cl.live.proposals import BANDS, EDGE_S, FIRST, MOST_PENALTY, SLACK_S, propose
from edge_cl.radar.movement import MovementMeter, movement_of
from edge_cl.radar.scene import Scene
from edge_cl.radar.segment import WHOLE_ROOM, Stretch
from edge_cl.radar.signals import kind_of
from edge_cl.radar.take import Signal, Take
from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, NO_POINTS, Frame

TICK_S = 0.09
"""Faster boards are scanned no more often than this, and where movement stops."""
LEAST_MAP_FRAMES = 4
"""Maps are stretched to one length, so a shorter flicker would pass for a whole gesture."""
MOST_LANES = 2
LANE_PAST_S, LANE_RECENT_S = 4.5, 1.2
LANE_PENALTY = 0.2
"""Some part of any busy scene looks like a gesture, so a lane must match better than the whole."""
LANE = 3


@dataclass(frozen=True, eq=False)
class Candidate:
    stretch: Stretch
    take: Take
    """Those frames, perhaps with the points of one lane only."""
    penalty: float
    """What the movement around it takes off its match. See `proposals`."""
    after: float
    """The movement that follows it, as a share of that plus its own."""
    movement: float
    """In the whole take, as `movement_of` measures it."""


class Scanner:
    def __init__(self, signal: Signal, scene: Scene) -> None:
        self.signal, self.scene = signal, scene
        self.most_penalty = MOST_PENALTY
        """Lower it to get only the likelier candidates, for less work."""
        self.due_s = -math.inf
        """No frame from before this stream time can bring a candidate."""
        self._kind = kind_of(signal)
        self._history = History()
        self._count, self._period_s = 0, DEFAULT_FRAME_PERIOD_S
        self._waiting: deque[tuple[float, int]] = deque()
        """The time and count of each frame with movement at which no scan has ended yet."""
        self._scanned_s = -math.inf
        self._found = np.empty(((1 + MOST_LANES) * BANDS, LANE + 1))
        self._lanes = np.zeros((MOST_LANES, 4), np.float32)

    def push(self, frame: Frame, movement: float, period_s: float) -> list[Candidate]:
        """The candidates that ended `EDGE_S` ago."""
        points = frame.points if self._kind.has_positions else NO_POINTS
        if self.scene.zone is not None:
            points = points[self.scene.inside(points)]
        self._history.append(frame, movement, np.ascontiguousarray(points, np.float32))
        self._count, self._period_s = self._count + 1, period_s
        if movement:
            self._waiting.append((frame.time_s, self._count))
        found = self.scan_until(frame.time_s - EDGE_S + SLACK_S)
        next_end_s = self._waiting[0][0] if self._waiting else frame.time_s + period_s
        self.due_s = next_end_s + EDGE_S - 2 * SLACK_S
        return found

    def scan_until(self, time_s: float) -> list[Candidate]:
        found = []
        while self._waiting and self._waiting[0][0] <= time_s:
            end_s, count = self._waiting.popleft()
            last = len(self._history.frames) - 1 - (self._count - count)
            if last >= 0:  # a long hole drops them all
                if ticks := end_s - self._scanned_s >= TICK_S:
                    self._scanned_s = end_s
                found += self._ending_at(last, ticks)
        return found

    def _ending_at(self, last: int, ticks: bool) -> list[Candidate]:
        history, count = self._history, len(self._history.frames)
        times_s, starts, columns = history.times_s[:count], history.starts, history.columns
        movement, period_s, out = history.movement[:count], self._period_s, self._found
        lanes = self._lanes[: MOST_LANES * (self.most_penalty >= LANE_PENALTY)]
        found = _scan(times_s, movement, starts, columns, last, period_s, ticks, lanes, out)
        candidates = []
        for start, penalty, after, lane in out[:found].tolist():
            if penalty > self.most_penalty:
                continue
            first = int(start)
            stretch = Stretch(history.frames[first : last + 1])
            if self._kind.has_positions:
                points = _cut(times_s, starts, columns, first, last, lanes, int(lane))
                take = Take(self.signal, points)
            elif len(stretch.frames) >= LEAST_MAP_FRAMES:
                take = stretch.take(self.signal)
            else:
                continue
            candidates.append(Candidate(stretch, take, penalty, after, movement_of(take)))
        return candidates


def scanned(
    frames: Iterable[Frame], signal: Signal, scene: Scene = WHOLE_ROOM
) -> Iterator[tuple[float, list[Candidate]]]:
    """Each frame's time with the candidates that it brings, as the spotter would meet them."""
    scanner, meter = Scanner(signal, scene), MovementMeter(signal, scene)
    for frame in frames:
        yield frame.time_s, scanner.push(frame, meter.measure(frame), meter.pace.period_s)


@kernel
def _scan(
    times_s: Trace,
    movement: Trace,
    starts: NDArray[np.int64],
    columns: Columns,
    last: int,
    period_s: float,
    ticks: bool,
    lanes: Lane,
    out: Trace,
) -> int:
    """`propose` for the whole scene, then for each lane. Column LANE is its number, or -1."""
    count = propose(times_s, movement, last, period_s, 0.0, not ticks, out)
    out[:, LANE] = -1
    if not (ticks and len(lanes)):
        return count
    past = recent = last
    while past and times_s[past - 1] >= times_s[last] - LANE_PAST_S:
        past -= 1
        recent -= times_s[past] > times_s[last] - LANE_RECENT_S
    within = np.empty(len(times_s) - past)
    for lane in range(find_lanes(columns, starts[recent], starts[last + 1], lanes)):
        if not movement_within(lanes[lane], columns, starts[past:], within):
            break
        rest = out[count:]
        for _ in range(
            propose(times_s[past:], within, last - past, period_s, LANE_PENALTY, False, rest)
        ):
            out[count, FIRST] += past
            out[count, LANE] = lane
            count += 1
    return count


@kernel
def _cut(
    times_s: Trace,
    starts: NDArray[np.int64],
    columns: Columns,
    first: int,
    last: int,
    lanes: Lane,
    lane: int,
) -> Points:
    """(N, 6): the take of frames `first` to `last`, in one lane or, with -1, in all the scene."""
    start, end = starts[first], starts[last + 1]
    points, count = np.empty((end - start, 1 + RANGE), np.float32), 0
    kept = np.ones(end - start, np.bool_) if lane < 0 else inside(lanes[lane], columns, start, end)
    for frame in range(first, last + 1):
        for i in range(starts[frame], starts[frame + 1]):
            if kept[i - start]:
                points[count, 0] = times_s[frame] - times_s[first]
                for column in range(RANGE):
                    points[count, 1 + column] = columns[column, i]
                count += 1
    return points[:count]
