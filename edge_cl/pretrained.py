"""The part of a model that no lesson changes."""

from dataclasses import dataclass, field

from edge_cl.nn.blueprint import Blueprint
from edge_cl.radar.encoder import Encoder
from edge_cl.trunk import Trunk


@dataclass(frozen=True, eq=False)
class Pretrained:
    """What pre-training yields, and any strategy starts from."""

    encoder: Encoder
    trunk: Trunk
    blueprint: Blueprint
    calibration: dict[str, float] = field(default_factory=dict)
    """Strategy settings measured on held-out takes. A strategy gets those that it has."""
