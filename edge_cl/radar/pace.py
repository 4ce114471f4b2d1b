"""A stream's frame rate, so that what is set in seconds holds at any rate."""

from collections import deque
from itertools import pairwise

from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S

_STEPS_KEPT, _STEPS_NEEDED = 16, 6
_SAME_S = 5e-5  # rounds to the period


class Pace:
    """The median of the last steps in time, which holes and late frames do not move."""

    def __init__(self) -> None:
        self.period_s = DEFAULT_FRAME_PERIOD_S
        self._steps_s: deque[float] = deque(maxlen=_STEPS_KEPT)
        self._steady = 0
        """Steps in a row that equal the period, so that their median does too."""
        self._last_s: float | None = None

    def push(self, time_s: float) -> "Pace":
        if self._last_s is not None and time_s > self._last_s:
            step_s = time_s - self._last_s
            self._steps_s.append(step_s)
            self._steady = self._steady + 1 if abs(step_s - self.period_s) < _SAME_S else 0
            if len(self._steps_s) >= _STEPS_NEEDED and self._steady < _STEPS_KEPT:
                self.period_s = max(round(_usual(list(self._steps_s)), 4), 1e-3)
        self._last_s = time_s
        return self

    def frames_in(self, seconds: float) -> int:
        return max(round(seconds / self.period_s), 1)

    @property
    def tenths(self) -> float:
        """A frame's weight in a sum over time: 1 at 10 frames/s."""
        return self.period_s / DEFAULT_FRAME_PERIOD_S


def _usual(steps_s: list[float]) -> float:
    """Over pairs of steps, since a host often gets its frames two at a time."""
    pairs_s = sorted(map(sum, pairwise(steps_s)))
    return float(pairs_s[len(pairs_s) // 2] / 2)
