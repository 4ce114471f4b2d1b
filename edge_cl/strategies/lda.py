"""Linear discriminant analysis on frozen features: the default learner's fast system, alone.

`features` says what it reads, and `gaussian_head` has the equations. Latents are stored only to
check lessons against, to remember the background by and to change method with.

Hayes and Kanan, Lifelong machine learning with deep streaming linear discriminant analysis, 2020.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.network import BATCHED
from edge_cl.strategies.base import Labels, Latents, Lesson, State, Strategy
from edge_cl.strategies.features import FrozenFeatures, frozen_features
from edge_cl.strategies.fused import fusable, fused_scores
from edge_cl.strategies.gaussian_head import PLAIN_LDA, GaussianHead
from edge_cl.strategies.memory import ReplayMemory

SETTLED_TAKES = 100


class _LessonFeatures:
    """(takes, versions, D), computed for the takes that are indexed. All at once may not fit."""

    def __init__(self, lesson: Lesson, features: FrozenFeatures) -> None:
        self._parts = [lesson.latents[:, None]]
        if lesson.variants is not None:
            self._parts.append(lesson.variants)
        self._features = features
        self.shape = len(lesson.labels), sum(p.shape[1] for p in self._parts), features.width

    def __getitem__(self, rows: NDArray[np.intp]) -> Floats:
        versions = np.concatenate([part[rows] for part in self._parts], axis=1)
        features = self._features(versions.reshape(-1, *versions.shape[2:]))
        return features.reshape(len(rows), *self.shape[1:])


class Lda(Strategy):
    name = "lda"
    defaults: ClassVar[dict[str, float]] = {
        "shrinkage": 0.7,
        "noise_credit": 0.7,
        "angular": 0.9,
        "boundary_shift": 0.3,
        "adaptation": 0.6,
        "sharpness": 0.07,  # turns the head's overconfident scores into logits
        "memory": 800,
    }

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.features = frozen_features(blueprint)
        self.frozen, self._fusable = self.features.network, fusable(blueprint)
        of_head = {name: self.settings[name] for name in PLAIN_LDA}
        self.head = GaussianHead.empty(self.features.width, **of_head)
        self.memory = ReplayMemory(int(self.settings["memory"]))

    def wants_variants(self, task: int) -> bool:
        """They show how takes vary, until the covariance has seen enough to know that.

        They also shorten a class's mean, which a head that goes by length always needs.
        """
        seen = sum(own.weight for own in self.head.scatters[task : task + 1])
        return seen < SETTLED_TAKES or not self.settings["angular"]

    def learn(self, lesson: Lesson) -> None:
        rng = np.random.default_rng(lesson.seed)
        self.memory = self.memory.added(lesson.latents, lesson.labels, rng)
        features, adaptation = _LessonFeatures(lesson, self.features), self.settings["adaptation"]
        self.head = self.head.taught(features, lesson.labels, lesson.class_tasks, adaptation)
        _ = self.head.solution  # solved now, so that it is part of the lesson's time and thread

    def scores(self, latents: Latents) -> Floats:
        sharpness = float(self.settings["sharpness"])
        if self._fuses(latents):
            floats, layer = latents.astype(np.float32, order="C"), self.frozen.sparse_layers[0]
            return fused_scores(floats, layer, *self.head.linear, sharpness)
        return self.head.scores(self.features(latents)) * np.float32(sharpness)

    def _fuses(self, latents: Latents) -> bool:
        return len(latents) < BATCHED and self._fusable

    def state(self) -> State:
        return self.head.state() | self.memory.state()

    def restore(self, state: State) -> None:
        self.head = self.head.restored(state)
        self.memory = self.memory.restored(state)

    def stored_takes(self) -> tuple[Latents, Labels] | None:
        return self.memory.stored

    def stored_of(self, label: int) -> Latents:
        return self.memory.takes[label]

    def class_means(self, features: Callable[[Latents], Floats], classes: int) -> Floats:
        return self.head.take_means

    def forget(self, label: int) -> None:
        self.head = self.head.without(label)
        self.memory = self.memory.without(label)

    def take_over(self, previous: Strategy, class_tasks: Labels, seed: int) -> None:
        """Keep the head whole if `previous` has one."""
        if isinstance(previous, Lda):
            Lda.restore(self, previous.state())
        else:
            super().take_over(previous, class_tasks, seed)
