"""The CNN as torch trains it, and its layers with batch normalisation folded in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from edge_cl.nn.blueprint import LayerSpec
from firmware_bridge.errors import UserError

CHANNELS = (32, 64, 96, 128, 64)
POOLED = (0, 1, 3)
LATENT_SIDE = 4
MAX_DEPTH = 3
COSINE_SCALE = 20
"""Lower draws the known classes tighter, but leaves less for new ones on other boards."""


def architecture(map_shape: tuple[int, int, int], hidden: int = 0) -> list[LayerSpec]:
    """Five 3 x 3 convolutions that pool the maps down to 4 x 4, then `hidden` dense units."""
    layers, sides = [], map_shape[:2]
    for index, outputs in enumerate(CHANNELS):
        left = sum(later >= index for later in POOLED) if index in POOLED else 0
        tall, wide = (2 if left and side >= LATENT_SIDE << left else 1 for side in sides)
        sides = sides[0] // tall, sides[1] // wide
        layers.append(LayerSpec("conv", outputs, pool=(tall, wide)))
    return layers + [LayerSpec("dense", hidden)] * bool(hidden)


def trunk_length(depth: int) -> int:
    """How many convolutions are frozen when the last `depth` go on learning."""
    if not 0 <= depth <= MAX_DEPTH:
        raise UserError(f"The depth cannot be {depth}; choose from 0 to {MAX_DEPTH}.")
    return len(CHANNELS) - depth


@dataclass(frozen=True, eq=False)
class Folded:
    """A trained layer in the device's layout: see `Blueprint.weights`."""

    spec: LayerSpec
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]


class Block(nn.Module):
    """Convolution, pooling, normalisation, ReLU. A dense layer is a convolution over everything.

    Pooling first saves most of the normalisation's time. It commutes with a positive gain.
    """

    def __init__(self, spec: LayerSpec, shape: tuple[int, int, int]) -> None:
        super().__init__()
        self.spec = spec
        dense = spec.kind == "dense"
        window, padding = (shape[:2], "valid") if dense else (spec.kernel, "same")
        self.conv = nn.Conv2d(shape[2], spec.outputs, window, padding=padding, bias=False)
        self.norm = nn.BatchNorm2d(spec.outputs)
        tall, wide = shape[:2] if dense else spec.pool
        self.shape = shape[0] // tall, shape[1] // wide, spec.outputs

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = self.conv(inputs)
        if self.spec.pool != (1, 1):
            outputs = nn.functional.max_pool2d(outputs, self.spec.pool)
        return torch.relu_(self.norm(outputs))

    @torch.no_grad()
    def keep_gain_positive(self) -> None:
        self.norm.weight.clamp_(min=1e-3)

    @torch.no_grad()
    def folded(self) -> Folded:
        norm = self.norm
        assert norm.running_var is not None and norm.running_mean is not None
        gain = norm.weight / (norm.running_var + norm.eps).sqrt()
        weight = (self.conv.weight.permute(2, 3, 1, 0) * gain).cpu().numpy()
        if self.spec.kind == "dense":
            weight = weight.reshape(-1, self.spec.outputs)
        bias = norm.bias - norm.running_mean * gain
        return Folded(self.spec, np.ascontiguousarray(weight), bias.cpu().numpy())


class Cosines(nn.Module):
    """Logits from the angle to each class's direction alone."""

    def __init__(self, inputs: int, classes: int) -> None:
        super().__init__()
        self.directions = nn.Parameter(0.05 * torch.randn(classes, inputs))

    def forward(self, inputs: Tensor) -> Tensor:
        unit = nn.functional.normalize
        return COSINE_SCALE * unit(inputs) @ unit(self.directions).T


class Cnn(nn.Module):
    def __init__(
        self,
        map_shape: tuple[int, int, int],
        layers: Sequence[LayerSpec],
        classes: int,
        cosine: bool = False,
    ) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        shape = map_shape
        for spec in layers:
            self.blocks.append(Block(spec, shape))
            shape = self.blocks[-1].shape
        self.body = nn.Sequential(*self.blocks)
        scores = (Cosines if cosine else nn.Linear)(int(np.prod(shape)), classes)
        self.head = nn.Sequential(nn.Flatten(), nn.Dropout(0.2), scores)

    def activations(self, maps: Tensor) -> list[Tensor]:
        """Each layer's output (N, channels, H, W) for uint8 maps (N, H, W, channels)."""
        outputs = [maps.permute(0, 3, 1, 2) / 255]
        for block in self.blocks:
            outputs.append(block(outputs[-1]))
        return outputs[1:]

    def forward(self, maps: Tensor) -> Tensor:
        logits: Tensor = self.head(self.activations(maps)[-1])
        return logits
