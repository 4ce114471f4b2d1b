"""Models to start from without a PC."""

from pathlib import Path

from edge_cl.learner import Learner
from edge_cl.model import Model
from edge_cl.nn.blueprint import Blueprint
from edge_cl.pretrained import Pretrained
from edge_cl.radar.encoder import Encoder
from edge_cl.radar.presence import GateEncoder
from edge_cl.trunk import Trunk
from firmware_bridge.errors import UserError

TI_POINTS = Path(__file__).with_name("ti-points.ecl")


def plain(encoder: Encoder) -> Pretrained:
    """No trunk and no last layers: the heads read the maps."""
    return Pretrained(encoder, Trunk(), Blueprint(encoder.shape, 1 / 255))


def starter(name: str, empty: bool = False) -> Model:
    """`ti-points`, with its gestures unless `empty`, or `plain`, which suits any sensor."""
    if name == "plain":
        return Model.create(plain(GateEncoder()))  # its first lesson chooses the encoder
    if name != "ti-points":
        raise UserError(f"There is no starter {name!r}; choose ti-points or plain.")
    model = Learner.open(TI_POINTS).model
    for label in model.names if empty else ():
        model = model.without(label)
    return model
