"""A convolution over a small map with a quarter of the multiplications.

A convolution multiplies two polynomials. Evaluate both at a few points, multiply the values there,
and interpolate: a 3 × 3 kernel over a 4 × 4 map takes 36 products of channels instead of 144.

    sums = A · ((B · maps) ∘ (G · weights))        ∘ is one matrix product a point

The weights are evaluated at every step, which pays for a minibatch but not for a single take.

Lavin and Gray, Fast algorithms for convolutional neural networks, 2016.
"""

from functools import cache
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.kernels import Floats
from edge_cl.nn.layer import Geometry, Layer

LINE_BYTES = 64
POINTS = (0, 1, -1, 0.5, -2)
"""With infinity, six along each axis. More would lose too many of float32's digits."""


@cache
def pays(geometry: Geometry) -> bool:
    sizes, kernel = geometry.inputs[:2], geometry.kernel
    points = [size + taps - 1 for size, taps in zip(sizes, kernel, strict=True)]
    return max(points) <= len(POINTS) + 1 and 2 * prod(points) <= prod(sizes) * prod(kernel)


def _along_one_axis(size: int, taps: int) -> list[NDArray[Any]]:
    """B, G and A. The value at infinity is a polynomial's leading coefficient."""
    if taps == 1:
        return [np.eye(size), np.ones((size, 1)), np.eye(size)]
    count = size + taps - 1
    maps, weights, products = (
        np.vstack([np.vander(POINTS[: count - 1], terms, increasing=True), np.eye(terms)[-1]])
        for terms in (size, taps, count)
    )
    return [maps, weights[:, ::-1], np.linalg.inv(products)[taps // 2 : taps // 2 + size]]


@cache
def _transforms(geometry: Geometry) -> list[Floats]:
    rows, columns = map(_along_one_axis, geometry.inputs[:2], geometry.kernel)
    *evaluations, to_sums = (np.kron(a, b) for a, b in zip(rows, columns, strict=True))
    with_bias = np.pad(to_sums, ((0, 0), (0, 1)), constant_values=1)
    return [matrix.astype(np.float32) for matrix in (*evaluations, with_bias)]


def _aligned(shape: tuple[int, ...]) -> Floats:
    """A buffer that starts on a cache line. One that does not can slow a step by a fifth."""
    spare = np.empty(prod(shape) + LINE_BYTES // 4, np.float32)
    start = -spare.ctypes.data % LINE_BYTES // 4
    return spare[start : start + prod(shape)].reshape(shape)


class WinogradLayer(Layer):
    """Values at the points are (points, N, channels); the bias rides along as one point more."""

    learning = True

    def __init__(self, geometry: Geometry, matrix: Floats, input_scale: float = 1.0) -> None:
        super().__init__(geometry, matrix, input_scale)
        to_points, self._from_weights, self._to_sums = _transforms(geometry)
        self._from_maps = to_points * self._scale
        shape = len(to_points), geometry.inputs[2], geometry.channels
        self._weight_values = _aligned(shape)
        self._stale = True

    def _allocate_product(self, count: int) -> None:
        points, positions = self._from_maps.shape
        inputs, outputs = self.geometry.inputs[2], self.geometry.channels
        self._maps = _aligned((count, positions, inputs))
        self._map_values = _aligned((points, count, inputs))
        self._products = _aligned((points + 1, count, outputs))

    def _write_sums(self, inputs: NDArray[Any]) -> None:
        np.copyto(self._maps, inputs.reshape(self._maps.shape))
        np.matmul(self._from_maps, self._maps, out=self._map_values.swapaxes(0, 1))
        if self._stale:
            points, taps = self._from_weights.shape
            values = self._weight_values.reshape(points, -1)
            np.matmul(self._from_weights, self.matrix[:-1].reshape(taps, -1), out=values)
            self._stale = self.learning
        np.matmul(self._map_values, self._weight_values, out=self._products[:-1])
        self._products[-1] = self.matrix[-1]
        np.matmul(self._to_sums, self._products.swapaxes(0, 1), out=self._by_take(self._sums))

    def _by_take(self, rows: Floats) -> Floats:
        return rows.reshape(self._count, -1, self.geometry.channels)

    def backward(self, errors: Floats) -> None:
        """From here on, `_products` holds the gradient by them."""
        super().backward(errors)
        np.matmul(self._to_sums.T, self._by_take(self._deltas), out=self._products.swapaxes(0, 1))

    def input_errors(self) -> Floats:
        by_values = self._products[:-1] @ self._weight_values.swapaxes(1, 2)
        by_maps: Floats = _transforms(self.geometry)[0].T @ by_values.swapaxes(0, 1)
        return by_maps.reshape(self._input_shape)

    def write_gradient(self, gradient: Floats) -> None:
        """Call it last: it reuses the weights' values as a buffer that is already in the cache."""
        points, taps = self._from_weights.shape
        by_values = self._weight_values
        np.matmul(self._map_values.transpose(0, 2, 1), self._products[:-1], out=by_values)
        by_taps = gradient[:-1].reshape(taps, -1)
        np.matmul(self._from_weights.T, by_values.reshape(points, -1), out=by_taps)
        self._products[-1].sum(axis=0, out=gradient[-1])


class FixedWinogradLayer(WinogradLayer):
    """For predicting: the weights are evaluated once for all calls."""

    learning = False
