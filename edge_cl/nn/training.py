"""The training loop. Methods differ only in the minibatches, losses and optimiser they pass in."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from math import isfinite
from typing import NamedTuple, Protocol

import numpy as np

from edge_cl.nn.kernels import Floats
from edge_cl.nn.losses import Loss
from edge_cl.nn.network import Inputs
from edge_cl.nn.optimisers import Optimiser
from firmware_bridge.errors import UserError


class Trainable(Protocol):
    parameters: Floats

    @property
    def gradient(self) -> Floats: ...

    def forward(self, inputs: Inputs) -> Floats:
        """(N, outputs)."""

    def backward(self, errors: Floats) -> None:
        """Fill `gradient`, given the loss's gradient by the last outputs."""


class Batch(NamedTuple):
    inputs: Inputs
    losses: Sequence[Loss]
    """The terms that are summed."""


def train(model: Trainable, batches: Iterable[Batch], optimiser: Optimiser) -> list[float]:
    """Take one step a minibatch, changing the model in place. Returns each step's loss."""
    history: list[float] = []
    for inputs, losses in batches:
        outputs = model.forward(inputs)
        errors = np.zeros(outputs.shape, np.float32)
        loss = 0.0
        for term in losses:
            loss += term.add_errors(outputs, errors)
        model.backward(errors)
        optimiser.step(model.parameters, model.gradient)
        history.append(loss)
        if not isfinite(loss):
            break
    if not np.isfinite(model.parameters).all():
        raise UserError("Training diverged, so nothing was learned; lower the `rate` setting.")
    return history


def mapped(function: Callable[[Inputs], Inputs], batches: Iterable[Batch]) -> Iterator[Batch]:
    """The minibatches as they come out of frozen layers."""
    return (Batch(function(inputs), losses) for inputs, losses in batches)
