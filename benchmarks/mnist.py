"""MNIST as latents, and what the reproductions on it share."""

from functools import cache
from typing import NamedTuple

import numpy as np

from benchmarks.data import ARCHIVES
from edge_cl.nn.blueprint import Blueprint, LayerSpec
from edge_cl.strategies.base import Labels, Latents

MLP = Blueprint((1, 1, 784), 1 / 255, (LayerSpec("dense", 400), LayerSpec("dense", 400)))
HELD_OUT = 10_000


class Digits(NamedTuple):
    latents: Latents
    labels: Labels


@cache
def load(validation: bool) -> tuple[Digits, Digits]:
    """Training and test digits. For choosing settings, the last training digits are the test."""
    with np.load(ARCHIVES / "mnist.npz") as file:
        train, test = (
            Digits(file[f"x_{side}"].reshape(-1, 1, 1, 784), file[f"y_{side}"].astype(np.int64))
            for side in ("train", "test")
        )
    if validation:
        return Digits(*(a[:-HELD_OUT] for a in train)), Digits(*(a[-HELD_OUT:] for a in train))
    return train, test
