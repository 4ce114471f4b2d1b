"""Point clouds as maps of speed, x, y and z against time, about the centre of the movement."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_cl.jit import kernel
from edge_cl.radar.encoder import Encoder, Maps, Sketch
from edge_cl.radar.take import Signal, Take

CHANNELS = 12
STILL_MPS = 0.2
NEAR_M = 0.25
TIME, X, Y, Z, SPEED, WEIGHT = range(6)


@dataclass(frozen=True)
class PointEncoder(Encoder):
    signal: ClassVar[Signal] = "points"
    mirrors: ClassVar[int] = 16

    bins: int = 16
    steps: int = 32
    window_s: float = 3.2
    reach_m: float = 0.45
    speed_mps: float = 1.5
    gate_m: float = 1.2
    power: float = 0.5
    frame_norm: float = 0.5
    face: float = 1.0
    vary: float = 1.0
    thin: float = 1.0

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.bins, self.steps, CHANNELS

    def _sketch(self, take: Take) -> Sketch:
        points = np.ascontiguousarray(take.values, np.float32)
        return _centre(_drop_clutter(points), self.power, self.gate_m, self.face)

    def _draw(self, sketch: Sketch, maps: Maps, dice: NDArray[np.float64], mirror: int) -> None:
        if mirror or dice[0]:
            sketch = _vary(sketch, dice, mirror, self.vary, self.thin)
        _plot(sketch, maps, self.window_s, self.reach_m, self.speed_mps, self.frame_norm)


@kernel
def _drop_clutter(points: Sketch) -> Sketch:
    """Keep moving points, and still ones only beside a moving point of their frame."""
    keep = np.abs(points[:, SPEED]) > STILL_MPS
    start = 0
    while start < len(points):
        end = start + 1
        while end < len(points) and points[end, TIME] == points[start, TIME]:
            end += 1
        for i in range(start, end):
            for j in range(start, end):
                if keep[i]:
                    break
                if abs(points[j, SPEED]) > STILL_MPS:
                    squared_m2 = 0.0
                    for axis in (X, Y, Z):
                        squared_m2 += (points[i, axis] - points[j, axis]) ** 2
                    keep[i] = squared_m2 < NEAR_M**2
        start = end
    return points[keep]


@kernel
def _centre(points: Sketch, power: float, gate_m: float, face: float) -> Sketch:
    if len(points) == 0:
        return points
    mean = max(points[:, WEIGHT].mean(), 1e-9)
    for p in points:
        p[WEIGHT] = min(max(p[WEIGHT] / mean, 0.1), 6.0) ** power
    centre = np.zeros(4)
    for turn in range(6):
        sums = np.zeros(4)
        for p in points:
            far = (p[X] - centre[X]) ** 2 + (p[Y] - centre[Y]) ** 2 + (p[Z] - centre[Z]) ** 2
            weight = p[WEIGHT] * (1 / (far + 0.1) if turn else 1.0)
            sums[0] += weight
            for axis in (X, Y, Z):
                sums[axis] += weight * p[axis]
        for axis in (X, Y, Z):
            centre[axis] = sums[axis] / sums[0]
    azimuth = face * np.arctan2(centre[X], abs(centre[Y]) + 1e-6)
    cos, sin = np.cos(azimuth), np.sin(azimuth)
    for p in points:
        x, y, z = p[X] - centre[X], p[Y] - centre[Y], p[Z] - centre[Z]
        p[X], p[Y], p[Z] = cos * x - sin * y, sin * x + cos * y, z
        p[WEIGHT] /= 1 + ((x * x + y * y + z * z) / gate_m**2) ** 3
    return points


@kernel
def _vary(points: Sketch, dice: NDArray[np.float64], mirror: int, k: float, thin: float) -> Sketch:
    np.random.seed(int(abs(dice[0]) * 2**31))  # noqa: NPY002
    out = np.empty_like(points)
    pace, size = np.exp(0.3 * k * dice[1]), np.exp(0.25 * k * dice[2])
    turn, tilt, roll = 0.35 * k * dice[3], 0.25 * k * dice[4], 0.25 * k * dice[5]
    ca, sa, ct, st, cr, sr = (
        np.cos(turn),
        np.sin(turn),
        np.cos(tilt),
        np.sin(tilt),
        np.cos(roll),
        np.sin(roll),
    )
    share = np.exp(-3.0 * thin * max(dice[6], 0.0))
    share = max(share, 15 / (len(points) + 1))
    bias = 4 * max(dice[7], 0.0)
    speed = size / pace**0.5 * np.exp(0.15 * k * dice[8])
    blur = 0.36 * max(dice[9], 0.0)
    noise = 0.15 * k * max(dice[10], 0.0)
    flat = dice[11] > 0.85
    bend = 0.25 * k * dice[12]
    end_s = points[-1, TIME] + 0.01 if len(points) else 1.0
    n = 0
    for p in points:
        if share < 1 and np.random.random() > share * p[WEIGHT] ** bias:
            continue
        x, y, z = p[X], p[Y], p[Z]
        t, v = p[TIME], p[SPEED]
        if mirror & 1:
            t, v = end_s - t, -v
        if mirror & 2:
            y, v = -y, -v
        if mirror & 4:
            z = -z
        if mirror & 8:
            x = -x
        if mirror & 16:
            x, z = z, x
        x, y = ca * x - sa * y, sa * x + ca * y
        y, z = ct * y - st * z, st * y + ct * z
        x, z = cr * x - sr * z, sr * x + cr * z
        q = out[n]
        q[TIME] = pace * (t + bend * 2 * t * (1 - t / end_s))
        q[X] = size * x + 0.05 * k * dice[13] + noise * (np.random.random() - 0.5)
        q[Y] = size * y + 0.05 * k * dice[14]
        q[Z] = (
            0.0 if flat else size * z + 0.07 * k * dice[15] + 2 * noise * (np.random.random() - 0.5)
        )
        q[SPEED] = speed * (v + blur * (np.random.random() - 0.5))
        q[WEIGHT] = p[WEIGHT]
        n += 1
    return out[:n]


@kernel
def _plot(
    points: Sketch, maps: Maps, window_s: float, reach_m: float, speed_mps: float, frame_norm: float
) -> None:
    bins, steps, channels = maps.shape
    total = mean_s = square_s2 = 1e-9
    for p in points:
        total += p[WEIGHT]
        mean_s += p[WEIGHT] * p[TIME]
        square_s2 += p[WEIGHT] * p[TIME] ** 2
    mean_s /= total
    spread_s = np.sqrt(max(square_s2 / total - mean_s**2, 0.0))
    steps_per_s = steps / max(window_s, 3.5 * spread_s)
    sums = np.zeros((steps + 1, bins + 1, channels), np.float32)
    mass = np.zeros(steps + 1, np.float32)
    for p in points:
        column = (p[TIME] - mean_s) * steps_per_s + (steps - 1) / 2
        if not 0 <= column <= steps - 1:
            continue
        step = int(column)
        late = np.float32(column - step)
        early = 1 - late
        weight = p[WEIGHT]
        mass[step] += weight * early
        mass[step + 1] += weight * late
        fast = min(abs(p[SPEED]) / speed_mps * 1.5, 2.0)
        for axis in range(4):
            value = p[X + axis] / (speed_mps if axis == 3 else reach_m)
            row = (value / np.sqrt(1 + value * value) + 1) * 0.5 * (bins - 1)
            low = int(row)
            up = np.float32(row - low)
            for part in range(2 if axis < 3 else 3):
                if part == 0:
                    channel, w = 3 * axis, weight
                elif axis < 3:
                    channel, w = 3 * axis + (1 if p[SPEED] < 0 else 2), weight * fast
                else:
                    side = p[X if part == 1 else Z] / reach_m * 2
                    channel, w = 9 + part, weight * min(max(0.5 + side, 0.0), 1.0)
                sums[step, low, channel] += w * early * (1 - up)
                sums[step, low + 1, channel] += w * early * up
                sums[step + 1, low, channel] += w * late * (1 - up)
                sums[step + 1, low + 1, channel] += w * late * up
    typical = (mass * mass).sum() / total + 1e-9
    for step in range(steps):
        gain = np.float32(
            255**2 * bins / 16 / ((1 - frame_norm) * typical + frame_norm * mass[step])
        )
        for row in range(bins):
            for channel in range(channels):
                maps[row, step, channel] = min(np.sqrt(sums[step, row, channel] * gain) + 0.5, 255)
