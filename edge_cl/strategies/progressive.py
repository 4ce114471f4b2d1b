"""Progressive Neural Networks: a new column of the last layers for each task.

    h_i^k = f(W_i^k h_(i−1)^k + Σ_(j<k) U_i^(k,j) h_(i−1)^j)

Earlier columns are frozen. W and the lateral connections U are one matrix over the columns'
activations side by side; W starts from the pre-trained layer and U from zero.

Rusu et al., Progressive neural networks, 2016.
"""

from dataclasses import replace
from math import prod
from typing import ClassVar

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.layer import Geometry, Wiring, joined, matrices
from edge_cl.nn.network import Inputs, Network, in_chunks
from edge_cl.strategies.base import Latents, Lesson, State
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, run_adam
from edge_cl.strategies.isolation import Isolation, numbered


class Column(Wiring):
    """A column, and through `earlier` all those before it."""

    earlier: "Column | None" = None

    def activations(self, inputs: Inputs) -> list[Floats]:
        """Each layer's outputs, after those of the earlier columns along the channels."""
        beside = self.earlier.activations(inputs) if self.earlier else []
        results = []
        for i, layer in enumerate(self.layers):
            inputs = layer.forward(inputs)
            if i < len(beside):
                inputs = np.concatenate([beside[i], inputs], axis=-1)
            results.append(inputs)
        return results

    def forward(self, inputs: Inputs) -> Floats:
        return self.activations(inputs)[-1]

    def backward(self, errors: Floats) -> None:
        for layer, below in zip(self.layers[:0:-1], self.layers[-2::-1], strict=True):
            layer.backward(errors)
            height, width, channels = below.geometry.outputs
            all_columns = layer.input_errors().reshape(len(errors), height, width, -1)
            errors = np.ascontiguousarray(all_columns[..., -channels:])
        self.layers[0].backward(errors)
        self.write_gradients()


class Progressive(Isolation):
    name = "progressive"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self._plain = Network(blueprint)
        self.columns: tuple[Floats, ...] = ()

    def _widened(self, geometries: list[Geometry], part: int) -> list[Geometry]:
        """Every layer but the first also sees the `part` columns before its own."""
        return geometries[:1] + [
            replace(g, inputs=(*g.inputs[:2], g.inputs[2] * (part + 1))) for g in geometries[1:]
        ]

    def _column(self, part: int, geometries: list[Geometry], parameters: Floats) -> Column:
        column = Column(self._widened(geometries, part), parameters, self.blueprint.latent_scale)
        if part:
            column.earlier = self._column(part - 1, self._plain.hidden, self.columns[part - 1])
        return column

    def new_column(self, classes: int, rng: np.random.Generator) -> Column:
        """The next task's column, its head included."""
        part, hidden = len(self.columns), self._plain.hidden
        geometries = [*hidden, Geometry.dense(self._plain.feature_count, classes, relu=False)]
        parts = [np.zeros(g.matrix, np.float32) for g in self._widened(geometries, part)]
        for i, own in enumerate(matrices(self._plain.starting_weights(rng), hidden)):
            channels = hidden[i - 1].channels if i else len(own) - 1
            weights = own[:-1].reshape(-1, channels, own.shape[1])
            parts[i][:-1].reshape(len(weights), -1, own.shape[1])[:, -channels:] = weights
            parts[i][-1] = own[-1]
        return self._column(part, geometries, joined(parts))

    def build(self, lesson: Lesson, rng: np.random.Generator) -> Floats:
        column = self.new_column(len(lesson.class_tasks), rng)
        run_adam(column, self.batches(lesson, rng), self.settings)
        head = column.layers[-1].matrix
        self.columns += (column.parameters[: -prod(head.shape)].copy(),)
        return head.T.copy()

    def features(self, part: int, latents: Latents) -> Floats:
        if not self._plain.hidden:
            return self._plain.features(latents)
        column = self._column(part, self._plain.hidden, self.columns[part])
        return in_chunks(column.forward, latents, self._plain.feature_count * (part + 1))

    def state(self) -> State:
        return super().state() | {f"column/{k}": column for k, column in enumerate(self.columns)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.columns = numbered(state, "column")
