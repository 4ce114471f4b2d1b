"""Products of a few vectors with many long rows, of float32 or int16.

BLAS repacks the rows for each product, which for a lesson's dozen vectors takes longer than the
arithmetic. These kernels read four rows at a time as they lie, and keep their sums in registers.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl._util.jit import kernel
from edge_cl.nn.kernels import ZERO, Floats, read_only

Rows = NDArray[Any]
FEW_VECTORS = 48
"""Beyond so many, repacking pays."""


def products(vectors: Floats, rows: Rows) -> Floats:
    """(M, N): vectors · rowsᵀ, for (M, D) and (N, D)."""
    if len(vectors) > FEW_VECTORS:
        found: Floats = vectors @ rows.T
        return found
    return _products(read_only(vectors), read_only(rows))


def subtract_product(vectors: Floats, shares: Floats, rows: Rows) -> None:
    """vectors −= shares · rows, for C-contiguous (M, D), and (M, N) and (N, D)."""
    if len(vectors) > FEW_VECTORS:
        vectors -= shares @ rows
    else:
        _subtract_product(vectors, read_only(shares), read_only(rows))


@kernel
def _products(vectors: Floats, rows: Rows) -> Floats:
    """Blocks that pass the last vector or row repeat it."""
    found = np.empty((len(vectors), len(rows)), np.float32)
    last_vector, last_row = len(vectors) - 1, len(rows) - 1
    for i in range(0, len(rows), 4):
        i1, i2, i3 = min(i + 1, last_row), min(i + 2, last_row), min(i + 3, last_row)
        r0, r1, r2, r3 = rows[i], rows[i1], rows[i2], rows[i3]
        for j in range(0, len(vectors), 3):
            j1, j2 = min(j + 1, last_vector), min(j + 2, last_vector)
            a, b, c = vectors[j], vectors[j1], vectors[j2]
            a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = c0 = c1 = c2 = c3 = ZERO
            for k in range(len(a)):
                r = np.float32(r0[k])
                a0, b0, c0 = a0 + r * a[k], b0 + r * b[k], c0 + r * c[k]
                r = np.float32(r1[k])
                a1, b1, c1 = a1 + r * a[k], b1 + r * b[k], c1 + r * c[k]
                r = np.float32(r2[k])
                a2, b2, c2 = a2 + r * a[k], b2 + r * b[k], c2 + r * c[k]
                r = np.float32(r3[k])
                a3, b3, c3 = a3 + r * a[k], b3 + r * b[k], c3 + r * c[k]
            found[j, i], found[j, i1], found[j, i2], found[j, i3] = a0, a1, a2, a3
            found[j1, i], found[j1, i1], found[j1, i2], found[j1, i3] = b0, b1, b2, b3
            found[j2, i], found[j2, i1], found[j2, i2], found[j2, i3] = c0, c1, c2, c3
    return found


@kernel
def _subtract_product(vectors: Floats, shares: Floats, rows: Rows) -> None:
    """Blocks that pass the last vector or row have shares of 0 there."""
    padded = np.zeros((len(vectors) + 1, len(rows) + 3), np.float32)
    for j, i in np.ndindex(len(vectors), len(rows)):
        padded[j, i] = shares[j, i]
    spare, last = np.zeros(vectors.shape[1], np.float32), len(rows) - 1
    for i in range(0, len(rows), 4):
        r0, r1 = rows[i], rows[min(i + 1, last)]
        r2, r3 = rows[min(i + 2, last)], rows[min(i + 3, last)]
        for j in range(0, len(vectors), 2):
            a, b = vectors[j], vectors[j + 1] if j + 1 < len(vectors) else spare
            s, t = padded[j, i:], padded[j + 1, i:]
            a0, a1, a2, a3, b0, b1, b2, b3 = s[0], s[1], s[2], s[3], t[0], t[1], t[2], t[3]
            for k in range(len(a)):
                w, x = np.float32(r0[k]), np.float32(r1[k])
                y, z = np.float32(r2[k]), np.float32(r3[k])
                a[k] -= a0 * w + a1 * x + a2 * y + a3 * z
                b[k] -= b0 * w + b1 * x + b2 * y + b3 * z


def squares(rows: Rows) -> Floats:
    """(N,): each row's squared length."""
    return _squares(read_only(rows))


@kernel
def _squares(rows: Rows) -> Floats:
    found = np.empty(len(rows), np.float32)
    for i in range(len(rows)):
        row, total = rows[i], ZERO
        for k in range(len(row)):
            total += np.float32(row[k]) * np.float32(row[k])
        found[i] = total
    return found
