"""One layer's forward and backward pass. A dense layer is a convolution over one position."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.blueprint import LayerSpec
from edge_cl.nn.kernels import Floats, col2im, im2col, relu_pool, unpool

Shape = tuple[int, int, int]


@dataclass(frozen=True)
class Geometry:
    """The sizes of a layer. Its weights are one matrix, whose last row is the bias."""

    inputs: Shape
    channels: int
    kernel: tuple[int, int] = (1, 1)
    pool: tuple[int, int] = (1, 1)
    relu: bool = True

    @classmethod
    def dense(cls, inputs: int, outputs: int, relu: bool = True) -> "Geometry":
        return cls((1, 1, inputs), outputs, relu=relu)

    @classmethod
    def of(cls, spec: LayerSpec, inputs: Shape) -> "Geometry":
        if spec.kind == "dense":
            return cls.dense(prod(inputs), spec.outputs)
        geometry = cls(inputs, spec.outputs, spec.kernel, spec.pool)
        if prod(spec.kernel) % 2 == 0 or 0 in geometry.outputs:
            raise ValueError(f"{spec} needs an odd kernel and a pool that fits {inputs}")
        return geometry

    @cached_property
    def outputs(self) -> Shape:
        return self.inputs[0] // self.pool[0], self.inputs[1] // self.pool[1], self.channels

    @cached_property
    def matrix(self) -> tuple[int, int]:
        return prod(self.kernel) * self.inputs[2] + 1, self.channels

    def random_matrix(self, rng: np.random.Generator) -> Floats:
        """Uniform within ±1/√fan-in, as PyTorch starts a layer."""
        bound = (self.matrix[0] - 1) ** -0.5
        return rng.uniform(-bound, bound, self.matrix).astype(np.float32)


def matrices(vector: Floats, geometries: list[Geometry]) -> list[Floats]:
    """Views of the layers' matrices, which lie one after another from the start of `vector`."""
    views, start = [], 0
    for geometry in geometries:
        end = start + prod(geometry.matrix)
        views.append(vector[start:end].reshape(geometry.matrix))
        start = end
    return views


class Layer:
    """A layer at work. It owns buffers, so it serves one thread and each call reuses the last's."""

    def __init__(self, geometry: Geometry, matrix: Floats, input_scale: float = 1.0) -> None:
        self.geometry = geometry
        self.matrix = matrix
        self._scale = np.float32(input_scale)
        self._count = -1

    def _allocate(self, count: int) -> None:
        geometry = self.geometry
        height, width, _ = geometry.inputs
        self._count = count
        self._input_shape = (count, *geometry.inputs)
        rows = count * height * width
        self._sums, self._deltas = np.empty((2, rows, geometry.channels), np.float32)
        self._sum_maps = self._sums.reshape(count, height, width, geometry.channels)
        self._delta_maps = self._deltas.reshape(self._sum_maps.shape)
        self._outputs = np.empty((count, *geometry.outputs), np.float32)
        self._allocate_product(count)

    def _allocate_product(self, count: int) -> None:
        self._columns = np.empty((len(self._sums), len(self.matrix)), np.float32)
        self._column_errors: Floats | None = None

    def _write_sums(self, inputs: NDArray[Any]) -> None:
        im2col(inputs.reshape(self._input_shape), self._scale, *self.geometry.kernel, self._columns)
        np.matmul(self._columns, self.matrix, out=self._sums)

    def forward(self, inputs: NDArray[Any]) -> Floats:
        """Contiguous uint8 or float32 inputs to (N, H, W, channels), or (N, channels) if linear."""
        if len(inputs) != self._count:
            self._allocate(len(inputs))
        self._write_sums(inputs)
        if not self.geometry.relu:
            return self._sums
        relu_pool(self._sum_maps, *self.geometry.pool, self._outputs)
        return self._outputs

    def backward(self, errors: Floats) -> None:
        """Take the loss's gradient by the last outputs, in preparation for the methods below."""
        if self.geometry.relu:
            errors = errors.reshape(self._outputs.shape)
            unpool(errors, self._outputs, self._sum_maps, *self.geometry.pool, self._delta_maps)
        else:
            self._deltas = errors

    def write_gradient(self, gradient: Floats) -> None:
        """The gradient by the matrix, summed over the batch."""
        np.matmul(self._columns.T, self._deltas, out=gradient)

    def add_squared_gradients(self, total: Floats) -> None:
        """Add the square of each take's own gradient by the matrix."""
        if len(self._columns) == self._count:
            total += np.square(self._columns).T @ np.square(self._deltas)
            return
        takes = np.split(self._columns, self._count), np.split(self._deltas, self._count)
        for columns, deltas in zip(*takes, strict=True):
            gradient = columns.T @ deltas
            total += np.square(gradient, out=gradient)

    def input_errors(self) -> Floats:
        """The gradient by the scaled inputs, (N, H, W, channels)."""
        if self._column_errors is None:
            self._column_errors = np.empty((len(self._columns), len(self.matrix) - 1), np.float32)
            self._input_errors = np.empty(self._input_shape, np.float32)
        np.matmul(self._deltas, self.matrix[:-1].T, out=self._column_errors)
        if self.geometry.kernel == (1, 1):
            return self._column_errors.reshape(self._input_shape)
        col2im(self._column_errors, *self.geometry.kernel, self._input_errors)
        return self._input_errors


class Wiring:
    """Layers over one parameter vector. A subclass connects them in `forward` and `backward`."""

    def __init__(self, geometries: list[Geometry], parameters: Floats, scale: float = 1.0) -> None:
        """`scale` multiplies the first layer's inputs."""
        self.parameters = parameters
        self.layers = [
            Layer(geometries[i], matrix, 1.0 if i else scale)
            for i, matrix in enumerate(matrices(parameters, geometries))
        ]

    @cached_property
    def gradient(self) -> Floats:
        return np.zeros_like(self.parameters)

    def write_gradients(self) -> None:
        views = matrices(self.gradient, [layer.geometry for layer in self.layers])
        for layer, gradient in zip(self.layers, views, strict=True):
            layer.write_gradient(gradient)


def joined(parts: list[Floats]) -> Floats:
    """Matrices as one new parameter vector."""
    return np.concatenate([part.ravel() for part in parts])
