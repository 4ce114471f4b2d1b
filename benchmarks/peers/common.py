"""What every contender is given. Peers import this, so it needs numpy alone."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

BATCH, MOMENTUM, WEIGHT_DECAY = 32, 0.9, 5e-4


class Layer(NamedTuple):
    """A layer. All but a network's last have a ReLU."""

    weight: np.ndarray
    """(inputs, outputs), or (kh, kw, inputs, outputs) for a convolution that keeps its size."""
    bias: np.ndarray
    pool: tuple[int, int] = (1, 1)


@dataclass(frozen=True)
class Net:
    """Layers over (H, W, channels) inputs times `scale`. Maps are flattened in that order."""

    shape: tuple[int, int, int]
    scale: float
    layers: list[Layer]

    @property
    def arrays(self) -> list[np.ndarray]:
        return [array for layer in self.layers for array in layer[:2]]

    def holding(self, arrays: list[np.ndarray]) -> "Net":
        """This shape with other values, in the order of `arrays`."""
        pairs = zip(self.layers, arrays[::2], arrays[1::2], strict=True)
        return replace(self, layers=[Layer(w, b, layer.pool) for layer, w, b in pairs])

    def grown(self, classes: int) -> "Net":
        *hidden, weight, bias = self.arrays
        more = (0, classes - len(bias))
        return self.holding([*hidden, np.pad(weight, [(0, 0), more]), np.pad(bias, more)])


class Trainer(Protocol):
    """SGD with momentum and weight decay on the mean cross-entropy.

    `Trainer(net, form, scales)`: with `scales`, one for each weight, it follows AR1* and sums SI's
    path integral. `form` is one of the ways in which a framework can write the network.
    """

    def prepared(self, inputs: np.ndarray) -> Any:
        """The inputs in the type and layout that suit the framework best."""

    def fit(self, pool: Any, labels: np.ndarray, draws: np.ndarray, rates: list[float]) -> None:
        """One step for each row of `draws`, which holds indices into the prepared `pool`."""

    def result(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """The weights and the path integrals, laid out as `Net.arrays`."""


def balanced(labels: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
    """(steps, BATCH) draws in which the classes take turns. `labels` are sorted."""
    _, starts, counts = np.unique(labels, return_index=True, return_counts=True)
    classes = np.arange(steps * BATCH).reshape(steps, BATCH) % len(counts)
    return starts[classes] + rng.integers(counts[classes])


def falling(rate: float, steps: int) -> list[float]:
    return [rate * (1 - step / steps) for step in range(steps)]
