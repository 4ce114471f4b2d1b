"""The part of a model that no lesson changes."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np

from edge_cl._util.threads import side_by_side
from edge_cl.model.bank import BANK_ENCODER, BankLatents
from edge_cl.model.reference import Reference
from edge_cl.model.trunk import Trunk
from edge_cl.nn.blueprint import Blueprint
from edge_cl.radar.encoder import JITTER_VALUES, Encoder
from edge_cl.radar.signals import kind_of
from edge_cl.radar.take import Take
from edge_cl.strategies.base import Latents, State
from edge_cl.strategies.features import FrozenFeatures, frozen_features
from edge_cl.strategies.gaussian_head import PLAIN_LDA

MOST_VARIANTS = 4
VARIANTS_A_LESSON = 4000
"""Larger lessons get fewer variants a take, since their takes vary by themselves."""
BATCH_TAKES = 64
_LAST_FROM_BANK: dict[str, State] = {}


@dataclass(frozen=True, eq=False)
class Pretrained:
    """What pre-training yields, and any strategy starts from."""

    encoder: Encoder
    trunk: Trunk
    blueprint: Blueprint
    fitted: State = field(default_factory=dict, repr=False)
    """Whatever else was fitted with this trunk, by name. It is no part of the fingerprint."""

    @classmethod
    def plain(cls, encoder: Encoder) -> "Pretrained":
        """No trunk and no last layers: the heads read the maps."""
        return cls(encoder, Trunk(), Blueprint(encoder.shape, 1 / 255))

    def record(self) -> dict[str, Any]:
        """The JSON form of all but the arrays."""
        return {
            "encoder": self.encoder.settings(),
            "trunk_fingerprint": self.trunk.fingerprint,
            "latent_shape": [int(size) for size in self.blueprint.latent_shape],
            "latent_scale": float(self.blueprint.latent_scale),
            "layers": [asdict(layer) for layer in self.blueprint.layers],
        }

    @cached_property
    def fingerprint(self) -> str:
        """SHA-256 of encoder, trunk and starting layers. Models that share it can share latents."""
        digest = hashlib.sha256(json.dumps(self.record(), sort_keys=True).encode())
        for name in sorted(self.blueprint.weights):
            digest.update(self.blueprint.weights[name].tobytes())
        return digest.hexdigest()

    @cached_property
    def features(self) -> FrozenFeatures:
        return frozen_features(self.blueprint)

    @cached_property
    def reference(self) -> Reference | None:
        """What the detector judges takes against. None if it must come from the model's takes."""
        return Reference.restored(self.completed)

    @cached_property
    def completed(self) -> State:
        """`fitted`. A point-cloud trunk without any gets a reference from the bank that ships."""
        if self.fitted or self.encoder != BANK_ENCODER:
            return self.fitted
        if self.fingerprint not in _LAST_FROM_BANK:  # it takes seconds, and models get reloaded
            _LAST_FROM_BANK.clear()
            reference = BankLatents.shipped(self.trunk, self.features).reference()
            _LAST_FROM_BANK[self.fingerprint] = reference.fitted()
        return _LAST_FROM_BANK[self.fingerprint]

    def latents(self, takes: Sequence[Take]) -> Latents:
        """(N, h, w, c), of takes to which the scene has been applied."""
        return self.trunk.latents(self.encoder.encode(takes))

    def suited(self, defaults: dict[str, float]) -> dict[str, float]:
        """Those of a method's `defaults` that are otherwise for this signal.

        Plain LDA with varied copies is slower, but names more pictures, and more maps on a trunk.
        """
        kind = kind_of(self.encoder.signal)
        by_direction = kind.has_positions or (kind.has_frames and not self.trunk.graph)
        if by_direction or "angular" not in defaults:
            return {}
        return dict(PLAIN_LDA)

    def lesson_latents(
        self, takes: Sequence[Take], seed: int, varied: bool = True
    ) -> tuple[Latents, Latents]:
        """The takes' latents (N, h, w, c), and those of V seeded variants (N, V, h, w, c)."""
        count = min(VARIANTS_A_LESSON // len(takes), MOST_VARIANTS)
        if not varied or len(takes) > self.encoder.most_varied_takes:
            count = 0
        latents = np.empty((len(takes), *self.blueprint.latent_shape), np.uint8)
        variants = np.empty((len(takes), count, *self.blueprint.latent_shape), np.uint8)

        def fill(start: int) -> None:
            rows = slice(start, start + BATCH_TAKES)
            prepared_takes = [self.encoder.prepare(take) for take in takes[rows]]
            latents[rows] = self.trunk.latents(self.encoder.draw(prepared_takes))
            if not count:
                return
            rng = np.random.Generator(np.random.PCG64(seed).advance(start * count * JITTER_VALUES))
            for variant in range(count):
                variants[rows, variant] = self.trunk.latents(self.encoder.draw(prepared_takes, rng))

        side_by_side([partial(fill, start) for start in range(0, len(takes), BATCH_TAKES)])
        return latents, variants
