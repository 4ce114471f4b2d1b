"""How far a take lies from each class, against how far that class's own takes do.

Whitening by the head's covariance tells known classes apart but blurs the unknown, so the
distance is Euclidean. A take of the class scores about 0.85, and one of no class 1.3 or more.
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


@dataclass(frozen=True, eq=False)
class Familiarity:
    strategy: Lda
    centres: NDArray[np.float32]
    """(classes, D)."""
    spreads: NDArray[np.float64]
    """(classes,) the squared distance from the centre to expect of a new take."""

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
        else:
            # A lesson's variations move raw maps far more than people do, so go by stored takes.
            centres, counts, spreads = centres.copy(), counts.copy(), pooled.copy()
            least = LEAST_SHARE_OF_POOLED["maps"] * pooled
            if stored := strategy.stored_takes():
                for label in np.unique(stored[1]):
                    own = strategy.features(stored[0][stored[1] == label][-MOST_STORED_TAKES:])
                    centres[label], counts[label] = own.mean(axis=0), len(own)
                    spreads[label] = own.var(axis=0).sum()
        counts = np.maximum(counts, 2)  # a mean of few takes lies nearer to them than to new ones
        return cls(
            strategy, centres, np.maximum(spreads, least + 1e-6) * (counts + 1) / (counts - 1)
        )

    def strangeness(self, latents: Latents) -> NDArray[np.float64]:
        """(N, classes)."""
        features = self.strategy.features(latents)
        squares = np.square(features).sum(axis=1)[:, None] + np.square(self.centres).sum(axis=1)
        ratios: NDArray[np.float64] = (squares - 2 * features @ self.centres.T) / self.spreads
        if self.strategy.blueprint.layers:
            return ratios
        return TYPICAL * np.sqrt(np.maximum(ratios, 0))  # distances between maps have long tails
