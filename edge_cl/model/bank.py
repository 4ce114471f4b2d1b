"""Maps of ordinary life and of many gestures, from which any point-cloud trunk gets a reference.

They are coarse histograms of varied and mirrored takes, and hold no recorded point.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from edge_cl._util.threads import one_blas_thread
from edge_cl.model.byte_rows import Index
from edge_cl.model.reference import Reference
from edge_cl.model.trunk import Trunk
from edge_cl.nn.kernels import Floats
from edge_cl.nn.network import in_chunks
from edge_cl.radar.encoder import Maps
from edge_cl.radar.points import PointEncoder
from edge_cl.strategies.base import Labels, Latents
from edge_cl.strategies.features import FrozenFeatures

POINT_BANK = Path(__file__).with_name("point-bank.npz")
BANK_ENCODER = PointEncoder()
STEP = 17
"""Sixteen levels are stored, two to a byte."""
MOST_VALUES = 13_000_000
BATCH_MAPS = 8  # ONNX Runtime keeps the memory of its largest batch


@dataclass(frozen=True, eq=False)
class Bank:
    life: Maps
    gestures: Maps
    labels: Labels
    """The class of each of `gestures`."""

    @classmethod
    def read(cls, path: Path = POINT_BANK) -> "Bank":
        with np.load(path) as file:
            return cls(_unpacked(file["life"]), _unpacked(file["gestures"]), file["labels"])

    def write(self, path: Path) -> None:
        life, gestures = _packed(self.life), _packed(self.gestures)
        np.savez_compressed(path, life=life, gestures=gestures, labels=self.labels)

    def with_life(self, maps: Maps) -> "Bank":
        return replace(self, life=np.concatenate([self.life, maps]))

    def through(self, trunk: Trunk, features: FrozenFeatures) -> "BankLatents":
        return BankLatents.of(self.life, self.gestures, self.labels, trunk.latents, features)


class BankLatents(NamedTuple):
    """Apart from the bank, whose maps can go before the reference is fitted."""

    latents: Latents
    labels: Labels
    features: FrozenFeatures

    @classmethod
    def of(
        cls,
        life: Maps,
        gestures: Maps,
        labels: Labels,
        latents_of: Callable[[Maps], Latents],
        features: FrozenFeatures,
    ) -> "BankLatents":
        """Wide features get fewer maps, to bound the memory."""
        step = math.ceil((len(life) + len(gestures)) * features.width / MOST_VALUES)
        maps = [*life[::step], *gestures[::step]]
        latents = np.empty((len(maps), *features.shapes[0]), np.uint8)
        for at in range(0, len(maps), BATCH_MAPS):
            latents[at : at + BATCH_MAPS] = latents_of(np.stack(maps[at : at + BATCH_MAPS]))
        return cls(latents, labels[::step], features)

    @classmethod
    def shipped(cls, trunk: Trunk, features: FrozenFeatures) -> "BankLatents":
        """As `Bank.read().through`, without ever holding its 25 MB of maps."""
        with np.load(POINT_BANK) as file:
            parts = file["life"], file["gestures"], file["labels"]
        return cls.of(*parts, lambda packed: trunk.latents(_unpacked(packed)), features)

    @one_blas_thread
    def reference(self) -> Reference:
        def found(index: Index) -> Floats:
            return in_chunks(self.features, self.latents[index], self.features.width)

        return Reference.fit(found, len(self.latents) - len(self.labels), self.labels)


def features_of(maps: Maps, trunk: Trunk, features: FrozenFeatures) -> Floats:
    """(N, D), for N of 0 or more."""
    return in_chunks(lambda chunk: features(trunk.latents(chunk)), maps, features.width)


def _packed(maps: Maps) -> Maps:
    levels = np.rint(maps / STEP).astype(np.uint8)
    packed: Maps = (levels[..., ::2] << 4 | levels[..., 1::2]).astype(np.uint8)
    return packed


def _unpacked(packed: Maps) -> Maps:
    maps = np.empty((*packed.shape[:-1], 2 * packed.shape[-1]), np.uint8)
    np.divmod(packed, 16, out=(maps[..., ::2], maps[..., 1::2]))
    maps *= STEP
    return maps
