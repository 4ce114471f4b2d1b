"""The last layers and their output layer, with all weights in one flat vector."""

from collections.abc import Callable
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats, read_only, sparse_layer
from edge_cl.nn.layer import Geometry, Layer, matrices
from edge_cl.nn.winograd import FixedWinogradLayer, WinogradLayer, pays

Inputs = NDArray[Any]
"""(N, H, W, channels): uint8 latents, or float32 in the same steps (mixed or jittered ones)."""
SparseLayer = tuple[float, Floats, int, int, int, int]

BATCHED = 32
"""From this many takes on, matrix products beat `sparse_layer`."""
CHUNK = 32
"""Takes predicted at once, few enough for their columns to stay in the cache."""


def in_chunks(function: Callable[[Inputs], Floats], inputs: Inputs, width: int) -> Floats:
    """(N, width): what `function` gives for the inputs, fed to it a few at a time."""
    results = np.empty((len(inputs), width), np.float32)
    for start in range(0, len(inputs), CHUNK):
        chunk = np.ascontiguousarray(inputs[start : start + CHUNK])
        results[start : start + CHUNK] = function(chunk).reshape(len(chunk), width)
    return results


class Network:
    """Hidden layers as in a blueprint, then one output a class. Any thread may predict.

    `parameters` holds each hidden layer's matrix and then the head, so a new class appends to it.
    """

    def __init__(self, blueprint: Blueprint, parameters: Floats | None = None) -> None:
        """Wrap `parameters` without copying. By default: no classes, and `starting_weights`."""
        self.blueprint = blueprint
        self.hidden: list[Geometry] = []
        shape = blueprint.latent_shape
        for spec in blueprint.layers:
            self.hidden.append(Geometry.of(spec, shape))
            shape = self.hidden[-1].outputs
        self.feature_shape, self.feature_count = shape, prod(shape)
        self.shared = sum(prod(geometry.matrix) for geometry in self.hidden)
        """How many parameters come before the head."""
        if parameters is None:
            parameters = self.starting_weights(np.random.default_rng(0))
        self.parameters = parameters
        self.head = self.head_of(parameters)
        """(classes, features + 1) view of the output layer; the last column is the bias."""
        self.classes = len(self.head)
        self.geometries = [*self.hidden, Geometry.dense(self.feature_count, self.classes, False)]
        self.matrices = self.matrices_of(parameters)

    def starting_weights(self, rng: np.random.Generator) -> Floats:
        """The hidden layers' parameters: the blueprint's, or random ones if it has none."""
        vector, given = np.empty(self.shared, np.float32), self.blueprint.weights
        for i, matrix in enumerate(matrices(vector, self.hidden)):
            if given:
                matrix[:-1] = given[f"{i}/weight"].reshape(matrix[:-1].shape)
                matrix[-1] = given[f"{i}/bias"]
            else:
                matrix[:] = self.hidden[i].random_matrix(rng)
        return vector

    def head_of(self, vector: Floats) -> Floats:
        """The head's part of anything that has one value a parameter."""
        return vector[self.shared :].reshape(-1, self.feature_count + 1)

    def matrices_of(self, vector: Floats) -> list[Floats]:
        return [*matrices(vector, self.hidden), self.head_of(vector).T]

    def padded(self, vector: Floats, classes: int) -> Floats:
        """A copy of a per-parameter vector with zeros for new classes, up to `classes` in all."""
        result = np.zeros(self.shared + classes * (self.feature_count + 1), np.float32)
        result[: len(vector)] = vector
        return result

    def dropped(self, vector: Floats, label: int) -> Floats:
        """A copy of a per-parameter vector without one class's part."""
        start = self.shared + label * (self.feature_count + 1)
        return np.delete(vector, slice(start, start + self.feature_count + 1))

    def grown(self, classes: int, rng: np.random.Generator | None = None) -> "Network":
        """A copy to train, with `classes` outputs. New ones start at zero, or at random with `rng`.

        Fine-tuning forgets less from random rows. With no hidden layers they are always zero.
        """
        network = Network(self.blueprint, self.padded(self.parameters, classes))
        if rng is not None and self.hidden:
            new = Geometry.dense(self.feature_count, classes - self.classes)
            network.head[self.classes :] = new.random_matrix(rng).T
        return network

    def restarted(self, rng: np.random.Generator) -> "Network":
        """The same layers at their `starting_weights`, with no classes."""
        return Network(self.blueprint, self.starting_weights(rng))

    def without(self, label: int) -> "Network":
        return Network(self.blueprint, self.dropped(self.parameters, label))

    def head_alone(self) -> "Network":
        """The output layer as a network over `features`. It shares this one's parameters."""
        return Network(Blueprint((1, 1, self.feature_count), 1.0), self.parameters[self.shared :])

    def layers(self, batched: type[Layer] = Layer) -> list[Layer]:
        """Every layer, the head last, with buffers of its own; of the `batched` kind if it pays."""
        scales = [self.blueprint.latent_scale] + [1.0] * len(self.hidden)
        return [
            (batched if pays(geometry) else Layer)(geometry, matrix, scale)
            for geometry, matrix, scale in zip(self.geometries, self.matrices, scales, strict=True)
        ]

    def features(self, inputs: Inputs) -> Floats:
        """(N, features): what the output layer sees, flattened from (H, W, channels)."""
        if not self.hidden:
            flat = inputs.reshape(len(inputs), self.feature_count)
            return np.multiply(flat, self.blueprint.latent_scale, dtype=np.float32)
        if len(inputs) >= BATCHED:
            layers = self.layers(FixedWinogradLayer)[:-1]
            return in_chunks(lambda chunk: forward(layers, chunk), inputs, self.feature_count)
        maps: Floats = inputs.astype(np.float32, order="C")
        for geometry, arguments in zip(self.hidden, self.sparse_layers, strict=True):
            maps = sparse_layer(maps.reshape(len(maps), *geometry.inputs), *arguments)
        return maps.reshape(len(maps), self.feature_count)

    @cached_property
    def sparse_layers(self) -> list[SparseLayer]:
        """The arguments of `sparse_layer` for each hidden layer."""
        views = matrices(read_only(self.parameters), self.hidden)
        scale = float(self.blueprint.latent_scale)
        return [
            (1.0 if i else scale, views[i], *geometry.kernel, *geometry.pool)
            for i, geometry in enumerate(self.hidden)
        ]

    @cached_property
    def fixed_head(self) -> Floats:
        return read_only(self.head)

    def logits(self, inputs: Inputs) -> Floats:
        """(N, classes)."""
        if len(inputs) >= BATCHED:
            layers = self.layers(FixedWinogradLayer)
            return in_chunks(lambda chunk: forward(layers, chunk), inputs, self.classes)
        return self.features(inputs) @ self.head[:, :-1].T + self.head[:, -1]

    def weights(self) -> dict[str, Floats]:
        """As in `Blueprint.weights`, with `head/weight` of (features, classes) and `head/bias`."""
        named = {"head/weight": self.head[:, :-1].T, "head/bias": self.head[:, -1]}
        for i, (spec, matrix) in enumerate(zip(self.blueprint.layers, self.matrices, strict=False)):
            window = spec.kernel if spec.kind == "conv" else ()
            named[f"{i}/weight"] = matrix[:-1].reshape(*window, -1, spec.outputs)
            named[f"{i}/bias"] = matrix[-1]
        return named


def forward(layers: list[Layer], inputs: Inputs) -> Floats:
    for layer in layers:
        inputs = layer.forward(inputs)
    return inputs


def backward(layers: list[Layer], errors: Floats) -> None:
    """Carry the outputs' errors down to every layer. The first one's inputs need none."""
    for layer in layers[:0:-1]:
        layer.backward(errors)
        errors = layer.input_errors()
    layers[0].backward(errors)


class Backprop:
    """A network being trained in place, with the buffers for that."""

    def __init__(self, network: Network) -> None:
        self.parameters = network.parameters
        self.gradient = np.zeros_like(network.parameters)
        self._layers = network.layers(WinogradLayer)
        self._gradients = network.matrices_of(self.gradient)

    def forward(self, inputs: Inputs) -> Floats:
        return forward(self._layers, inputs)

    def backward(self, errors: Floats) -> None:
        backward(self._layers, errors)
        for layer, gradient in zip(self._layers, self._gradients, strict=True):
            layer.write_gradient(gradient)
