"""Which stretches of the recent past might be one whole gesture.

Pauses alone cannot say: people stop in the middle of a gesture, and a busy room never stops. So
wherever movement falls off, a few stretches of different lengths that end there are proposed,
each starting where movement rose most cleanly.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_cl.radar.segment import LONGEST_S, PAUSE_S, PEAK_SHARE

EDGE_S = 0.3
"""How much is looked at on either side of a stretch."""
LENGTH_BANDS_S = (0.1, 0.8, 1.3, 1.9, 2.6, 3.5, LONGEST_S)
LEAST_MOVING_FRAMES = 2
SLACK_S = 0.01  # clear of rounding in the frames' times


@dataclass(frozen=True)
class Proposal:
    first: int
    last: int
    before: float
    """Movement just before the stretch, as a share of that and the movement within it."""
    after: float
    earlier: float
    """The same for the whole second before."""
    movement: float
    """The sum within it."""


def propose(
    times_s: NDArray[np.float64],
    movement: NDArray[np.float64],
    last: int,
    longest_s: float = LONGEST_S,
) -> list[Proposal]:
    """The stretches that end at frame `last`, which `EDGE_S` of frames should follow."""
    ages_s = times_s[last] - times_s[: last + 1]
    peak = movement[: last + 1][ages_s < LENGTH_BANDS_S[-2]].max()
    moving = movement[: last + 1] > PEAK_SHARE * peak
    if not moving[last]:
        return []
    sums = np.concatenate([[0], np.cumsum(movement)])

    def mean_before(frames: NDArray[np.intp], span_s: float) -> NDArray[np.float64]:
        starts = np.searchsorted(times_s, times_s[frames] - span_s - SLACK_S)
        means: NDArray[np.float64] = (sums[frames] - sums[starts]) / np.maximum(frames - starts, 1)
        return means

    after = movement[last + 1 :].mean() if last + 1 < len(movement) else 0.0
    if after > movement[: last + 1][ages_s < EDGE_S + SLACK_S].mean():
        return []
    firsts = np.flatnonzero(moving)
    pauses = np.flatnonzero(np.diff(times_s[firsts]) > PAUSE_S + 0.1)
    firsts = firsts[pauses.max(initial=-1) + 1 : 1 - LEAST_MOVING_FRAMES]
    totals = sums[last + 1] - sums[firsts]
    within = totals / (last + 1 - firsts)
    before, earlier = mean_before(firsts, EDGE_S), mean_before(firsts, 1.0)
    before, earlier = before / (before + within), earlier / (earlier + within)
    bands = np.searchsorted(LENGTH_BANDS_S, ages_s[firsts] + SLACK_S)
    proposals = []
    for band in range(1, LENGTH_BANDS_S.index(longest_s) + 1):
        if len(choice := np.flatnonzero(bands == band)):
            best = choice[before[choice].argmin()]
            if band < len(LENGTH_BANDS_S) - 1 or earlier[best] < PEAK_SHARE:
                edges = before[best], after / (after + within[best]), earlier[best]
                proposals.append(Proposal(int(firsts[best]), last, *edges, totals[best]))
    return proposals
