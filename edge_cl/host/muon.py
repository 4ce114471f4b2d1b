"""Muon (Jordan et al., 2024): momentum whose every direction takes a step of the same size.

torch's own reads only matrices, and always works in bfloat16, which most CPUs emulate slowly.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9
WEIGHT_DECAY = 0.1
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


class Muon:
    def __init__(self, weights: Iterable[Tensor]) -> None:
        self._momenta = {weight: torch.zeros_like(weight) for weight in weights}

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for weight, momentum in self._momenta.items():
            assert weight.grad is not None
            momentum.mul_(MOMENTUM).add_(weight.grad)
            ahead = weight.grad.add(momentum, alpha=MOMENTUM)
            update = orthogonalised(ahead.flatten(1)).view(weight.shape)
            weight.mul_(1 - rate * WEIGHT_DECAY).sub_(update, alpha=rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors, with singular values near 1. Fastest for a wide matrix."""
    linear, cubic, quintic = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, cubic * gram + quintic * gram @ gram, matrix, beta=linear)
    return matrix
