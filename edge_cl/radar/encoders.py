"""Choosing an encoder for new data, and restoring one from a model."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from edge_cl.radar.encoder import Encoder
from edge_cl.radar.image import ChipEncoder, SpectrogramEncoder, fit_images
from edge_cl.radar.points import PointEncoder
from edge_cl.radar.presence import GateEncoder, TrackEncoder
from edge_cl.radar.range_doppler import RangeDopplerEncoder
from edge_cl.radar.take import Take
from firmware_bridge.errors import UserError

KINDS = (
    PointEncoder,
    TrackEncoder,
    GateEncoder,
    RangeDopplerEncoder,
    SpectrogramEncoder,
    ChipEncoder,
)
MAX_TRACKS = 3


def fit(takes: Sequence[Take], crop: bool | None = None) -> Encoder:
    """The encoder that suits these takes. `crop` overrides the choice for images."""
    first = takes[0]
    for take in takes:
        if take.signal != first.signal:
            raise UserError(
                f"{take.origin or 'A take'} holds {take.signal} data but "
                f"{first.origin or 'the first'} holds {first.signal}; keep to one sensor."
            )
    if first.signal == "image":
        return fit_images(takes, crop)
    if first.signal == "range-doppler":
        return RangeDopplerEncoder.fit(takes)
    if first.signal == "gates":
        return GateEncoder(gates=first.values.shape[2])
    return TrackEncoder() if all(map(_holds_tracks, takes)) else PointEncoder()


def from_settings(settings: dict[str, Any]) -> Encoder:
    """The inverse of `Encoder.settings`."""
    fields: dict[str, Any] = {k: tuple(v) if type(v) is list else v for k, v in settings.items()}
    kind = {kind.__name__: kind for kind in KINDS}[fields.pop("kind")]
    if kind is PointEncoder:
        fields.setdefault("revision", 1)
    encoder: Encoder = kind(**fields)
    return encoder


def _holds_tracks(take: Take) -> bool:
    """A tracking sensor reports at most three targets a frame, and no height."""
    _, per_frame = np.unique(take.values[:, 0], return_counts=True)
    return bool((per_frame <= MAX_TRACKS).all() and not take.values[:, 3].any())
