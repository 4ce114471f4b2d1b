"""Turns a stream into candidates: takes that might each be one whole gesture."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_cl.live.lanes import lanes
from edge_cl.live.proposals import LATER_S, SLACK_S, Proposal, propose
from edge_cl.radar.movement import point_weights
from edge_cl.radar.scene import Scene
from edge_cl.radar.segment import LONGEST_S, Stretch
from edge_cl.radar.take import Signal, Take
from firmware_bridge.frames import Frame

TICK_S = 0.09
"""Faster boards are scanned no more often than this."""
LEAST_MAP_FRAMES = 4
"""Maps are stretched to one length, so a shorter flicker would pass for a whole gesture."""
STIRRED_S = 2.0
KEPT_S = LONGEST_S + 2
LANE_PAST_S, LANE_RECENT_S = 4.5, 1.2


@dataclass(frozen=True, eq=False)
class Candidate:
    stretch: Stretch
    take: Take
    proposal: Proposal
    in_lane: bool = False
    """The take holds the points of one place only."""


class Scanner:
    def __init__(self, signal: Signal, scene: Scene) -> None:
        self.signal, self.scene = signal, scene
        self._frames: deque[Frame] = deque()
        self._movement: deque[float] = deque()
        self._waiting = 0
        self._scanned_s = self._stirred_s = -np.inf

    def push(self, frame: Frame, movement: float, least_peak: float) -> list[Candidate]:
        """The candidates that ended `LATER_S` ago, if a frame lately moved by `least_peak`."""
        if movement and movement >= least_peak:
            self._stirred_s = frame.time_s
        self._frames.append(frame)
        self._movement.append(movement)
        self._waiting += 1
        found = self.scan_until(frame.time_s - LATER_S + SLACK_S)
        while frame.time_s - self._frames[0].time_s > KEPT_S:
            self._frames.popleft()
            self._movement.popleft()
        return found

    def scan_until(self, time_s: float) -> list[Candidate]:
        found: list[Candidate] = []
        while self._waiting and (end_s := self._frames[-self._waiting].time_s) <= time_s:
            stirred = end_s - self._stirred_s < STIRRED_S
            if stirred and self._movement[-self._waiting] and end_s - self._scanned_s >= TICK_S:
                self._scanned_s = end_s
                found += self._ending_at(len(self._frames) - self._waiting)
            self._waiting -= 1
        return found

    def _ending_at(self, last: int) -> Iterator[Candidate]:
        frames = list(self._frames)
        times_s = np.array([frame.time_s for frame in frames])
        for proposal in propose(times_s, np.array(self._movement), last, long=True):
            stretch = Stretch(frames[proposal.first : last + 1])
            if self.signal == "points" or len(stretch.frames) >= LEAST_MAP_FRAMES:
                yield Candidate(stretch, stretch.take(self.signal), proposal)
        if self.signal == "points":
            skip = int(np.searchsorted(times_s, times_s[last] - LANE_PAST_S))
            yield from self._in_lanes(frames[skip:], times_s[skip:], last - skip)

    def _in_lanes(
        self, frames: list[Frame], times_s: NDArray[np.float64], last: int
    ) -> Iterator[Candidate]:
        points = np.concatenate([frame.points for frame in frames])
        numbers = np.repeat(np.arange(len(frames)), [len(frame.points) for frame in frames])
        weights = point_weights(points) * self.scene.inside(points)
        recent = (numbers <= last) & (times_s[numbers] > times_s[last] - LANE_RECENT_S)
        for lane in lanes(points[:, :3], weights, recent):
            movement = np.bincount(numbers, weights * lane, len(frames)).astype(np.float64)
            for proposal in propose(times_s, movement, last, long=False):
                rows = lane & (numbers >= proposal.first) & (numbers <= last)
                since_s = (times_s[numbers[rows]] - times_s[proposal.first]).astype(np.float32)
                take = Take("points", np.column_stack([since_s, points[rows]]))
                yield Candidate(Stretch(frames[proposal.first : last + 1]), take, proposal, True)
