"""Which stretches of the recent past might be one whole gesture.

Pauses alone cannot say: people stop in the middle of a gesture, and a busy room never stops. So
wherever movement falls off, a few stretches of different lengths that end there are proposed,
each starting where movement rose most cleanly.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_cl.radar.segment import HOLE_S, LONGEST_S, PAUSE_S, PEAK_SHARE

EDGE_S, EARLIER_S, LATER_S = 0.3, 1.0, 0.5
LENGTH_BANDS_S = (0.1, 0.8, 1.3, 1.9, 2.6, 3.5, LONGEST_S)
USUAL_LONGEST_S = LENGTH_BANDS_S[-2]
"""A longer stretch is proposed only if stillness comes before it."""
UNSEEN_SHARE = 0.1
"""Where frames were lost, or had not begun, stillness cannot be assumed."""
SLACK_S = 0.01  # clear of rounding in the frames' times

Trace = NDArray[np.float64]


@dataclass(frozen=True)
class Proposal:
    """Frames `first` to `last`, and the movement around them as a share of that plus their own."""

    first: int
    last: int
    earlier: float
    """In the `EARLIER_S` before."""
    before: float
    """In the `EDGE_S` before."""
    after: float
    """In the `EDGE_S` after."""
    later: float
    """From then until `LATER_S` after."""


def propose(times_s: Trace, movement: Trace, last: int, long: bool) -> list[Proposal]:
    """The stretches that end at frame `last`, which `LATER_S` of frames should follow."""
    ages_s = times_s[last] - times_s
    past = movement[: last + 1]
    moving = past > PEAK_SHARE * past[ages_s[: last + 1] < USUAL_LONGEST_S].max()
    if not moving[last]:
        return []
    sums = np.concatenate([[0], np.cumsum(movement)])

    def mean(starts: NDArray[np.intp] | int, ends: NDArray[np.intp] | int) -> Trace:
        means: Trace = np.maximum(sums[ends] - sums[starts], 0) / np.maximum(ends - starts, 1)
        return means

    falling, edge = np.searchsorted(-ages_s, (-EDGE_S - SLACK_S, EDGE_S + SLACK_S))
    after, later = mean(last + 1, edge), mean(edge, len(movement))
    if after > mean(falling, last + 1):
        return []
    firsts = np.flatnonzero(moving)
    pauses = np.flatnonzero(np.diff(times_s[firsts]) > PAUSE_S + 0.1)
    firsts = firsts[pauses.max(initial=-1) + 1 : -1]
    within = mean(firsts, last + 1)
    earlier, before = (
        mean(np.searchsorted(times_s, times_s[firsts] - span_s - SLACK_S), firsts)
        for span_s in (EARLIER_S, EDGE_S)
    )
    around = np.stack(np.broadcast_arrays(earlier, before, after, later))
    shares = around / (around + within)
    unseen = np.diff(times_s, prepend=-np.inf)[firsts] > HOLE_S
    shares[:2, unseen] = np.maximum(shares[:2, unseen], UNSEEN_SHARE)
    if last + 1 < len(times_s) and -ages_s[last + 1] > HOLE_S:
        shares[2:] = np.maximum(shares[2:], UNSEEN_SHARE)
    bands = np.searchsorted(LENGTH_BANDS_S, ages_s[firsts] + SLACK_S)
    proposals = []
    for band in range(1, len(LENGTH_BANDS_S) - (not long)):
        if len(choice := np.flatnonzero(bands == band)):
            best = choice[shares[1, choice].argmin()]
            if LENGTH_BANDS_S[band] <= USUAL_LONGEST_S or shares[0, best] < PEAK_SHARE:
                proposals.append(Proposal(int(firsts[best]), last, *shares[:, best].tolist()))
    return proposals
