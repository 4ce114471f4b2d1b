"""TI's frames: a magic word, a header, type-length-value items (TLVs) and padding."""

import struct
from collections.abc import Sequence

import numpy as np

from firmware_bridge.boards.base import Decoder
from firmware_bridge.boards.ti import points
from firmware_bridge.boards.ti.config import Axes
from firmware_bridge.boards.ti.extras import Extras
from firmware_bridge.frames import NO_POINTS, Frame

MAGIC = bytes([2, 1, 4, 3, 6, 5, 8, 7])
HEADER, TLV = struct.Struct("<8x8I"), struct.Struct("<2I")
PADDING = 32
XWR14XX = 0xA1443
POINTS, RANGE_DOPPLER, STATISTICS, SIDE_INFO = 1, 5, 6, 7
PACKED, SPHERICAL, PACKED_SPHERICAL = 301, 1000, 1020
POINT_TYPES = {POINTS, PACKED, SPHERICAL, PACKED_SPHERICAL}
ASSUMED_DOPPLER_STEP_MPS = 0.125
"""For SDK 1 and 2 with no .cfg: about what TI's visualizer sets unless told otherwise."""

_SIZE = struct.Struct("<12xI")
_COUNTING_HEADER = struct.Struct("<8x5I16xH2x")
_COUNTING_TYPES = {6: PACKED_SPHERICAL, 7: 1010, 8: 1011, 11: 1021}
_PACKINGS = {PACKED: (points.packed, 10), PACKED_SPHERICAL: (points.packed_spherical, 8)}
_AREA_SCANNER_HEADER_BYTES = 44
_LAST_SDK = 5


class TiDecoder(Decoder):
    """`axes` has an entry for each subframe, and is empty when there is no .cfg."""

    magic, header_bytes = MAGIC, HEADER.size

    def __init__(self, axes: Sequence[Axes] = ()) -> None:
        super().__init__()
        self._axes = dict(enumerate(axes))
        self._batch: list[tuple[Frame, bytes, bytes]] = []

    def size(self, buffer: bytes, start: int) -> int:
        size: int = _SIZE.unpack_from(buffer, start)[0]
        return size

    def feed(self, data: bytes, *, last: bool = False) -> list[Frame]:
        with np.errstate(all="ignore"):  # garbage is weeded out afterwards
            frames = super().feed(data, last=last)
            if self._batch:
                self._convert_batch()
        return frames

    def parse(self, packet: bytes) -> Frame | None:
        header = HEADER.unpack_from(packet)
        version, size, platform, number, _, detections, tlv_count, subframe = header
        if short_header := platform == XWR14XX:
            header = (*header[:-1], 0)
        tlvs = _walk(packet, HEADER.size - 4 * short_header, tlv_count)
        if (tlvs is None or size % PADDING) and _has_checksum(packet):
            return self._parse_people_counting(packet)
        if tlvs is None:
            if _walk(packet, _AREA_SCANNER_HEADER_BYTES, tlv_count):
                self._refuse("TI's area scanner lab")
            return None
        sdk = version >> 24
        if not 1 <= sdk <= _LAST_SDK:
            self._refuse(f"built on an unknown SDK (version word {version:#010x})")
            return None
        if STATISTICS in tlvs and len(tlvs[STATISTICS]) != 24:
            vital_signs = len(tlvs[STATISTICS]) == 128
            self._refuse("TI's vital signs lab" if vital_signs else "a lab with its own TLV 6")
            return None
        axes = self._axes.get(0 if short_header else subframe)
        frame = Frame(number, 0.0, NO_POINTS, None, None, Extras(header, tlvs, axes))
        if RANGE_DOPPLER in tlvs and not header[-1]:  # other subframes have other shapes
            _add_range_doppler(frame, axes)
        if not self._add_points(frame, tlvs, sdk, detections, axes):
            self._refuse("a lab with its own layout of points")
            return None
        return frame

    def _parse_people_counting(self, packet: bytes) -> Frame | None:
        """This lab has a longer header, its own type numbers, and lengths that count 8 more."""
        version, size, platform, number, _, tlv_count = _COUNTING_HEADER.unpack_from(packet)
        found = _walk(packet, _COUNTING_HEADER.size, tlv_count, TLV.size)
        if found is None:
            return None
        tlvs = {new: found[old] for old, new in _COUNTING_TYPES.items() if old in found}
        header = (version, size, platform, number, 0, 0, tlv_count, 0)
        frame = Frame(number, 0.0, extras=Extras(header, tlvs, None))
        return frame if self._add_points(frame, tlvs, version >> 24, 0, None) else None

    def _add_points(
        self, frame: Frame, tlvs: dict[int, bytes], sdk: int, count: int, axes: Axes | None
    ) -> bool:
        """False if the payload's size does not fit the layout that the header implies."""
        if payload := tlvs.get(POINTS) or tlvs.get(SPHERICAL):
            if sdk < 3:
                if len(payload) != 4 + points.INDEXED.itemsize * count:
                    return False
                step_mps = axes.doppler_step_mps if axes else ASSUMED_DOPPLER_STEP_MPS
                frame.points = points.without_garbage(points.indexed(payload, step_mps))
                return True
            side_info = tlvs.get(SIDE_INFO) or bytes(len(payload) // 4)
            if not len(payload) == 16 * count == 4 * len(side_info):
                return False
            if POINTS in tlvs:
                self._batch.append((frame, payload, side_info))
            else:
                frame.points = points.without_garbage(points.spherical(payload, side_info))
            return True
        for kind, (unpack, point_bytes) in _PACKINGS.items():
            if payload := tlvs.get(kind):
                if len(payload) < 20 or (len(payload) - 20) % point_bytes:
                    return False
                frame.points = points.without_garbage(unpack(payload))
        return True

    def _convert_batch(self) -> None:
        """One pass over the points of all new frames, as numpy's cost is mostly per call."""
        frames, payloads, side_infos = zip(*self._batch, strict=True)
        self._batch = []
        joined = b"".join(payloads)
        rows = points.cartesian(joined, b"".join(side_infos))
        sound, start = points.plausible(np.frombuffer(joined, "<f4")), 0
        for frame, payload in zip(frames, payloads, strict=True):
            end = start + len(payload) // 16
            frame.points = rows[start:end] if sound else points.without_garbage(rows[start:end])
            start = end

    def _refuse(self, firmware: str) -> None:
        self.foreign += 1
        self.foreign_firmware = firmware


def _walk(packet: bytes, at: int, count: int, excess: int = 0) -> dict[int, bytes] | None:
    """Payloads by type, or None unless the chain of TLVs ends just before the packet does."""
    tlvs, unpack = {}, TLV.unpack_from
    try:
        for _ in range(count):
            kind, length = unpack(packet, at)
            if length < excess:
                return None
            start = at + 8
            at = start + length - excess
            tlvs[kind] = packet[start:at]
    except struct.error:
        return None
    return tlvs if 0 <= len(packet) - at < PADDING else None


def _has_checksum(packet: bytes) -> bool:
    if len(packet) < _COUNTING_HEADER.size:
        return False
    total: int = sum(struct.unpack_from("<24H", packet))
    return (total >> 16) + (total & 0xFFFF) == 0xFFFF


def _add_range_doppler(frame: Frame, axes: Axes | None) -> None:
    unshifted = frame.extras.get("range_doppler_unshifted")
    if unshifted is None or unshifted.ndim != 2:
        return
    if axes is None or unshifted.shape == (axes.range_bins, axes.doppler_bins):
        frame.range_doppler = np.roll(unshifted, unshifted.shape[1] // 2, axis=1)[None]
