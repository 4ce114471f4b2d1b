"""A matrix in a byte a value, for statistics of more rows than a small device can hold."""

from collections.abc import Iterator

import numpy as np

from edge_cl.nn.kernels import Floats
from edge_cl.strategies.base import Labels

BLOCK_ROWS = 64
_TOP = np.float32(127)

Index = slice | Labels


def blocks(start: int, end: int) -> Iterator[slice]:
    return (slice(at, min(at + BLOCK_ROWS, end)) for at in range(start, end, BLOCK_ROWS))


class ByteRows:
    """Each row is rounded to 1/127 of its largest value. Products are made a block at a time."""

    __array_ufunc__ = None  # so that numpy leaves `array @ rows` to this class

    def __init__(self, count: int, width: int) -> None:
        self.shape = count, width
        self._levels, self._steps = np.zeros(self.shape, np.int8), np.ones((count, 1), np.float32)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Index) -> Floats:
        rows = self._levels[index].astype(np.float32)
        rows *= self._steps[index]
        return rows

    def __setitem__(self, index: Index, rows: Floats) -> None:
        steps = np.abs(rows).max(axis=1, keepdims=True, initial=1e-20) / _TOP
        self._levels[index], self._steps[index] = np.rint(rows / steps), steps

    def __matmul__(self, right: Floats) -> Floats:
        return np.concatenate([self[block] @ right for block in blocks(0, len(self))])

    def __rmatmul__(self, left: Floats) -> Floats:
        total = np.zeros((len(left), self.shape[1]), np.float32)
        for block in blocks(0, len(self)):
            total += left[:, block] @ self[block]
        return total

    @property
    def T(self) -> "_Transposed":
        return _Transposed(self)


class _Transposed:
    __array_ufunc__ = None

    def __init__(self, rows: ByteRows) -> None:
        self._rows = rows

    def __rmatmul__(self, left: Floats) -> Floats:
        return (self._rows @ left.T).T
