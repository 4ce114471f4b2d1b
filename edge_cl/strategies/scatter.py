"""A scatter matrix Σ d dᵀ in bounded space: RᵀR for a few rows R, and its exact trace.

R is the leading eigenvectors, followed by the deviations of the latest lessons as they came. Only
when those pile up are they folded in, so most lessons need no eigendecomposition.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.kernels import Floats
from edge_cl.nn.products import products, squares, subtract_product
from edge_cl.strategies.base import State

RANK = 192
MOST_RECENT = 128
MOST_WEIGHT_TAKES = 1000.0
"""Older takes fade beyond this, so that a long-lived model still follows its surroundings."""
EXACT_ROWS = 512
INT16_TOP = 32767


@dataclass(frozen=True, eq=False)
class Scatter:
    leading: NDArray[np.int16]
    """(at most RANK, D) orthogonal rows."""
    recent: NDArray[np.int16]
    """(at most MOST_RECENT, D)."""
    steps: Floats
    """The real value of one step of each row, the leading ones first."""
    trace: float
    weight: float
    """How many takes it sums."""
    known_products: Floats | None = None
    """`products` as they were before the latest rows, so that a lesson computes only its own."""

    @classmethod
    def empty(cls, width: int) -> "Scatter":
        none = np.zeros((0, width), np.int16)
        return cls(none, none, np.zeros(0, np.float32), 0.0, 0.0)

    def along(self, vectors: Floats) -> Floats:
        """(M, rows): vectors · Rᵀ."""
        parts = [products(vectors, rows) for rows in (self.leading, self.recent)]
        found: Floats = np.concatenate(parts, axis=1) * self.steps
        return found

    def subtract_from(self, vectors: Floats, shares: NDArray[Any]) -> None:
        """(M, D) vectors −= (M, rows) shares · R."""
        scaled, first = (shares * self.steps).astype(np.float32), len(self.leading)
        subtract_product(vectors, scaled[:, :first], self.leading)
        subtract_product(vectors, scaled[:, first:], self.recent)

    @cached_property
    def products(self) -> Floats:
        """(recent, rows): the recent rows of R Rᵀ."""
        known, first = self.known_products, len(self.leading)
        if known is None:
            known = np.zeros((0, first), np.float32)
        count, start = known.shape
        if count == len(self.recent):
            return known
        new = self.along(self.recent[count:] * self.steps[start:, None])
        return np.vstack([np.hstack([known, new[:, first:start].T]), new])

    def added(self, deviations: Floats, weight: float) -> "Scatter":
        """With these (n, D) rows added, which count as `weight` takes."""
        trace = self.trace + float(squares(deviations).sum())
        weight += self.weight
        if len(self.recent) + len(deviations) <= MOST_RECENT:
            recent, steps = _quantised(deviations.copy())
            recent, steps = np.concatenate([self.recent, recent]), np.append(self.steps, steps)
            return Scatter(self.leading, recent, steps, trace, weight, self.products)
        fade = min(1.0, MOST_WEIGHT_TAKES / weight)
        rows = np.concatenate([self.leading, self.recent, deviations], dtype=np.float32)
        rows[: len(self.steps)] *= self.steps[:, None]
        rows = leading_rows(rows, RANK)
        leading, steps = _quantised(rows)
        steps *= np.float32(fade**0.5)
        return Scatter(leading, leading[:0].copy(), steps, trace * fade, weight * fade)

    def state(self, name: str) -> State:
        return {
            f"{name}/leading": self.leading,
            f"{name}/recent": self.recent,
            f"{name}/steps": self.steps,
            f"{name}/totals": np.array([self.trace, self.weight]),
            f"{name}/products": self.products,
        }

    @classmethod
    def restored(cls, state: State, name: str) -> "Scatter":
        rows = state[f"{name}/leading"], state[f"{name}/recent"], state[f"{name}/steps"]
        trace, weight = state[f"{name}/totals"].tolist()
        return cls(*rows, trace, weight, state.get(f"{name}/products"))


class Precision:
    """The inverse of S = (1 − ε) S₀ + ε · tr(S₀)/D · I, where S₀ is the scatter of one take.

    By the Woodbury identity S⁻¹ = (I − Rᵀ K R) / σ, with K = (R Rᵀ + ρI)⁻¹. The leading rows'
    part of R Rᵀ is diagonal, so only a Schur complement as small as the recent rows is inverted.
    """

    def __init__(self, scatter: Scatter, shrinkage: float) -> None:
        self._scatter, recent = scatter, scatter.products.astype(np.float64)
        count, width = len(scatter.steps), scatter.leading.shape[1]
        first, weight = len(scatter.leading), max(scatter.weight, 1)
        shrinkage = min(max(shrinkage, 1e-3), 0.999)
        values = squares(scatter.leading) * np.square(scatter.steps[:first], dtype=np.float64)
        below, corner = recent[:, :first], recent[:, first:]

        trace = max(scatter.trace / weight, 1e-6)
        kept = float(values.sum() + corner.trace()) / weight
        dropped = max(trace - kept, 0) / width  # shared by all directions
        self._floor = shrinkage * trace / width + (1 - shrinkage) * dropped
        ridge = weight * self._floor / (1 - shrinkage)

        # K = diag(_diagonal) + _borderᵀ · _solved
        self._diagonal = np.append(1 / (values + ridge), np.zeros(len(below)))
        self._border = np.hstack([-below * self._diagonal[:first], np.eye(len(below))])
        schur = corner + ridge * np.eye(len(below)) + self._border[:, :first] @ below.T
        self._solved = np.linalg.inv(schur) @ self._border
        explained = count - ridge * float(
            self._diagonal.sum() + np.vdot(self._border, self._solved)
        )
        self.whitened_variance = (
            explained / (1 - shrinkage) + dropped * (width - explained) / self._floor
        )
        """tr(S⁻¹S₀)."""

    def solved(self, vectors: Floats, others: Floats) -> tuple[Floats, NDArray[np.float64]]:
        """S⁻¹v for each of the (N, D) `vectors`, and eᵀS⁻¹e for each of the (M, D) `others`."""
        count = len(vectors)
        along = self._scatter.along(np.concatenate([vectors, others]))
        shares = along * self._diagonal + (along @ self._border.T) @ self._solved
        solved = vectors / np.float32(self._floor)
        self._scatter.subtract_from(solved, shares[:count] / self._floor)
        explained = np.einsum("ij,ij->i", shares[count:], along[count:])
        return solved, (squares(others) - explained) / self._floor


def leading_rows(rows: Floats, rank: int) -> Floats:
    """At most `rank` orthogonal rows whose scatter is closest to that of `rows`."""
    if len(rows) > EXACT_ROWS:
        # Subspace iteration (Halko et al., 2011) keeps the time linear in the rows.
        probe = np.random.default_rng(0).standard_normal((2 * rank, len(rows)), np.float32)
        for _ in range(2):
            probe = _orthonormal(_orthonormal(probe @ rows) @ rows.T)
        rows = probe @ rows
    return _eigenrows(rows, rank)


def _orthonormal(rows: Floats) -> Floats:
    basis = _eigenrows(rows, len(rows))
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    return basis


def _eigenrows(rows: Floats, most: int) -> Floats:
    values, vectors = np.linalg.eigh(rows @ rows.T)
    significant = vectors[:, values > 1e-5 * values.max(initial=0)]  # the rest is rounding
    leading: Floats = np.ascontiguousarray(significant.T[::-1][:most]) @ rows
    return leading


def _quantised(rows: Floats) -> tuple[NDArray[np.int16], Floats]:
    """int16 takes the space of float16, is finer, and converts much faster. Spoils `rows`."""
    peaks = np.maximum(rows.max(axis=1), -rows.min(axis=1))
    steps = np.maximum(peaks, np.float32(1e-20)) / np.float32(INT16_TOP)
    rows /= steps[:, None]
    return np.rint(rows, out=rows).astype(np.int16), steps
