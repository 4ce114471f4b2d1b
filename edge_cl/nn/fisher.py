"""The diagonal of the Fisher information, exactly: every take's and every class's own gradient.

F_i = mean_x Σ_y p(y|x) (∂ log p(y|x) / ∂θ_i)²
"""

import numpy as np

from edge_cl.nn.kernels import Floats
from edge_cl.nn.losses import Mask, softmax
from edge_cl.nn.network import CHUNK, Inputs, Network, backward, forward


def fisher_diagonal(network: Network, inputs: Inputs, active: Mask) -> Floats:
    """One value a parameter. `active`, of (classes,), marks those that y ranges over."""
    total = np.zeros_like(network.parameters)
    layers, totals = network.layers(), network.matrices_of(total)
    for start in range(0, len(inputs), CHUNK):
        probabilities = softmax(forward(layers, inputs[start : start + CHUNK]), active)
        for label in np.flatnonzero(active):
            errors = probabilities.copy()
            errors[:, label] = 0
            errors[:, label] = -errors.sum(axis=1)  # p − 1 would round to zero on a sure take
            errors *= np.sqrt(probabilities[:, label, None])
            backward(layers, errors)
            for layer, squares in zip(layers, totals, strict=True):
                layer.add_squared_gradients(squares)
    total /= len(inputs)
    return total
