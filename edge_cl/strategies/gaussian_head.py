"""A closed-form classifier from class means and one shared, shrunk covariance.

    S₀ = pooled within-class covariance;    S = (1 − ε) S₀ + ε · tr(S₀)/D · I
    score_k(z) = zᵀS⁻¹μ_k − ½ μ_kᵀS⁻¹μ_k + m · tr(S⁻¹S₀) / 2n_k

The last term repays a class for the noise in a mean of only n_k takes. S₀ is kept as a low-rank
factor and its exact trace, and S⁻¹ is applied by the Woodbury identity.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.kernels import Floats
from edge_cl.strategies.base import Labels, State
from edge_cl.strategies.scatter import Scatter

CLASS_WEIGHT_TAKES = 50
"""In the covariance, a lesson counts as at most this many takes a class."""


@dataclass(frozen=True, eq=False)
class GaussianHead:
    means: Floats
    """(classes, D)."""
    counts: NDArray[np.float64]
    """(classes,) how many equally weighted takes would give a mean as certain."""
    scatter: Scatter
    shrinkage: float
    """ε."""
    noise_credit: float
    """m."""

    @classmethod
    def empty(cls, width: int, shrinkage: float, noise_credit: float) -> "GaussianHead":
        means = np.zeros((0, width), np.float32)
        return cls(means, np.zeros(0), Scatter.empty(width), shrinkage, noise_credit)

    def taught(self, features: Floats, labels: Labels, adaptation: float) -> "GaussianHead":
        """After a lesson of (N, versions, D) features, which this overwrites.

        New takes of a known class show how it looks now, so they get a share of its mean that
        rises with their number towards `adaptation`, however many came before.
        """
        new = max(0, int(labels.max()) + 1 - len(self.means))
        means, counts = np.pad(self.means, ((0, new), (0, 0))), np.pad(self.counts, (0, new))
        take_means = features.mean(axis=1)
        lesson_means, row_weights = np.zeros_like(means), np.zeros(len(means), np.float32)
        weight = 0
        for label in np.unique(labels):
            own = labels == label
            n = int(own.sum())
            lesson_means[label] = take_means[own].mean(axis=0)
            share = max(n / (n + counts[label]), adaptation * n / (n + 2))
            means[label] += np.float32(share) * (lesson_means[label] - means[label])
            counts[label] = 1 / ((1 - share) ** 2 / max(counts[label], 1) + share**2 / n)
            weight += min(n, CLASS_WEIGHT_TAKES)
            row_weights[label] = min(n, CLASS_WEIGHT_TAKES) / n / features.shape[1]
        features -= lesson_means[labels, None]
        features *= np.sqrt(row_weights)[labels, None, None]
        scatter = self.scatter.added(features.reshape(-1, features.shape[2]), weight)
        return replace(self, means=means, counts=counts, scatter=scatter)

    def without(self, label: int) -> "GaussianHead":
        return replace(
            self, means=np.delete(self.means, label, 0), counts=np.delete(self.counts, label)
        )

    @cached_property
    def _woodbury(self) -> tuple[Floats, float, float]:
        """With R the scatter's rows: S⁻¹ = (I − Rᵀ K R) / σ. Returns K, σ and tr(S⁻¹S₀)."""
        scatter, width = self.scatter, self.means.shape[1]
        shrinkage = min(max(self.shrinkage, 1e-3), 0.999)
        gram = scatter.gram() / scatter.weight
        trace = max(scatter.trace / scatter.weight, 1e-6)
        dropped = max(trace - float(np.trace(gram)), 0) / width  # spread evenly over all directions
        floor = shrinkage * trace / width + (1 - shrinkage) * dropped
        inverse = np.linalg.inv(gram + floor / (1 - shrinkage) * np.eye(len(gram)))
        explained = float(np.sum(inverse * gram))
        spread = explained / (1 - shrinkage) + dropped * (width - explained) / floor
        return (inverse / scatter.weight).astype(np.float32), floor, spread

    @property
    def spread(self) -> float:
        """tr(S⁻¹S₀): a typical take's squared Mahalanobis distance from its class's mean."""
        return self._woodbury[2]

    def solved(self, vectors: Floats) -> Floats:
        """(N, D): S⁻¹ times each row."""
        inverse, floor, _ = self._woodbury
        rows = self.scatter.rows
        solved: Floats = (vectors - ((vectors @ rows.T) @ inverse) @ rows) / np.float32(floor)
        return solved

    @cached_property
    def linear(self) -> tuple[Floats, Floats]:
        """Weights (classes, D) and biases (classes,) of the scores, less a term common to all."""
        centre = self.means.mean(axis=0)
        weights = self.solved(self.means - centre)
        biases = -0.5 * np.sum(weights * (self.means + centre), axis=1)
        biases += (self.noise_credit * self.spread / 2 / self.counts).astype(np.float32)
        return weights, biases

    def scores(self, features: Floats) -> Floats:
        weights, biases = self.linear
        return features @ weights.T + biases

    def distances(self, features: Floats) -> Floats:
        """(N, classes) squared Mahalanobis distances from the means."""
        centred = features - self.means.mean(axis=0)
        own = np.sum(centred * self.solved(centred), axis=1, keepdims=True)
        credit = (self.noise_credit * self.spread / self.counts).astype(np.float32)
        distances: Floats = own - 2 * self.scores(features) + credit
        return distances

    def state(self) -> State:
        return {"head/means": self.means, "head/counts": self.counts} | self.scatter.state()

    def restored(self, state: State) -> "GaussianHead":
        means, counts = state["head/means"], state["head/counts"]
        return replace(self, means=means, counts=counts, scatter=Scatter.restored(state))
