"""What TI frames reveal of their sensor when there is no .cfg."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.boards.ti import points
from firmware_bridge.boards.ti.decoder import POINT_TYPES, POINTS
from firmware_bridge.boards.ti.extras import Extras, Header
from firmware_bridge.clock import round_period
from firmware_bridge.frames import Frame, Sensor

_XWR16XX = 0xA1642
_MIN_SPEEDS, _MIN_RANGES = 5, 10


def infer_sensor(frames: Sequence[Frame]) -> Sensor:
    """Steps are given only where enough different values lie on one grid."""
    extras = [frame.extras for frame in frames if isinstance(frame.extras, Extras)]
    headers = [Header(*extra.header) for extra in extras]
    first = headers[0]
    range_step_m = doppler_step_mps = None
    cloud = np.concatenate([frame.points for frame in frames])
    if len({header.subframe for header in headers}) == 1:  # subframes have a grid each
        if sends_doppler_bins(frames):
            range_step_m = _range_per_bin(extras, cloud)
        else:
            range_step_m = _grid_step(np.linalg.norm(cloud[:, :3], axis=1), _MIN_RANGES)
            doppler_step_mps = _grid_step(np.append(cloud[:, 3], 0), _MIN_SPEEDS)
    return Sensor(
        board="ti",
        chip=f"xWR{'L' if first.version >> 24 == 5 else ''}{first.platform & 0xFFFF:x}",
        firmware="SDK {}.{}.{}.{}".format(*first.version.to_bytes(4, "big")),
        frame_period_s=_frame_period_s(headers),
        range_step_m=range_step_m,
        doppler_step_mps=doppler_step_mps,
    )


def sends_doppler_bins(frames: Sequence[Frame]) -> bool:
    """SDK 1 and 2 leave it to the reader to turn bins into speeds."""
    return bool(frames[0].extras["header"].version >> 24 < 3)


def withholds_points(frames: Sequence[Frame]) -> bool:
    """Whether the board detects things, or sends only unknown TLVs, yet never sends a point."""
    extras = [frame.extras for frame in frames if isinstance(frame.extras, Extras)]
    if any(POINT_TYPES & extra.spans.keys() for extra in extras):
        return False
    only_unknown = all(extra.spans and len(extra) == 1 for extra in extras)
    return only_unknown or any(extra["header"].detections for extra in extras)


def _frame_period_s(headers: Sequence[Header]) -> float | None:
    """From the processor's cycle counter, which some firmware leaves at zero."""
    first = headers[0]
    stamps = np.array([(h.number, h.cpu_cycles) for h in headers if h.subframe == first.subframe])
    steps, cycles = np.diff(stamps.astype(np.int64), axis=0).T
    cycles = cycles[steps == 1] % 2**32
    if not len(cycles):
        return None
    on_dsp = first.platform == _XWR16XX and first.version >> 24 < 3
    periods_s = cycles / (600e6 if on_dsp else 200e6)
    period_s = float(np.median(periods_s))
    steady = np.mean(np.abs(periods_s - period_s) < 0.1 * period_s) > 0.5
    return round_period(period_s) if steady and 0.002 < period_s < 5 else None


def _range_per_bin(extras: Sequence[Extras], cloud: NDArray[np.float32]) -> float | None:
    payloads = b"".join(extra.payload(POINTS)[4:] for extra in extras)
    bins = np.frombuffer(payloads, points.INDEXED)["range"]
    if len(bins) != len(cloud) or not (far := bins >= 8).any():
        return None
    return float(f"{np.median(np.linalg.norm(cloud[far, :3], axis=1) / bins[far]):.4g}")


def _grid_step(values: NDArray[Any], at_least: int) -> float | None:
    gaps = np.diff(np.sort(values).astype(float))
    gaps = gaps[gaps > 1e-4]
    if len(gaps) < at_least - 1:
        return None
    multiples = gaps / gaps.min()
    if np.abs(multiples - multiples.round()).max() > 0.05 or np.median(multiples) > 3:
        return None
    return float(f"{gaps.sum() / multiples.round().sum():.4g}")
