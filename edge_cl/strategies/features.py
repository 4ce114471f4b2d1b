"""The frozen features that the closed-form head and the detector read."""

from functools import lru_cache
from math import prod

import numpy as np

from edge_cl._util.jit import kernel
from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import ZERO, Floats
from edge_cl.nn.network import Network
from edge_cl.strategies.base import Latents


class FrozenFeatures:
    """The latent, and the output of the last layers as pre-training left them, each scaled to
    unit length. With no last layers, the latent as it is."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.network = Network(blueprint)
        self.shapes = [blueprint.latent_shape]
        """(H, W, channels) of each part."""
        if blueprint.layers:
            self.shapes.append(self.network.feature_shape)
        self.width = sum(map(prod, self.shapes))

    def __call__(self, latents: Latents) -> Floats:
        """(N, width)."""
        if len(self.shapes) == 1:
            return self.network.features(latents)
        split = prod(self.shapes[0])
        parts = latents.reshape(len(latents), split), self.network.features(latents)
        features: Floats = np.concatenate(parts, axis=1, dtype=np.float32)
        scale_parts(features, split)
        return features


@lru_cache(maxsize=2)
def frozen_features(blueprint: Blueprint) -> FrozenFeatures:
    """One for all the versions of a model."""
    return FrozenFeatures(blueprint)


def to_unit_length(rows: Floats) -> Floats:
    """In place, for C-contiguous rows."""
    scale_parts(rows, 0)
    return rows


@kernel
def scale_parts(rows: Floats, split: int) -> None:
    """Scale what each row has before `split`, and what it has from there on, to unit length."""
    for n in range(len(rows)):
        _scale(rows[n, :split])
        _scale(rows[n, split:])


@kernel
def _scale(part: Floats) -> None:
    squares = ZERO
    for i in range(len(part)):
        squares += part[i] * part[i]
    scale = np.float32(1 / max(np.sqrt(squares), 1e-6))
    for i in range(len(part)):
        part[i] *= scale
