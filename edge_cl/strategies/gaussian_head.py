"""A closed-form classifier from class means and a shrunk covariance S that a task's classes share.

With the take z and the means μ_k taken about the centre of the task's means, plain LDA is

    score_k(z) = zᵀS⁻¹μ_k − ½ L_k          L_k = μ_kᵀS⁻¹μ_k − m · e_kᵀS⁻¹e_k

The mean of a few takes is noisy, which makes it look longer than it is. e_k is half the difference
between the means of two halves of those takes. It is noise of the same size and shape, so m = 1
removes that bias, whatever S later becomes. Takes that are unusually alike get a little more: see
STYLE_TAKES.

Other people's takes point the way of a class's mean, but fall short of it, most of all for a class
that one person taught. So the score is the cosine as seen from a point at √a above the centre:

    score_k(z) ∝ (zᵀS⁻¹μ_k + a) / √(L_k + a)          a = mean(L) · (1 − w) / w

w = 0 is plain LDA, and w = 1 ignores length, which would lose a class that lies between two others.

The n takes of a class show only some of its forms, and the fewer they are, the further it reaches
beyond them. So it gains a share of g_k, the least by which another class leads it at that class's
own mean. That moves its boundaries outwards, but never as far as another mean:

    score_k += s · g_k · FEW_TAKES / (FEW_TAKES + n_k)
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.kernels import Floats
from edge_cl.nn.products import products
from edge_cl.strategies.base import Labels, State
from edge_cl.strategies.scatter import Precision, Scatter

CLASS_WEIGHT_TAKES = 50
"""In the covariance, a lesson counts as at most this many takes a class."""
DOUBT_TAKES = 1.5
"""Noise judged from very few takes is repaid only in part, since too much harms the others."""
STYLE_TAKES, MOST_MISSING = 10, 0.35
"""Takes that vary less than usual likely come from one person, whose style shifts the mean too.
So the missing variance, up to this share, is repaid as the noise of at least this many takes."""
FEW_TAKES = 30
PER_CLASS = ("means", "noises", "counts", "tasks", "take_means")
PLAIN_LDA = {"shrinkage": 0.35, "noise_credit": 1.0, "angular": 0.0, "boundary_shift": 0.0}
"""The head's settings, with the values that suit plain LDA."""
BLOCK_ROWS = 256
"""A lesson's features are computed, and folded into the covariance, so many at a time."""


class Rows(Protocol):
    """An array, or whatever computes a fresh copy of its rows on demand."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: NDArray[np.intp], /) -> Floats: ...


class Solution(NamedTuple):
    linear: tuple[Floats, Floats]
    """Weights (classes, D) and biases (classes,) of the scores."""
    at_means: dict[int, NDArray[np.float64]]
    """By task, each of its classes' scores (columns) at each of their means (rows)."""


