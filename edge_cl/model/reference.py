"""Statistics of what is not a class: how movement in general varies, and its common patterns.

Features are whitened by the leading eigenvectors of

    C = C_life + 1.44 · C_within + 0.16 · C_gestures

where C_within is how takes of one gesture differ between people and distances. Whatever varies
much in life, or from one take of a gesture to the next, then counts for little.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from edge_cl.model.byte_rows import ByteRows, Index, blocks
from edge_cl.nn.kernels import Floats
from edge_cl.nn.products import products, subtract_product
from edge_cl.strategies.base import Labels, State
from edge_cl.strategies.features import to_unit_length
from edge_cl.strategies.scatter import EXACT_ROWS, leading_rows

RANK, DECOY_RANK = 96, 32
RIDGE = 4.0
"""Added to each eigenvalue, in units of C's mean variance."""
WITHIN_WEIGHT, GESTURE_WEIGHT = 1.2, 0.4
LIFE_PATTERNS, GESTURE_PATTERNS, INVENTED_PATTERNS, DECOY_PATTERNS = 64, 96, 64, 16
WEIGHT, ALLOWANCE, KINSHIP = range(3)
"""A pattern's terms. A take loses WEIGHT times its likeness to the pattern beyond ALLOWANCE,
unless the class's own likeness to it, or to another form of it, is over KINSHIP."""
ORDINARY = (1, 0, 1)
DELIBERATE = (1.5, 0.17, 0.6)
"""A new class may well resemble some other gesture, or be that gesture in one person's manner."""
INVENTED = (3, 0.17, 1)
"""Every take is a little like some simulated path. One that is much like it has followed it."""
SAME_GESTURE = 0.2
"""Patterns that are more alike are forms of one gesture."""
BAR, DECOY_SHARE = 0.03, 0.55
DECOYS = 128
CLUSTERING_ROUNDS = 5
_PREFIX = "reference/"


