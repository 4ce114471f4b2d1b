"""Images: SAR chips are cut about their centre, and spectrograms are scaled to fit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from edge_cl.radar.encoder import WRONG_SCALE, Dice, Encoder, Maps, Sketch, wrong_scale
from edge_cl.radar.take import Signal, Take
from edge_cl.radar.warp import resampler, warp

SIZE_PX = 64
MARGIN_PX = 8
"""Kept around a chip, for shifts and turns to draw on."""
FITTED_TAKES = 200


@dataclass(frozen=True, kw_only=True)
class ImageEncoder(Encoder):
    """Each 2 x 2 block of the 64 x 64 picture becomes four channels, which int8 kernels favour."""

    signal: ClassVar[Signal] = "image"

    crop: bool
    """Cut the central 64 x 64 pixels instead of scaling the whole image."""
    black: float
    white: float
    """The levels that span the maps' range. Integer images count from 0 to 1."""

    @classmethod
    def fit(cls, takes: Sequence[Take], crop: bool | None = None) -> "ImageEncoder":
        """By default, crop if nearly all images are square and brightest in the centre."""
        images = [_levels(take) for take in takes[:: -(-len(takes) // FITTED_TAKES)]]
        if crop is None:
            crop = bool(np.mean([_is_chip(image) for image in images]) > 0.8)
        black = float(np.median([image.min() for image in images]))
        white = float(np.median([image.max() for image in images]))
        return cls(crop=crop, black=black, white=white if white > black else black + 1)

    @property
    def shape(self) -> tuple[int, int, int]:
        return SIZE_PX // 2, SIZE_PX // 2, 4

    @property
    def mirrors(self) -> int:
        return 1 if self.crop else 4

    def _sketch(self, take: Take) -> Sketch:
        """(height, width, 1) from 0 to about 1."""
        image = _levels(take)
        span = (image.max() - self.black) / (self.white - self.black)
        if image.any() and not 1 / WRONG_SCALE < span < WRONG_SCALE:
            raise wrong_scale(take, float(image.max()), self.white)
        if self.crop:
            image = _middle(image, SIZE_PX + 2 * MARGIN_PX)
        else:
            image = resampler(len(image), SIZE_PX) @ image @ resampler(image.shape[1], SIZE_PX).T
        image = np.maximum(image - self.black, 0) / (self.white - self.black)
        return np.ascontiguousarray(image[:, :, None], np.float32)

    def _draw(self, sketch: Sketch, maps: Maps, dice: Dice, mirror: int) -> None:
        if self.crop:  # a target may turn a little, or be seen from its other side
            zoom, side = np.exp(0.04 * dice[0]), -1 if dice[5] > 0 else 1
            cos, sin = zoom * np.cos(0.15 * dice[1]), zoom * np.sin(0.15 * dice[1])
            down, across = np.round(3 * dice[2:4])
            matrix = np.array([[cos, -side * sin, down], [sin, side * cos, across]])
        else:  # a spectrogram stretches, and its flips are other movements
            tall, wide = np.exp((0.1, 0.2) * dice[:2]) * (-1) ** np.array([mirror & 1, mirror >> 1])
            matrix = np.array([[tall, 0, dice[2]], [0, wide, 6 * dice[3]]])
        picture = np.empty((SIZE_PX, SIZE_PX, 1), np.uint8)
        warp(sketch, picture, matrix, np.exp(0.2 * dice[4]))
        maps[:] = picture.reshape(len(maps), 2, -1, 2).transpose(0, 2, 1, 3).reshape(maps.shape)


def _levels(take: Take) -> Sketch:
    values = take.values
    top = np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1
    return values.astype(np.float32) / np.float32(top)


def _middle(image: Sketch, size_px: int) -> Sketch:
    top, left = (max(side // 2 - size_px // 2, 0) for side in image.shape)
    return image[top : top + size_px, left : left + size_px]


def _is_chip(image: Sketch) -> bool:
    if min(image.shape) < max(1.25 * SIZE_PX, 0.95 * max(image.shape)):
        return False
    bright = (image > (np.median(image) + image.max()) / 2).astype(np.float32)
    return bool(_middle(bright, SIZE_PX).sum() > 0.8 * bright.sum())
