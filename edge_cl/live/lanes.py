"""Tells apart things that move at the same time in different places."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

RANGE_BIN_M = 0.1
RANGE_BINS = 200
SMOOTHING = np.array([1, 2, 3, 4, 3, 2, 1])
DEPTH_M, WIDTH_M = 0.55, 0.75
"""Half the size of a lane, along the line of sight and across it, where a radar is less sure."""
ALONE_SHARE = 0.85
LEAST_SHARE = 0.04
MOST_LANES = 2


def lanes(
    positions_m: NDArray[np.float32], weights: NDArray[np.float32], recent: NDArray[np.bool_]
) -> Iterator[NDArray[np.bool_]]:
    """A mask over the (N, 3) points for each place where much of the `recent` weight lies.

    There are none when nearly all the weight, recent or not, lies in one place.
    """
    ranges_m = np.sqrt(np.einsum("ij,ij->i", positions_m, positions_m))
    bins = np.minimum(ranges_m / RANGE_BIN_M, RANGE_BINS - 1).astype(np.intp)
    left = weights * recent
    least = LEAST_SHARE * left.sum()
    for _ in range(MOST_LANES):
        if left.sum() <= least:
            return
        peak = np.convolve(np.bincount(bins, left, RANGE_BINS), SMOOTHING, "same").argmax()
        near = left * (np.abs(bins - peak) <= len(SMOOTHING) // 2)
        centre_m, range_m = near @ positions_m / near.sum(), near @ ranges_m / near.sum()
        along_m2 = np.square(ranges_m - range_m)
        across_m2 = np.square(positions_m - centre_m).sum(axis=1) - along_m2
        inside = along_m2 / DEPTH_M**2 + across_m2 / WIDTH_M**2 < 1
        if weights @ inside > ALONE_SHARE * weights.sum():
            return
        yield inside
        left = left * ~inside
