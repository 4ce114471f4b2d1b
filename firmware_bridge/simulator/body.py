"""A person as scatterers on the torso and along both arms."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Track = NDArray[np.float64]

HANGING = np.array([0.05, 0.08, -0.55])
"""A resting hand from its shoulder, in m: outward, forward, up."""
_SHOULDER = np.array([0.19, 0.0, 0.15])
_TORSO = np.array([[x, 0.1, z] for x in (-0.1, 0.1) for z in (-0.7, -0.4, -0.15, 0.1, 0.35)])
_ALONG_ARM = np.array([0.25, 0.4, 0.55, 0.65, 0.75, 0.85, 0.9, 0.95, 1.0, 1.05])
_ARM_M = 0.68
_HAND_ONLY_M = 0.7
_HAND_SCALE = 0.3


@dataclass(frozen=True)
class Person:
    """What stays the same from one performance to the next."""

    number: int
    """Seeds the person's own way with each gesture."""
    size: float
    pace: float
    distance_m: float
    side_m: float
    height_m: float
    """Of the chest above the radar."""
    turn_rad: float
    """Away from facing the radar."""

    @classmethod
    def numbered(cls, number: int) -> "Person":
        """The same person for the same number."""
        rng = np.random.default_rng([1, number])
        low = [0.85, 0.8, 1.3, -0.35, -0.15, -0.25]
        high = [1.15, 1.25, 2.8, 0.35, 0.15, 0.25]
        return cls(number, *rng.uniform(low, high).tolist())


@dataclass(frozen=True)
class Pose:
    """A body over time. Each field is (moments, 3) in m: to its right, forward, up."""

    chest: Track
    right_hand: Track
    """From its shoulder."""
    left_hand: Track
    """From its shoulder, mirrored, so that equal tracks are a symmetric movement."""


def scatterers(pose: Pose, person: Person) -> Track:
    """(moments, scatterers, 3) in the radar's x, y and z.

    Close to the radar only a hand is in view, and it moves as from the wrist.
    """
    if person.distance_m < _HAND_ONLY_M:
        fingers = np.linspace(0.7, 1.1, 12)[:, None]
        centred = pose.right_hand[:, None] * fingers - [0.0, 0.35, 0.0]
        body, near = _HAND_SCALE * (centred + pose.chest[:, None]), _HAND_SCALE
    else:
        torso = np.broadcast_to(_TORSO, (len(pose.chest), *_TORSO.shape))
        limbs = [torso, _arm(pose.right_hand), _arm(pose.left_hand) * [-1, 1, 1]]
        body, near = person.size * np.concatenate(limbs, axis=1) + pose.chest[:, None], 1.0
    place = np.array([near * person.side_m, person.distance_m, near * person.height_m])
    heading = np.pi + np.arctan2(place[0], place[1]) + person.turn_rad
    cos, sin = np.cos(heading), np.sin(heading)
    placed: Track = body @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) + place
    return placed


def _arm(hand: Track) -> Track:
    """The nearer the hand is to the shoulder, the lower the elbow hangs."""
    reach_m = np.linalg.norm(hand, axis=1)
    sag_m = np.sqrt(np.maximum(_ARM_M**2 - reach_m**2, 0.01)) / 3
    arm: Track = _SHOULDER + hand[:, None] * _ALONG_ARM[:, None]
    arm[..., 2] -= sag_m[:, None] * np.sin(np.pi * _ALONG_ARM)
    return arm
