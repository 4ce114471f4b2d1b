"""Point clouds. A take is float32 (N, 6) of time in s and `Frame.points`, sorted by time."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl._util import limits
from edge_cl._util.jit import kernel
from edge_cl.radar.encoder import Encoder
from edge_cl.radar.points import PointEncoder
from edge_cl.radar.presence import TrackEncoder
from edge_cl.radar.signals.base import Axis, Level, SignalKind, Values, as_json, finite
from edge_cl.radar.take import Take
from firmware_bridge.errors import UserError
from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, POINT_LIMITS, Frame, Sensor

STILL_MPS = 0.15
FASTEST_MPS = 3.0  # of a hand: a garbage speed must not outweigh a gesture
FINEST_STEP_MPS = 0.1
MOST_POINTS = 400
MAX_TRACKS = 3


class Points(SignalKind):
    name, axes, layout = "points", 2, "(points, 6) of time in s, x, y, z, speed and intensity"
    axis_names = "point", "column"
    encoders = (PointEncoder, TrackEncoder)
    has_positions = True
    faintest_share = 0.04  # a far gesture gives a tenth of the points of a near one
    least_level = 0.05  # one slow point

    def _arranged(self, values: Values) -> Values | None:
        return values if values.ndim == 2 and values.shape[1] == 6 else None

    def standardised(self, values: Values, is_take: bool) -> Values:
        """In order of time, without garbage."""
        values = self.arranged(values)
        points = finite(values if is_take else _timed(values)).astype(np.float32, copy=False)
        if np.abs(points[:, 1:5]).max(initial=0) > POINT_LIMITS.min():
            possible = (np.abs(points[:, 1:]) <= POINT_LIMITS).all(axis=1)
            if possible.mean() < 0.5:
                raise UserError("most points are impossibly far or fast; give them in m and m/s.")
            points = points[possible]
        if (points[1:, 0] < points[:-1, 0]).any():
            points = points[np.argsort(points[:, 0], kind="stable")]
        return points

    def counts(self, values: Values) -> tuple[int, int]:
        return 0, len(values)

    def is_constant(self, values: Values) -> bool:
        if len(values) < 2 or values[0, 1] != values[-1, 1]:
            return False
        return bool((values[1:, 1:] == values[0, 1:]).all())

    def rounded(self, values: Values) -> Values:
        """Positions to 16 mm and intensities to 3%."""
        columns = values.T.copy()  # numpy is slow along rows of three
        columns[1:4] = np.rint(columns[1:4] * 64) / 64 + 0.0  # adding drops the sign of -0
        fractions, exponents = np.frexp(columns[5])
        columns[5] = np.ldexp(np.rint(fractions * 32) / 32, exponents)
        return columns.T.copy()

    def carried_by(self, frame: Frame) -> bool:
        return True  # an empty cloud is a measurement too

    def shows_in(self, frame: Frame) -> bool:
        return bool(len(frame.points))

    def _joined(self, frames: Sequence[Frame]) -> Values:
        times_s = np.array([frame.time_s - frames[0].time_s for frame in frames], np.float32)
        times_s = np.repeat(times_s, [len(frame.points) for frame in frames])
        return np.column_stack([times_s, np.concatenate([frame.points for frame in frames])])

    def frames(self, values: Values, period_s: float) -> Iterator[Frame]:
        ticks = np.round(values[:, 0] / period_s)
        limits.check_take_length(int(ticks.max(initial=0)), 0)
        ends = np.searchsorted(ticks, np.arange(1, ticks.max(initial=0) + 1))
        for number, points in enumerate(np.split(values[:, 1:], ends)):
            yield Frame(number, number * period_s, points)

    def movement(self, values: Values) -> float:
        return _weighed(values[:, 4].astype(np.float32))[1]

    def level(self) -> Level:
        return lambda frame, _: _weighed(frame.points[:, 3].astype(np.float32))[1]

    def clutter_ceiling(self, ranked: Sequence[float], settled: bool) -> float:
        if not settled:  # too soon to tell a first gesture from clutter
            return 0.0
        low, high = ranked[len(ranked) // 20], ranked[(len(ranked) + 2) // 4]
        # Five deviations of Gaussian clutter, unless the quietest quarter is mostly real movement.
        return low + min(5 * (high - low), 2 * low)

    def fit_encoder(self, takes: Sequence[Take], crop: bool | None) -> Encoder:
        return TrackEncoder() if all(map(_holds_tracks, takes)) else PointEncoder()

    def column(self, frame: Frame, sensor: Sensor) -> tuple[Axis, Values]:
        # Whole speed steps, as rows that fall between the board's speeds would stay empty.
        step_mps = sensor.doppler_step_mps or FINEST_STEP_MPS
        step_mps *= math.ceil(FINEST_STEP_MPS / step_mps)
        half = math.ceil(min(sensor.max_speed_mps or math.inf, FASTEST_MPS) / step_mps)
        speeds_mps = np.nan_to_num(frame.points[:, 3], posinf=0, neginf=0)
        rows = np.clip(np.rint(speeds_mps / step_mps), -half, half).astype(np.intp) + half
        counts = np.bincount(rows, minlength=2 * half + 1)
        return Axis.of("speed", "m/s", step_mps, -half, len(counts)), np.log1p(counts)

    def snapshot(self, frame: Frame, sensor: Sensor) -> dict[str, Any]:
        thinning = math.ceil(len(frame.points) / MOST_POINTS) or 1
        return {"points": as_json(frame.points[::thinning, :4])}


def point_weights(points: NDArray[np.float32]) -> NDArray[np.float32]:
    """How much each of a frame's points moves."""
    return _weighed(points[:, 3].astype(np.float32))[0]


@kernel
def _weighed(speeds_mps: NDArray[np.float32]) -> tuple[NDArray[np.float32], float]:
    """The weights, in place of the speeds, and their sum. A live frame finds numpy's calls cold."""
    total, still, fastest = 0.0, np.float32(STILL_MPS), np.float32(FASTEST_MPS)
    for i in range(len(speeds_mps)):
        speed_mps = abs(speeds_mps[i])
        speeds_mps[i] = min(speed_mps, fastest) - still if speed_mps > still else 0
        total += speeds_mps[i]
    return speeds_mps, total


def _timed(values: Values) -> Values:
    """Start the first column at 0 s. Whole numbers there count frames."""
    values = values.real.astype(np.float64)  # float32 cannot tell Unix times apart
    clock = values[:, 0]
    if len(clock) and np.isfinite(clock).all():
        clock[:] = (clock - clock.min()) * (1.0 if (clock % 1).any() else DEFAULT_FRAME_PERIOD_S)
    return values


def _holds_tracks(take: Take) -> bool:
    """A tracking sensor reports at most three targets a frame, and no height."""
    _, per_frame = np.unique(take.values[:, 0], return_counts=True)
    return bool((per_frame <= MAX_TRACKS).all() and not take.values[:, 3].any())
