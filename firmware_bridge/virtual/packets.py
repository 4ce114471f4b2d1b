"""Frames as each board would put them on the wire."""

import struct

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.boards import ld2410, ld2450
from firmware_bridge.boards.ti import decoder as ti
from firmware_bridge.frames import Frame

TI_VERSION, TI_PLATFORM = 0x03060000, 0xA6843
_TI_CLOCK_HZ = 200e6
_GATE_M = 0.75


def ti_packet(frame: Frame) -> bytes:
    """As an xWR6843 with SDK 3.6. A range-Doppler map is the first receiver's."""
    tlvs = {}
    if count := len(frame.points):
        side_info = np.zeros((count, 2), "<i2")
        side_info[:, 0] = np.round(100 * np.log10(np.maximum(frame.points[:, 4], 1e-3)))
        tlvs[ti.POINTS] = frame.points[:, :4].astype("<f4").tobytes()
        tlvs[ti.SIDE_INFO] = side_info.tobytes()
    if frame.range_doppler is not None:
        unshifted = np.fft.ifftshift(frame.range_doppler[0], axes=1)
        tlvs[ti.RANGE_DOPPLER] = unshifted.astype("<u2").tobytes()
    body = b"".join(ti.TLV.pack(kind, len(payload)) + payload for kind, payload in tlvs.items())
    body += bytes(-(ti.HEADER.size + len(body)) % ti.PADDING)
    size, cycles = ti.HEADER.size + len(body), round(frame.time_s * _TI_CLOCK_HZ) % 2**32
    header = (TI_VERSION, size, TI_PLATFORM, frame.number, cycles, count, len(tlvs), 0)
    return ti.MAGIC + ti.HEADER.pack(*header)[len(ti.MAGIC) :] + body


def ld2410_packet(frame: Frame, engineering: bool) -> bytes:
    """Each gate's energy grows with the speed, or for still ones the number, of its points."""
    gate = np.minimum(np.linalg.norm(frame.points[:, :3], axis=1) / _GATE_M, ld2410.GATES - 1)
    speeds = np.abs(frame.points[:, 3])
    sums = [
        np.bincount(gate.astype(int), w, ld2410.GATES) for w in (8 * speeds, 15 * (speeds == 0))
    ]
    gates = np.minimum(sums, 100).astype(np.uint8)
    moving, still = ((round(row.argmax() * _GATE_M * 100), row.max()) for row in gates)
    state = int(moving[1] > 0) + 2 * int(still[1] > 0)
    lists = bytes([ld2410.GATES - 1] * 2) + gates.tobytes() + bytes(2) if engineering else b""
    mode = ld2410.ENGINEERING if engineering else ld2410.BASIC
    target = (state, *moving, *still, moving[0])
    return (
        ld2410.REPORT.pack(ld2410.MAGIC, 13 + len(lists), mode, 0xAA, *target) + lists + ld2410.END
    )


def ld2450_packet(frame: Frame) -> bytes:
    """One target, in the middle of the moving points."""
    moving: NDArray[np.float32] = frame.points[frame.points[:, 3] != 0]
    slots = b""
    if len(moving):
        x_m, y_m, _, speed_mps, _ = np.median(moving, axis=0)
        values = (round(x_m * 1e3), round(y_m * 1e3), round(speed_mps * 1e2))
        slots = struct.pack("<4H", *(v + ld2450.POSITIVE if v > 0 else -v for v in values), 360)
    return ld2450.MAGIC + slots.ljust(3 * ld2450.SLOT.size, b"\0") + ld2450.END
