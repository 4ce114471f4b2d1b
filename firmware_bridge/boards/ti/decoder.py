"""TI's frames: a magic word, a header, type-length-value items (TLVs) and padding."""

import operator
import struct
from collections.abc import Sequence
from functools import reduce
from itertools import accumulate

import numpy as np

from firmware_bridge.boards.base import Decoder
from firmware_bridge.boards.ti import points
from firmware_bridge.boards.ti.config import Axes
from firmware_bridge.boards.ti.extras import Extras, Spans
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
_MAX_TLVS = 256
_LONG_BYTES = 1 << 15
# Wherever the magic word lies, one of these parts of it is an aligned 32-bit word.
_WORD_OFFSETS = {int.from_bytes(MAGIC[at : at + 4], "little"): at for at in range(4)}
_ABSENT = (0, 0)


class TiDecoder(Decoder):
    """`axes` has an entry for each subframe, and is empty when there is no .cfg."""

    magic, header_bytes = MAGIC, HEADER.size

    def __init__(self, axes: Sequence[Axes] = ()) -> None:
        super().__init__()
        self._axes = dict(enumerate(axes))
        self._batch: list[tuple[Frame, int, bytes, bytes]] = []

    def size(self, buffer: bytes, start: int) -> int:
        size: int = _SIZE.unpack_from(buffer, start)[0]
        return size

    def find_all(self, buffer: bytes) -> list[int]:
        """Searching is a quarter of the work, and numpy does a long search twice as fast."""
        if len(buffer) < _LONG_BYTES:
            return super().find_all(buffer)
        words = np.frombuffer(buffer, "<u4", len(buffer) // 4)
        (hits,) = reduce(operator.ior, (words == word for word in _WORD_OFFSETS)).nonzero()
        return [
            start
            for at, word in zip(hits.tolist(), words[hits].tolist(), strict=True)
            if buffer[(start := 4 * at - _WORD_OFFSETS[word]) : start + 8] == MAGIC
        ]

    def feed(self, data: bytes, *, last: bool = False) -> list[Frame]:
        frames = super().feed(data, last=last)
        if self._batch:
            self._convert_batch()
        return frames

    def parse(self, buffer: bytes, start: int, end: int) -> Frame | None:
        header = HEADER.unpack_from(buffer, start)
        version, size, platform, number, _, count, tlv_count, subframe = header
        if platform == XWR14XX:  # its header stops short of the subframe
            header, subframe = (*header[:-1], 0), 0
            spans = _walk(buffer, start + HEADER.size - 4, end, tlv_count)
        else:
            spans = _walk(buffer, start + HEADER.size, end, tlv_count)
        if (spans is None or size % PADDING) and _has_checksum(buffer[start:end]):
            return self._parse_people_counting(buffer[start:end])
        if spans is None:
            if _walk(buffer, start + _AREA_SCANNER_HEADER_BYTES, end, tlv_count):
                self._refuse("TI's area scanner lab")
            return None
        first, last = spans.get(STATISTICS, (0, 24))
        if last - first != 24:
            self._refuse(
                "TI's vital signs lab" if last - first == 128 else "a lab with its own TLV 6"
            )
            return None
        if not 1 <= (sdk := version >> 24) <= _LAST_SDK:
            self._refuse(f"built on an unknown SDK (version word {version:#010x})")
            return None
        axes = self._axes.get(subframe)
        extras = Extras(header, buffer, spans, axes)
        frame = Frame(number, 0.0, NO_POINTS, None, None, extras)
        if RANGE_DOPPLER in spans and not subframe:  # other subframes have other shapes
            _add_range_doppler(frame, axes)
        first, last = spans.get(POINTS, _ABSENT)
        if sdk >= 3 and last - first == 16 * count > 0:
            payload, (first, last) = buffer[first:last], spans.get(SIDE_INFO, _ABSENT)
            if last - first in (4 * count, 0):
                self._batch.append((frame, count, payload, buffer[first:last] or bytes(4 * count)))
                return frame
        return self._with_other_points(frame, extras, axes)

    def _parse_people_counting(self, packet: bytes) -> Frame | None:
        """This lab has a longer header, its own type numbers, and lengths that count 8 more."""
        version, size, platform, number, _, tlv_count = _COUNTING_HEADER.unpack_from(packet)
        found = _walk(packet, _COUNTING_HEADER.size, len(packet), tlv_count, TLV.size)
        if found is None:
            return None
        spans = {new: found[old] for old, new in _COUNTING_TYPES.items() if old in found}
        extras = Extras((version, size, platform, number, 0, 0, tlv_count, 0), packet, spans, None)
        return self._with_other_points(Frame(number, 0.0, extras=extras), extras, None)

    def _with_other_points(self, frame: Frame, extras: Extras, axes: Axes | None) -> Frame | None:
        """Every layout but SDK 3's own. A payload's size must fit what the header implies."""
        for kind in POINT_TYPES.intersection(extras.spans):
            if payload := extras.payload(kind):
                with np.errstate(all="ignore"):  # garbage is weeded out afterwards
                    cloud = _unpack(kind, payload, extras, axes)
                if cloud is None:
                    self._refuse("a lab with its own layout of points")
                    return None
                frame.points = points.without_garbage(cloud)
        return frame

    def _convert_batch(self) -> None:
        """One pass over the points of many frames, as numpy's cost is mostly per call."""
        frames, counts, payloads, side_infos = zip(*self._batch, strict=True)
        self._batch = []
        joined = b"".join(payloads)
        rows = points.cartesian(joined, b"".join(side_infos))
        sound, start = points.plausible(np.frombuffer(joined, "<f4")), 0
        for frame, end in zip(frames, accumulate(counts), strict=True):
            frame.points = rows[start:end] if sound else points.without_garbage(rows[start:end])
            start = end

    def _refuse(self, firmware: str) -> None:
        self.foreign += 1
        self.foreign_firmware = firmware


def _walk(buffer: bytes, at: int, end: int, count: int, excess: int = 0) -> Spans | None:
    """None unless a chain of `count` TLVs stops just short of `end`."""
    if count > _MAX_TLVS:
        return None
    spans, unpack, skip = {}, TLV.unpack_from, TLV.size - excess
    try:
        for _ in range(count):
            kind, length = unpack(buffer, at)
            spans[kind] = at + 8, (at := at + skip + length)
    except struct.error:
        return None
    return spans if 0 <= end - at < PADDING else None


def _unpack(kind: int, payload: bytes, extras: Extras, axes: Axes | None) -> points.Points | None:
    header, size = extras["header"], len(payload)
    if kind in _PACKINGS:
        unpack, point_bytes = _PACKINGS[kind]
        return unpack(payload) if size >= 20 and (size - 20) % point_bytes == 0 else None
    if kind == SPHERICAL:
        side_info = extras.payload(SIDE_INFO) or bytes(size // 4)
        fits = size % 16 == 0 and size == 4 * len(side_info)
        return points.spherical(payload, side_info) if fits else None
    count = int.from_bytes(payload[:2], "little")
    fits = count == header.detections and size == 4 + points.INDEXED.itemsize * count
    if header.version >> 24 < 3 and fits:
        return points.indexed(payload, axes.doppler_step_mps if axes else ASSUMED_DOPPLER_STEP_MPS)
    return None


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
