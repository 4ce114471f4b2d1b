"""TI's five ways of packing points, each turned into the columns of `Frame.points`."""

import math
import struct
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frames import POINT_LIMITS

Points = NDArray[np.float32]
INDEXED = np.dtype([("range", "<u2"), ("doppler", "<i2"), ("peak", "<u2"), ("xyz", "<i2", 3)])
_PACKED = np.dtype([("xyz", "<i2", 3), ("speed", "<i2"), ("snr", "u1"), ("noise", "u1")])
_PACKED_SPHERICAL = np.dtype(
    [("elevation", "i1"), ("azimuth", "i1"), ("speed", "<i2"), ("range", "<u2"), ("snr", "<u2")]
)
_XYZV = np.dtype("V16")  # copied as one item, as numpy is slow over rows of four
_MAX_SNR_DB = 200
_EXPONENT_PER_DB = math.log(10) / 10
_LOWEST_LIMIT = float(POINT_LIMITS.min())


def cartesian(payload: bytes, side_info: bytes) -> Points:
    """SDK 3 and later. The payloads of many frames may be joined."""
    count = len(payload) // 16
    points = np.empty((count, 5), np.float32)
    np.ndarray(count, _XYZV, points, 0, (20,))[:] = np.frombuffer(payload, _XYZV)
    points[:, 4] = _intensities().take(np.frombuffer(side_info, "<u2")[::2])
    return points


def indexed(payload: bytes, doppler_step_mps: float) -> Points:
    """SDK 1 and 2, which send a Doppler bin in place of a speed."""
    (fraction_bits,) = struct.unpack_from("<H", payload, 2)
    raw = np.frombuffer(payload, INDEXED, offset=4)
    return _columns(raw["xyz"] * 0.5**fraction_bits, raw["doppler"] * doppler_step_mps, raw["peak"])


def packed(payload: bytes) -> Points:
    """MMWAVE-L-SDK."""
    metres, speed, snr_db = struct.unpack_from("<3f", payload)
    raw = np.frombuffer(payload, _PACKED, offset=20)
    return _columns(raw["xyz"] * metres, raw["speed"] * speed, _linear(raw["snr"], snr_db))


def packed_spherical(payload: bytes) -> Points:
    """People tracking, whose SNR is linear already."""
    units = np.frombuffer(payload, "<f4", 5).astype(float)
    raw = np.frombuffer(payload, _PACKED_SPHERICAL, offset=20)
    fields = zip(_PACKED_SPHERICAL.names or (), units, strict=True)
    elevation, azimuth, speed, range_m, snr = (raw[name] * unit for name, unit in fields)
    return _columns(_xyz(range_m, azimuth, elevation), speed, snr)


def spherical(payload: bytes, side_info: bytes) -> Points:
    """People tracking, unpacked: range, azimuth and elevation stand where x, y and z would."""
    points = cartesian(payload, side_info)
    points[:, :3] = _xyz(*points[:, :3].T)
    return points


def plausible(values: NDArray[np.float32]) -> bool:
    """A quick test that no coordinate or speed is garbage. Far points fail it too."""
    return bool(-_LOWEST_LIMIT < values[values.argmin()] <= values[values.argmax()] < _LOWEST_LIMIT)


def without_garbage(points: Points) -> Points:
    """There is no checksum, so a flipped bit can put a point anywhere."""
    keep = (np.abs(points) <= POINT_LIMITS).all(axis=1)
    return points if keep.all() else points[keep]


@cache
def _intensities() -> NDArray[np.float32]:
    """By the bits of an SNR in tenths of a dB."""
    return _linear(np.arange(1 << 16, dtype=np.uint16).view(np.int16), 0.1)


def _linear(snr: NDArray[Any], step_db: float) -> NDArray[np.float32]:
    linear = snr.astype(np.float32)
    linear *= step_db * _EXPONENT_PER_DB
    np.exp(np.minimum(linear, _MAX_SNR_DB * _EXPONENT_PER_DB, out=linear), out=linear)
    return linear


def _xyz(range_m: NDArray[Any], azimuth: NDArray[Any], elevation: NDArray[Any]) -> NDArray[Any]:
    ground_m = range_m * np.cos(elevation)
    axes = ground_m * np.sin(azimuth), ground_m * np.cos(azimuth), range_m * np.sin(elevation)
    return np.stack(axes, axis=1)


def _columns(xyz: NDArray[Any], speed: NDArray[Any], intensity: NDArray[Any]) -> Points:
    points = np.empty((len(xyz), 5), np.float32)
    points[:, :3], points[:, 3], points[:, 4] = xyz, speed, intensity
    return points
