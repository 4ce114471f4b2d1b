"""What a radar makes of moving scatterers: detections with their faults, and range-Doppler maps."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, Sensor
from firmware_bridge.simulator.body import Track

DOPPLER_BINS = 32
RANGE_BINS = 64
_ROOM = ((-2.5, 0.5, -1.0), (2.5, 3.7, 1.2))  # opposite corners, in m
_ANGLE_NOISE_RAD = np.array([0.035, 0.06])  # azimuth, elevation
_NOTICED_MPS = 0.3
_FALSE_ALARMS = 0.03
_SQUINTS = np.array([[1.0, 0, 1], [-1, 0, 1], [1, 0, -1], [-1, 0, -1]])


@dataclass(frozen=True, kw_only=True)
class Radar:
    """The simulated sensor and its room. The defaults resemble a TI IWR1443 set up for gestures."""

    frame_period_s: float = DEFAULT_FRAME_PERIOD_S
    range_step_m: float = 0.06
    doppler_step_mps: float = 0.356
    elevation: bool = True
    """Without it z is 0, as on a board with one row of antennas."""
    distance_m: float | None = None
    """Where everyone stands, instead of their own 1.3 to 2.8 m. At 0.3 only a hand is seen."""
    density: float = 1.0
    """Scales the number of points."""
    ghost_share: float = 0.12
    """The share of points that multipath and side lobes put in the wrong place."""
    clutter: int = 3
    """Fixed reflectors, each seen in most frames."""
    receivers: int = 0
    """With 1 to 4, frames also carry uint8 range-Doppler maps of (receivers, 64, 32)."""

    @property
    def sensor(self) -> Sensor:
        return Sensor(
            frame_period_s=self.frame_period_s,
            range_step_m=self.range_step_m,
            doppler_step_mps=self.doppler_step_mps,
            max_speed_mps=self.doppler_step_mps * DOPPLER_BINS / 2,
        )

    def detect(
        self, positions: Track, velocities: Track, rng: np.random.Generator
    ) -> list[NDArray[np.float32]]:
        """Each frame's points, from scatterers of (frames, scatterers, 3)."""
        frames = len(positions)
        radial_mps, total_mps = _radial(positions, velocities), np.linalg.norm(velocities, axis=2)
        # The clutter filter hides what does not move, and most of what only moves across.
        seen_mps = np.abs(radial_mps) + 0.35 * total_mps
        threshold_mps = _NOTICED_MPS * min(1.0, self.doppler_step_mps / Radar.doppler_step_mps)
        visibility = 0.003 + seen_mps**3 / (seen_mps**3 + threshold_mps**3)
        fading = rng.lognormal(0, 0.35, (frames, 1))
        range_m = np.linalg.norm(positions, axis=2)
        counts = rng.poisson(self.density * visibility * fading * 4.5 / (1 + range_m))
        at = np.repeat(np.arange(counts.size), counts.ravel())
        speeds = radial_mps.ravel()[at] + 0.3 * total_mps.ravel()[at] * rng.standard_normal(len(at))
        ghosts = rng.random(len(at)) < self.ghost_share
        body = self._measure(positions.reshape(-1, 3)[at], speeds, ghosts, rng)

        fixed_frame, fixed = np.nonzero(rng.random((frames, self.clutter)) < 0.8)
        false_frame = np.flatnonzero(rng.random(frames) < _FALSE_ALARMS)
        places = [self._reflectors()[fixed], rng.uniform(*_ROOM, (len(false_frame), 3))]
        bins = [rng.normal(0, 0.22, len(fixed)), rng.normal(0, 1.0, len(false_frame))]
        speeds = self.doppler_step_mps * np.concatenate(bins)
        room = self._measure(np.concatenate(places), speeds, np.zeros(len(speeds), bool), rng)

        frame_of = np.concatenate([at // counts.shape[1], fixed_frame, false_frame])
        points = np.concatenate([body, room])[np.argsort(frame_of, kind="stable")]
        return np.split(points, np.cumsum(np.bincount(frame_of, minlength=frames))[:-1])

    def maps(
        self, positions: Track, velocities: Track, rng: np.random.Generator
    ) -> NDArray[np.uint8]:
        """(frames, receivers, range, Doppler) in half decibels above the noise."""
        fixed = np.broadcast_to(self._reflectors(), (len(positions), self.clutter, 3))
        positions = np.concatenate([positions, fixed], axis=1)
        velocities = np.concatenate([velocities, np.zeros_like(fixed)], axis=1)
        range_m = np.linalg.norm(positions, axis=2, keepdims=True)
        speed_bin = _radial(positions, velocities)[..., None] / self.doppler_step_mps
        in_range = np.exp(-((np.arange(RANGE_BINS) - range_m / self.range_step_m) ** 2))
        in_speed = np.exp(-(_aliased(np.arange(DOPPLER_BINS) - speed_bin) ** 2))
        # Each receiver looks a little to one side, which is all that a map shows of angles.
        gains = np.exp(4 * (positions / range_m) @ _SQUINTS[: self.receivers].T)
        power = 400 * gains * rng.exponential(1, range_m.shape) / (0.5 + range_m) ** 2
        echoes = np.einsum("fsa,fsr->fars", power, in_range) @ in_speed[:, None]
        decibels = 10 * np.log10(1 + echoes + 0.3 * rng.exponential(1, echoes.shape))
        return np.asarray(np.minimum(2 * decibels, 255), np.uint8)

    def _reflectors(self) -> Track:
        return np.random.default_rng(3).uniform(*_ROOM, (self.clutter, 3))

    def _measure(
        self, places: Track, speeds: Track, ghosts: NDArray[np.bool_], rng: np.random.Generator
    ) -> NDArray[np.float32]:
        """Blur, quantise and misplace true points, into the columns of `Frame.points`."""
        count = len(places)
        range_m = np.linalg.norm(places, axis=1)
        angles = np.stack([np.arctan2(*places.T[:2]), np.arcsin(places[:, 2] / range_m)], 1)
        angles += _ANGLE_NOISE_RAD * rng.standard_normal((count, 2))
        angles[ghosts] = rng.uniform(-1.1, 1.1, (ghosts.sum(), 2))
        range_m += 0.03 * rng.standard_normal(count) + ghosts * rng.exponential(0.3, count)
        range_m = self.range_step_m * np.maximum(np.round(range_m / self.range_step_m), 1)
        azimuth, elevation = angles[:, 0], angles[:, 1] * self.elevation
        speed_bin = _aliased(np.round(speeds / self.doppler_step_mps) + DOPPLER_BINS / 2)
        strength = rng.lognormal(0, 0.75, count) * np.where(ghosts, 12, 36) / (1 + range_m)
        columns = [
            range_m * np.cos(elevation) * np.sin(azimuth),
            range_m * np.cos(elevation) * np.cos(azimuth),
            range_m * np.sin(elevation),
            self.doppler_step_mps * speed_bin,
            2 + np.round(strength),
        ]
        return np.stack(columns, 1).astype(np.float32)


def _radial(positions: Track, velocities: Track) -> Track:
    speeds: Track = (positions * velocities).sum(axis=2) / np.linalg.norm(positions, axis=2)
    return speeds


def _aliased(bins: Track) -> Track:
    """The signed speed, in steps, that a position along the Doppler axis stands for."""
    return bins % DOPPLER_BINS - DOPPLER_BINS / 2