@dataclass(frozen=True, eq=False)
class GaussianHead:
    means: Floats
    """(classes, D) μ."""
    noises: Floats
    """(classes, D) e."""
    counts: NDArray[np.float64]
    """(classes,) how many equally weighted takes would give a mean as certain."""
    tasks: Labels
    """(classes,)."""
    take_means: Floats
    """(classes, D) as μ, of the takes without their varied copies."""
    scatters: tuple[Scatter, ...]
    """One a task, since what is noise to one task is the signal of another."""
    shrinkage: float
    noise_credit: float
    """m."""
    angular: float = 0.0
    """w."""
    boundary_shift: float = 0.0
    """s."""

    @classmethod
    def empty(
        cls,
        width: int,
        shrinkage: float,
        noise_credit: float,
        angular: float = 0.0,
        boundary_shift: float = 0.0,
    ) -> "GaussianHead":
        none = np.zeros((0, width), np.float32)
        per_class = none, none, np.zeros(0), np.zeros(0, np.int64), none
        return cls(*per_class, (), shrinkage, noise_credit, angular, boundary_shift)

    def taught(
        self, features: Rows, labels: Labels, tasks: Labels, adaptation: float
    ) -> "GaussianHead":
        """After a lesson, of whose takes `features` gives any (n, versions, D) that are indexed.

        New takes of a known class show how it looks now, so they get a share of its mean that
        rises with their number towards `adaptation`, however many came before. One or two
        get little: they are mostly corrections, which are the class's least typical takes.
        """
        new, (_, versions, width) = len(tasks) - len(self.means), features.shape
        blank = np.zeros((new, width), np.float32)
        averages = [np.vstack([own, blank]) for own in (self.take_means, self.means, self.noises)]
        counts, task = np.append(self.counts, np.zeros(new)), int(tasks[labels[0]])
        scatters = [*self.scatters, *[Scatter.empty(width)] * (task + 1 - len(self.scatters))]
        block = BLOCK_ROWS // versions
        pending: list[Floats] = []
        weight = 0.0
        for label in np.unique(labels):
            own = np.flatnonzero(labels == label)
            n, parts = len(own), -(-len(own) // block)
            lesson_averages = np.zeros((len(averages), width), np.float32)
            for rows in (own[part::parts] for part in range(parts)):
                if sum(map(len, pending)) + len(rows) * versions > block * versions:
                    scatters[task] = scatters[task].added(np.concatenate(pending), weight)
                    pending, weight = [], 0.0
                deviations = features[rows]
                found = deviations[:, 0].mean(axis=0), *_centre_halves(deviations)
                lesson_averages += np.float32(len(rows) / n) * np.array(found)
                deviations *= np.float32(min(1, CLASS_WEIGHT_TAKES / n) / versions) ** 0.5
                pending.append(deviations.reshape(-1, width))
                weight += min(n, CLASS_WEIGHT_TAKES) * len(rows) / n
            share = float(max(n / (n + counts[label]), adaptation * n / (n + max(2, 6 / n))))
            for kept, fresh in zip(averages, lesson_averages, strict=True):
                kept[label] += share * (fresh - kept[label])
            counts[label] = 1 / ((1 - share) ** 2 / max(counts[label], 1) + share**2 / n)
        scatters[task] = scatters[task].added(np.concatenate(pending), weight)
        take_means, means, noises = averages
        learned = means, noises, counts, tasks.copy(), take_means
        per_class: dict[str, Any] = dict(zip(PER_CLASS, learned, strict=True))
        return replace(self, scatters=tuple(scatters), **per_class)

    def without(self, label: int) -> "GaussianHead":
        return replace(self, **{key: np.delete(getattr(self, key), label, 0) for key in PER_CLASS})

    @cached_property
    def solution(self) -> Solution:
        """Means are taken about their task's centre, which shifts all of a take's scores alike."""
        at_means = {}
        weights, biases = np.empty_like(self.means), np.empty(len(self.means), np.float32)
        for task in np.unique(self.tasks):
            own, precision = self.tasks == task, Precision(self.scatters[task], self.shrinkage)
            means = self.means[own]
            centre = means.mean(axis=0)
            means -= centre
            solved, noise = precision.solved(means, self.noises[own])
            counts = self.counts[own]
            usual = precision.whitened_variance
            missing = np.clip(usual - noise * (counts + DOUBT_TAKES), 0, MOST_MISSING * usual)
            credits = self.noise_credit * (noise + missing / np.maximum(counts, STYLE_TAKES))
            uncredited = products(means, solved)
            likeness = uncredited - np.diag(credits)
            gains, offsets = _as_cosines(likeness.diagonal(), self.angular)
            shifts = self.boundary_shift * FEW_TAKES / (FEW_TAKES + counts)
            offsets += shifts * _least_leads(likeness * gains + offsets)
            weights[own] = solved = solved * gains.astype(np.float32)[:, None]
            biases[own] = offsets - solved @ centre
            at_means[int(task)] = uncredited * gains + offsets
        return Solution((weights, biases), at_means)

    @property
    def linear(self) -> tuple[Floats, Floats]:
        return self.solution.linear

    def scores(self, features: Floats) -> Floats:
        weights, biases = self.linear
        return products(features, weights) + biases

    def state(self) -> State:
        state = {f"head/{key}": getattr(self, key) for key in PER_CLASS}
        for task, scatter in enumerate(self.scatters):
            state |= scatter.state(f"scatter/{task}")
        return state

    def restored(self, state: State) -> "GaussianHead":
        tasks = sum(name.endswith("/leading") for name in state)
        scatters = tuple(Scatter.restored(state, f"scatter/{task}") for task in range(tasks))
        state = {"head/take_means": state["head/means"]} | state  # format 1 has only the one
        per_class: dict[str, Any] = {key: state[f"head/{key}"] for key in PER_CLASS}
        return replace(self, scatters=scatters, **per_class)


def _as_cosines(lengths: NDArray[np.float64], angular: float) -> tuple[NDArray[np.float64], ...]:
    """For each class, the gain on zᵀS⁻¹μ and the offset, in a form that holds at w = 0 too."""
    positive = np.maximum(lengths, 1e-9)
    usual = positive.mean()
    gains = (1 + angular * (positive / usual - 1)) ** -0.5
    return gains, (angular - 1) * (lengths - usual) * gains**2 / (1 + gains) - usual / 2


def _least_leads(scores: NDArray[np.float64]) -> NDArray[np.float64]:
    """g, from each class's score (columns) at each class's mean (rows). 0 for a lone class."""
    leads = scores.diagonal()[:, None] - scores
    np.fill_diagonal(leads, np.inf if len(leads) > 1 else 0)
    least: NDArray[np.float64] = np.maximum(leads.min(axis=0), 0)
    return least


def _centre_halves(features: Floats) -> tuple[Floats, Floats]:
    """The mean μ and noise e of one class's (n, versions, D) features, which are centred in place.

    Each half is centred on its own mean. That keeps e out of the scatter, as μ's own error is.
    """
    n = len(features)
    halves = [features[0::2], features[1::2]][:n]
    means = [half.mean(axis=(0, 1)) for half in halves]
    for half, mean in zip(halves, means, strict=True):
        half -= mean
    odd = n // 2 / n
    difference = means[-1] - means[0]
    trust = n / (n + DOUBT_TAKES)
    return means[0] + odd * difference, (trust * odd * (1 - odd)) ** 0.5 * difference