@dataclass(frozen=True, eq=False)
class Reference:
    centre: Floats
    """(D,)."""
    axes: Floats
    """(rank, D) A, with which x − AᵀA x is x whitened."""
    patterns: Floats
    """(P, D) whitened unit vectors, each the middle of a cluster."""
    terms: Floats
    """(P, 3) how a likeness to each pattern counts."""
    bar: float
    """The match that gives the default threshold's confidence."""
    own_share: float
    """Added to the bar: this share of how well a class's own takes match it."""

    @classmethod
    def fit(cls, features: Callable[[Index], Floats], life: int, labels: Labels) -> "Reference":
        """From the features of `life` rows of ordinary life, then of gestures with these `labels`.

        They are asked for a few rows at a time, and held in bytes.
        """
        count = life + len(labels)
        centre = np.sum([features(block).sum(axis=0) for block in blocks(0, count)], axis=0) / count
        rows = ByteRows(count, len(centre))
        for block in blocks(0, life):
            rows[block] = (features(block) - centre) / life**0.5
        scale = math.hypot(WITHIN_WEIGHT, GESTURE_WEIGHT)
        for label in np.unique(labels):  # the mean's share of C_within is nil
            own = life + np.flatnonzero(labels == label)
            takes = features(own) - centre
            mean = takes.mean(axis=0)
            rows[own] = (scale * (takes - mean) + GESTURE_WEIGHT * mean) / len(labels) ** 0.5
        axes = _whitening_axes(rows, RANK)
        del rows

        def clusters(start: int, end: int, most: int) -> Floats:
            units = ByteRows(end - start, len(centre))
            for inside, block in zip(blocks(0, len(units)), blocks(start, end), strict=True):
                units[inside] = whitened(features(block), centre, axes)
            return _clusters(units, most)

        ordinary = clusters(0, life, LIFE_PATTERNS)
        deliberate = clusters(life, count, GESTURE_PATTERNS)
        terms = np.vstack([_each(ordinary, ORDINARY), _each(deliberate, DELIBERATE)])
        return cls(centre, axes, np.vstack([ordinary, deliberate]), terms, BAR, 0)

    @classmethod
    def of_decoys(
        cls, takes: Floats, shapes: list[tuple[int, int, int]], background: Floats
    ) -> "Reference":
        """For a signal of which no life ships, from (M, D) takes and (N, D) background.

        Decoys stand in for life: the takes, with each part of these `shapes` mirrored and shifted.
        They say little of how well real takes match, so each class sets its own bar.
        """
        rng = np.random.default_rng(0)
        decoys = takes[np.resize(rng.permutation(len(takes)), DECOYS)]
        ends = np.cumsum([np.prod(shape) for shape in shapes])
        for decoy in decoys:
            (down, across), shift = rng.choice([1, -1], 2), rng.random(2)
            for part, shape in zip(np.split(decoy, ends[:-1]), shapes, strict=True):
                steps = (shift * shape[:2]).astype(int).tolist()
                part[:] = np.roll(part.reshape(shape)[::down, ::across], steps, (0, 1)).ravel()
        life = np.concatenate([decoys, background])
        centre = life.mean(axis=0)
        axes = _whitening_axes(life - centre, DECOY_RANK)
        patterns = _clusters(whitened(life, centre, axes), DECOY_PATTERNS)
        return cls(centre, axes, patterns, _each(patterns, ORDINARY), 0, DECOY_SHARE)

    def with_invented(self, features: Floats) -> "Reference":
        """With patterns from (N, D) features of simulated gestures along random paths."""
        new = _clusters(self.whitened(features), INVENTED_PATTERNS)
        terms = np.vstack([self.terms, _each(new, INVENTED)])
        return replace(self, patterns=np.vstack([self.patterns, new]), terms=terms)

    def kin(self, mean: Floats) -> NDArray[np.bool_]:
        """(P,) which patterns are a class itself, from its (D,) whitened mean."""
        near = products(mean[None], self.patterns)[0] > self.terms[:, KINSHIP]
        kin: NDArray[np.bool_] = self._forms[near].any(axis=0) if near.any() else near
        return kin

    @cached_property
    def _forms(self) -> NDArray[np.bool_]:
        """(P, P)."""
        alike: NDArray[np.bool_] = self.patterns @ self.patterns.T > SAME_GESTURE
        return alike & (self.terms[:, KINSHIP] < 1)

    def whitened(self, features: Floats) -> Floats:
        """(N, D) unit vectors."""
        return whitened(features, self.centre, self.axes)

    def deviations(self, features: Floats) -> Floats:
        """(N, D) as `whitened`, with their lengths, so that those of a mean are their mean."""
        return _deviations(features, self.centre, self.axes)

    def fitted(self) -> State:
        """For `Pretrained.fitted`. Half precision is ample, and halves the file."""
        return {
            _PREFIX + f.name: np.array(getattr(self, f.name), "f2", ndmin=1) for f in fields(self)
        }

    @classmethod
    def restored(cls, fitted: State) -> "Reference | None":
        if _PREFIX + "bar" not in fitted:
            return None
        *arrays, bar, share = (fitted[_PREFIX + f.name].astype(np.float32) for f in fields(cls))
        centre, axes, patterns, terms = arrays
        return cls(centre, axes, patterns, terms, float(bar[0]), float(share[0]))


def whitened(features: Floats, centre: Floats, axes: Floats) -> Floats:
    return to_unit_length(_deviations(features, centre, axes))


def _deviations(features: Floats, centre: Floats, axes: Floats) -> Floats:
    rows = features - centre
    subtract_product(rows, products(rows, axes), axes)
    return rows


def _each(patterns: Floats, terms: tuple[float, float, float]) -> Floats:
    return np.full((len(patterns), 3), terms, np.float32)


def _whitening_axes(rows: Floats | ByteRows, rank: int) -> Floats:
    """Along an eigenvector of RᵀR with eigenvalue v, whitening scales by √(ridge / (v + ridge))."""
    squares = sum(np.square(rows[block]).sum() for block in blocks(0, len(rows)))
    ridge = RIDGE * squares / rows.shape[1]
    # Of many rows it takes only products, which ByteRows gives.
    leading = leading_rows(cast(Floats, rows) if len(rows) > EXACT_ROWS else rows[:], rank)
    variances = np.einsum("ij,ij->i", leading, leading)
    shrinking = 1 - np.sqrt(ridge / (variances + ridge))
    axes: Floats = leading * np.sqrt(shrinking / variances)[:, None].astype(np.float32)
    return axes


def _clusters(rows: Floats | ByteRows, count: int) -> Floats:
    """At most `count` centres by spherical k-means."""
    centres = rows[np.random.default_rng(0).permutation(len(rows))[:count]]
    for _ in range(CLUSTERING_ROUNDS):
        members = (rows @ centres.T).argmax(axis=1) == np.arange(len(centres))[:, None]
        centres = to_unit_length(members[members.any(axis=1)].astype(np.float32) @ rows)
    return centres
