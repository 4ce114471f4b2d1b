"""Decoding speed against a per-point `struct.unpack` decoder: python -m benchmarks.decoding

Both turn the dense capture's bytes into each frame's (N, 5) float32 points, with linear
intensity, and both skip cut frames. Their results must agree.
"""

import struct
import time
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median

import numpy as np
from numpy.typing import NDArray

from benchmarks.data import unpacked
from firmware_bridge.boards.ti.decoder import MAGIC, TiDecoder
from firmware_bridge.recordings import CHUNK_BYTES

Clouds = Iterator[NDArray[np.float32]]
BASELINE = "per-point struct.unpack"
ROUNDS, PASSES = 21, 10
SERIAL_CHUNK_BYTES = 4096


def per_point(data: bytes) -> Clouds:
    """The usual hand-written decoder, with precompiled formats and no needless copies."""
    header, tlv, point, side = map(struct.Struct, ("<8x8I", "<2I", "<4f", "<2h"))
    start = data.find(MAGIC)
    while 0 <= start <= len(data) - header.size:
        _, size, _, _, _, count, tlvs, _ = header.unpack_from(data, start)
        following = data.find(MAGIC, start + len(MAGIC))
        if start + size <= (following if following >= 0 else len(data)):
            at, offsets = start + header.size, {}
            for _ in range(tlvs):
                kind, length = tlv.unpack_from(data, at)
                offsets[kind] = at + tlv.size
                at += tlv.size + length
            values: list[float] = []
            for index in range(count):
                values += point.unpack_from(data, offsets[1] + index * point.size)
                snr, _ = side.unpack_from(data, offsets[7] + index * side.size)
                values.append(10 ** (snr / 100))
            yield np.array(values, np.float32).reshape(-1, 5)
        start = following


def in_chunks(data: bytes, chunk_bytes: int) -> Clouds:
    decoder = TiDecoder()
    for at in range(0, len(data), chunk_bytes):
        for frame in decoder.feed(data[at : at + chunk_bytes]):
            yield frame.points


def main() -> None:
    data = (unpacked("captures") / "ti" / "sdk3.6_xwr1843_dense.dat").read_bytes()
    decoders: dict[str, Callable[[bytes], Clouds]] = {
        BASELINE: per_point,
        "edge-cl, as from a file": partial(in_chunks, chunk_bytes=CHUNK_BYTES),
        "edge-cl, as from a port": partial(in_chunks, chunk_bytes=SERIAL_CHUNK_BYTES),
    }
    expected = list(per_point(data))
    for decode in decoders.values():
        np.testing.assert_allclose(np.vstack(list(decode(data))), np.vstack(expected), rtol=1e-5)
    times_s: dict[str, list[float]] = {name: [] for name in decoders}
    for _ in range(ROUNDS):
        for name, decode in decoders.items():
            start_s = time.process_time()
            frames = sum(1 for _ in range(PASSES) for _ in decode(data))
            times_s[name].append((time.process_time() - start_s) / frames)
    print(f"{len(expected)} frames, {sum(map(len, expected))} points; median of {ROUNDS} rounds")
    for name, spent_s in times_s.items():
        ratio = median(times_s[BASELINE]) / median(spent_s)
        print(f"{name}: {median(spent_s) * 1e6:5.1f} µs a frame, {ratio:4.1f} times as fast")


if __name__ == "__main__":
    main()
