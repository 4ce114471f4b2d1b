"""The default learner: a closed-form head, and last layers that keep learning by AR1* with replay.

    score = fast + α · slow

Fast is `lda`. Slow is the network, trained by the rule in `plasticity` on class-balanced
minibatches of the lesson's takes and stored ones.

Pellegrini et al., Latent replay for real-time continual learning, 2020.
"""

from collections.abc import Iterator
from math import ceil
from typing import ClassVar

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.network import Network
from edge_cl.nn.training import Batch
from edge_cl.strategies.base import Labels, Latents, Lesson, State, Strategy
from edge_cl.strategies.lda import Lda
from edge_cl.strategies.plasticity import PLASTICITY_DEFAULTS, Plasticity
from edge_cl.strategies.sampling import balanced_draws, labelled


class Ar1Replay(Lda):
    name = "ar1-replay"
    defaults: ClassVar[dict[str, float]] = (
        Lda.defaults
        | PLASTICITY_DEFAULTS
        | {"alpha": 0.3, "batch": 32, "epochs": 8, "min_steps": 20}
    )

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.network = self.frozen
        self.plasticity = Plasticity.start(self.network)

    def learn(self, lesson: Lesson) -> None:
        stored = self.memory.stored
        super().learn(lesson)
        self._train(lesson, stored)

    def _train(self, lesson: Lesson, stored: tuple[Latents, Labels] | None) -> None:
        settings = self.settings
        steps = ceil(settings["epochs"] * len(lesson.labels) / settings["batch"])
        steps = max(steps, int(settings["min_steps"]), 1)
        network = self.network.grown(len(lesson.class_tasks))
        batches = self._batches(lesson, stored, steps)
        self.plasticity = self.plasticity.train(network, batches, steps, settings)
        self.network = network

    def _batches(
        self, lesson: Lesson, stored: tuple[Latents, Labels] | None, steps: int
    ) -> Iterator[Batch]:
        pool = [(lesson.latents, lesson.labels), *([stored] if stored else [])]
        if lesson.variants is not None:
            pool += [(variant, lesson.labels) for variant in lesson.variants.swapaxes(0, 1)]
        latents, labels = map(np.concatenate, zip(*pool, strict=True))
        rng = np.random.default_rng(lesson.seed)
        for rows in balanced_draws(labels, steps, int(self.settings["batch"]), rng):
            yield labelled(latents[rows], labels[rows], lesson.class_tasks)

    @property
    def slow_weight(self) -> float:
        """α."""
        return self.settings["alpha"]

    def scores(self, latents: Latents) -> Floats:
        return super().scores(latents) + np.float32(self.slow_weight) * self.network.logits(latents)

    def state(self) -> State:
        return super().state() | self.plasticity.state() | {"network": self.network.parameters}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.network = Network(self.blueprint, state["network"])
        self.plasticity = Plasticity.restored(state)

    def forget(self, label: int) -> None:
        super().forget(label)
        self.network = self.network.without(label)

    def take_over(self, previous: Strategy, class_tasks: Labels, seed: int) -> None:
        super().take_over(previous, class_tasks, seed)
        if self.network.classes < len(class_tasks):
            self.network = self.network.grown(len(class_tasks))
            if stored := self.memory.stored:
                self._train(Lesson(*stored, class_tasks, seed), None)
