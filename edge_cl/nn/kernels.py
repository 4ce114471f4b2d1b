"""What surrounds a layer's matrix products. Arrays are C-contiguous; maps are (N, H, W, C).

Inner loops run from zero over one-dimensional slices: that is the form which LLVM vectorises.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl._util.jit import kernel

Floats = NDArray[np.float32]
ZERO = np.float32(0)
ONE = np.float32(1)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """C-contiguous, and a view where it can be. A file's arrays are read-only, and numba would
    compile a kernel again for those that are not."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view


@kernel
def im2col(maps: NDArray[Any], scale: np.float32, kh: int, kw: int, columns: Floats) -> None:
    """Write each position's zero-padded window, times `scale`, and then a 1 for the bias.

    `columns` is (N·H·W, kh·kw·C + 1).
    """
    count, height, width, channels = maps.shape
    lines = maps.reshape(count, height, width * channels)
    span = kw * channels
    for n in range(count):
        for y in range(height):
            for x in range(width):
                row = columns[(n * height + y) * width + x]
                left = (x - kw // 2) * channels
                first, last = max(0, -left), min(span, width * channels - left)
                for dy in range(kh):
                    part = row[dy * span : (dy + 1) * span]
                    source_y = y + dy - kh // 2
                    if 0 <= source_y < height:
                        part[:first] = 0
                        part[last:] = 0
                        source = lines[n, source_y, left + first : left + last]
                        target = part[first:last]
                        for i in range(last - first):
                            target[i] = np.float32(source[i]) * scale
                    else:
                        part[:] = 0
                row[kh * span] = 1


@kernel
def col2im(columns: Floats, kh: int, kw: int, maps: Floats) -> None:
    """The transpose of `im2col`: sum each window back into the place that it came from."""
    count, height, width, channels = maps.shape
    lines = maps.reshape(count, height, width * channels)
    lines[:] = 0
    span = kw * channels
    for n in range(count):
        for y in range(height):
            for x in range(width):
                row = columns[(n * height + y) * width + x]
                left = (x - kw // 2) * channels
                first, last = max(0, -left), min(span, width * channels - left)
                for dy in range(kh):
                    target_y = y + dy - kh // 2
                    if 0 <= target_y < height:
                        source = row[dy * span + first : dy * span + last]
                        target = lines[n, target_y, left + first : left + last]
                        for i in range(last - first):
                            target[i] += source[i]


@kernel
def relu_pool(sums: Floats, ph: int, pw: int, outputs: Floats) -> None:
    """outputs = max(0, the largest of each ph × pw block). Rows and columns left over drop out."""
    count, height, width, channels = outputs.shape
    for n in range(count):
        for y in range(height):
            for x in range(width):
                best = outputs[n, y, x]
                best[:] = 0
                for dy in range(ph):
                    for dx in range(pw):
                        source = sums[n, y * ph + dy, x * pw + dx]
                        for c in range(channels):
                            best[c] = source[c] if source[c] > best[c] else best[c]


@kernel
def sparse_layer(
    maps: Floats, scale: float, matrix: Floats, kh: int, kw: int, ph: int, pw: int
) -> Floats:
    """A convolution with its ReLU and pooling, that skips inputs of 0, as most are after a ReLU.

    A matrix product would spend longer repacking the weights than this takes for a few maps.
    Each position's other inputs are listed first, and then added in eight at a time.
    """
    count, height, width, channels = maps.shape
    sums = np.empty((count, height, width, matrix.shape[1]), np.float32)
    rows = np.zeros((height, width, channels + 8), np.uint32)
    values, lengths = np.empty(rows.shape, np.float32), np.empty((height, width), np.int64)
    for n in range(count):
        for y, x in np.ndindex(height, width):
            length, source, r, v = np.uint64(0), maps[n, y, x], rows[y, x], values[y, x]
            for c in range(channels):  # no branch, as none could be predicted
                r[length], v[length] = c, source[c] * np.float32(scale)
                length += np.uint64(source[c] != 0)
            lengths[y, x], v[length:] = length, 0
            for o in range(matrix.shape[1]):
                sums[n, y, x, o] = matrix[-1, o]
        for tap in range(kh * kw):
            weights = matrix[tap * channels :]
            dy, dx = tap // kw - kh // 2, tap % kw - kw // 2
            for y in range(max(dy, 0), height + min(dy, 0)):
                for x in range(max(dx, 0), width + min(dx, 0)):
                    target, r, v = sums[n, y - dy, x - dx], rows[y, x], values[y, x]
                    for i in range(0, lengths[y, x], 8):
                        r0, r1, r2, r3 = r[i], r[i + 1], r[i + 2], r[i + 3]
                        r4, r5, r6, r7 = r[i + 4], r[i + 5], r[i + 6], r[i + 7]
                        v0, v1, v2, v3 = v[i], v[i + 1], v[i + 2], v[i + 3]
                        v4, v5, v6, v7 = v[i + 4], v[i + 5], v[i + 6], v[i + 7]
                        for o in range(len(target)):
                            total = v0 * weights[r0, o] + v1 * weights[r1, o]
                            total += v2 * weights[r2, o] + v3 * weights[r3, o]
                            total += v4 * weights[r4, o] + v5 * weights[r5, o]
                            target[o] += total + v6 * weights[r6, o] + v7 * weights[r7, o]
    outputs = np.empty((count, height // ph, width // pw, matrix.shape[1]), np.float32)
    relu_pool(sums, ph, pw, outputs)
    return outputs


@kernel
def unpool(errors: Floats, outputs: Floats, sums: Floats, ph: int, pw: int, deltas: Floats) -> None:
    """Route each output's error to the first sum that gave it, if the ReLU let that through."""
    count, height, width, channels = outputs.shape
    if height * ph != sums.shape[1] or width * pw != sums.shape[2]:
        deltas[:] = 0
    pending = np.empty(channels, np.float32)
    for n in range(count):
        for y in range(height):
            for x in range(width):
                best, error = outputs[n, y, x], errors[n, y, x]
                for c in range(channels):
                    pending[c] = error[c] * (ONE if best[c] > 0 else ZERO)
                for dy in range(ph):
                    for dx in range(pw):
                        source = sums[n, y * ph + dy, x * pw + dx]
                        target = deltas[n, y * ph + dy, x * pw + dx]
                        for c in range(channels):
                            routed = pending[c] * (ONE if source[c] == best[c] else ZERO)
                            target[c] = routed
                            pending[c] -= routed
