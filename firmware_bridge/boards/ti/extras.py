"""Everything in a TI frame besides its points, decoded only when it is asked for."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from firmware_bridge.boards.ti.config import Axes

Spans = dict[int, tuple[int, int]]
"""By type, where each TLV's payload starts and ends in a buffer."""


class Header(NamedTuple):
    """What follows the magic word. A plain tuple in this order will do."""

    version: int
    size: int
    platform: int
    number: int
    cpu_cycles: int
    detections: int
    tlv_count: int
    subframe: int


class Item(NamedTuple):
    """How to read one type of TLV."""

    name: str
    dtype: np.dtype[Any]
    rows: str | None = None
    """`range` or `tracks`: what the first axis of a map runs over."""
    single: bool = False


def _record(**fields: Any) -> np.dtype[Any]:
    return np.dtype(list(fields.items()))


_U8, _U16, _U32, _F32 = map(np.dtype, ("u1", "<u2", "<u4", "<f4"))
_IQ = _record(imag="<i2", real="<i2")
_TRACK = _record(
    id="<u4", position_m="<3f4", velocity_mps="<3f4", acceleration_mps2="<3f4",
    covariance="<16f4", gain="<f4", confidence="<f4",
)  # fmt: skip
_STATISTICS = _record(
    processing_us="<u4", transmit_us="<u4", frame_margin_us="<u4", chirp_margin_us="<u4",
    active_cpu_percent="<u4", idle_cpu_percent="<u4",
)  # fmt: skip
_LOW_POWER_STATISTICS = _record(
    processing_us="<u4", transmit_us="<u4", power="<4u2", celsius="<4i2"
)
_FEATURES = _record(low="<f4", high="<f4", power="<f4", mean="<f4", median="<f4", entropy="<f4")

ITEMS = {
    2: Item("range_profile", _U16),
    3: Item("noise_profile", _U16),
    4: Item("azimuth_map", _IQ, "range"),
    5: Item("range_doppler_unshifted", _U16, "range"),
    6: Item("statistics", _STATISTICS, single=True),
    7: Item("side_info", _record(snr_tenth_db="<i2", noise_tenth_db="<i2")),
    8: Item("azimuth_elevation_map", _IQ, "range"),
    9: Item("temperature", _record(status="<i4", uptime_ms="<u4", celsius="<10i2"), single=True),
    302: Item("range_profile", _U32),
    303: Item("minor_range_profile", _U32),
    304: Item("azimuth_map", _U32, "range"),
    305: Item("minor_azimuth_map", _U32, "range"),
    306: Item("statistics", _LOW_POWER_STATISTICS, single=True),
    308: Item("tracks", _TRACK),
    309: Item("track_index", _U8),
    310: Item("micro_doppler", _F32, "tracks"),
    311: Item("micro_doppler_features", _FEATURES),
    1010: Item("tracks", _TRACK),
    1011: Item("track_index", _U8),
    1012: Item("heights", _record(id="<u4", top_m="<f4", bottom_m="<f4")),
    1021: Item("presence", _U32, single=True),
}


class Extras(Mapping[str, Any]):
    """Read-only arrays by the names in `ITEMS`, and `header`. A map of unknown shape is flat."""

    __slots__ = ("_axes", "_buffer", "header", "spans")

    def __init__(
        self, header: tuple[int, ...], buffer: bytes, spans: Spans, axes: Axes | None
    ) -> None:
        self.header, self._buffer, self.spans, self._axes = header, buffer, spans, axes

    def payload(self, kind: int) -> bytes:
        """The bytes of a TLV of any type, known or not. Empty if the frame has none."""
        start, end = self.spans.get(kind, (0, 0))
        return self._buffer[start:end]

    def __getitem__(self, name: str) -> Any:
        if name == "header":
            return Header(*self.header)
        kind = self._kinds()[name]
        item = ITEMS[kind]
        values = np.frombuffer(self.payload(kind), item.dtype)
        if item.single:
            return values[0]
        rows = self._rows(item.rows)
        return (
            values.reshape(rows, -1) if rows and len(values) % rows == 0 < len(values) else values
        )

    def __iter__(self) -> Iterator[str]:
        return iter(["header", *self._kinds()])

    def __len__(self) -> int:
        return 1 + len(self._kinds())

    def _kinds(self) -> dict[str, int]:
        """The known TLVs that hold a whole number of their records."""
        kinds = {}
        for kind, (start, end) in self.spans.items():
            if item := ITEMS.get(kind):
                count, rest = divmod(end - start, item.dtype.itemsize)
                if not rest and (count == 1 or not item.single):
                    kinds[item.name] = kind
        return kinds

    def _rows(self, axis: str | None) -> int:
        if axis == "range":
            return len(self.get("range_profile", ())) or (
                self._axes.range_bins if self._axes else 0
            )
        return len(self.get("tracks", ())) if axis else 0
