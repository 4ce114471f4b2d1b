"""How like each class a take is, in two ways that a softmax cannot tell.

Strangeness is its squared distance from the class's mean, against that of the class's own takes.
Whitening by the head's covariance would blur the unknown, so the distance is Euclidean. A take of
the class scores about 1, and one of no class 1.5 or more.

Distinctness is its score from the head, against that of the class's mean. A take of the class
scores about 1. One of no class tends to lie amid the classes, and scores 0 or less.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_cl.strategies.base import Latents, Strategy
from edge_cl.strategies.lda import Lda

TYPICAL = 0.85
LEAST_SHARE_OF_POOLED = {"features": 0.3, "maps": 0.05}
"""A class whose takes are all alike, such as an empty room, is still given some room."""
MOST_STORED_TAKES = 40
VARIANTS_SLACK = 1.25
"""A lesson's variants have already widened each class by about this much."""


@dataclass(frozen=True, eq=False)
class Familiarity:
    strategy: Lda
    centres: NDArray[np.float32]
    """(classes, D)."""
    spreads: NDArray[np.float64]
    """(classes,) the squared distance from the centre to expect of a new take."""
    own_scores: NDArray[np.float64]
    """(classes,) the head's score for each centre; NaN where it says too little of new takes."""

    @classmethod
    def of(cls, strategy: Strategy) -> "Familiarity | None":
        """None for a method that keeps no class means."""
        if not isinstance(strategy, Lda):
            return None
        head = strategy.head
        pooled = np.array([s.trace / max(s.weight, 1) for s in head.scatters])[head.tasks]
        centres, counts = head.means, head.counts
        if strategy.blueprint.layers:
            # The features are two unit vectors, so a mean is as short as its takes are varied.
            spreads = 2.0 - np.square(centres).sum(axis=1, dtype=np.float64)
            least = LEAST_SHARE_OF_POOLED["features"] * pooled
            own_scores = head.scores(centres).diagonal().astype(np.float64)
            own_scores[(np.bincount(head.tasks)[head.tasks] < 2) | (own_scores <= 0)] = np.nan
        else:
            # A lesson's variations move raw maps far more than people do, so go by stored takes.
            centres, counts, spreads = centres.copy(), counts.copy(), pooled.copy()
            least = LEAST_SHARE_OF_POOLED["maps"] * pooled
            own_scores = np.full(len(counts), np.nan)
            if stored := strategy.stored_takes():
                for label in np.unique(stored[1]):
                    own = strategy.features(stored[0][stored[1] == label][-MOST_STORED_TAKES:])
                    centres[label], counts[label] = own.mean(axis=0), len(own)
                    spreads[label] = own.var(axis=0).sum()
        counts = np.maximum(counts, 2)  # a mean of few takes lies nearer to them than to new ones
        slack = (counts + 1) / (counts - 1)
        if strategy.blueprint.layers:
            slack = np.maximum(slack / VARIANTS_SLACK, 1)
        return cls(strategy, centres, np.maximum(spreads, least + 1e-6) * slack, own_scores)

    def measure(self, latents: Latents) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(N, classes) strangeness, and distinctness within ±1 or NaN."""
        features = self.strategy.features(latents)
        squares = np.square(features).sum(axis=1)[:, None] + np.square(self.centres).sum(axis=1)
        ratios: NDArray[np.float64] = (squares - 2 * features @ self.centres.T) / self.spreads
        if not self.strategy.blueprint.layers:  # distances between maps have long tails
            ratios = TYPICAL * np.sqrt(np.maximum(ratios, 0))
        return ratios, np.clip(self.strategy.head.scores(features) / self.own_scores, -1, 1)
