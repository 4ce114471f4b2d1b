"""The last layers as pre-training hands them over: a description and starting weights."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class LayerSpec:
    """A hidden layer. Each has a bias and a ReLU; a convolution keeps its input's size."""

    kind: Literal["conv", "dense"]
    outputs: int
    kernel: tuple[int, int] = (3, 3)
    """Height and width of a convolution, both odd."""
    pool: tuple[int, int] = (1, 1)
    """Max pooling after a convolution's ReLU."""


@dataclass(frozen=True, eq=False)
class Blueprint:
    """Everything between the latent and the output layer. Activations are (N, H, W, channels)."""

    latent_shape: tuple[int, int, int]
    latent_scale: float
    """The real value of one step of the uint8 latent."""
    layers: tuple[LayerSpec, ...] = ()
    weights: dict[str, NDArray[np.float32]] = field(default_factory=dict)
    """For layer i, `i/weight` of (kh, kw, inputs, outputs) or (inputs, outputs), and `i/bias`.

    Empty when the layers start at random.
    """
