"""The default learner: a closed-form head, and last layers that keep learning by AR1* with replay.

    score = fast + α · slow

Fast is `lda`. Slow is the network, trained by the rule in `plasticity` on class-balanced
minibatches of the lesson's takes and stored ones. It adds nothing to a head that is sure of its
classes, so it runs only for tasks where the head is in doubt even about a class's own mean:

    doubt = the mean over the task's classes k of  1 − softmax(fast(μ_k))_k

Otherwise it rests, and costs neither lessons nor predictions any time. It also rests without
stored takes of every class, as it would only forget.

Pellegrini et al., Latent replay for real-time continual learning, 2020.
"""

from collections.abc import Iterator
from math import ceil
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.losses import CrossEntropy
from edge_cl.nn.network import Network
from edge_cl.nn.training import Batch
from edge_cl.strategies.base import Labels, Latents, Lesson, State, Strategy
from edge_cl.strategies.fused import add_logits
from edge_cl.strategies.lda import Lda
from edge_cl.strategies.memory import ReplayMemory
from edge_cl.strategies.plasticity import PLASTICITY_DEFAULTS, Plasticity
from edge_cl.strategies.sampling import replay_draws


class Ar1Replay(Lda):
    name = "ar1-replay"
    defaults: ClassVar[dict[str, float]] = {
        **Lda.defaults,
        **PLASTICITY_DEFAULTS,
        "rate": 0.02,
        "decay_within": 0.05,
        "decay_between": 0.95,
        "rate_floor": 0.05,
        "alpha": 1.0,
        "doubt": 0.005,  # the slow system runs from this doubt on; 0 always runs it
        "batch": 32,
        "epochs": 16,
        "min_steps": 8,
        "max_steps": 3000,
        "dropout": 0.2,  # the share of each latent that a minibatch leaves out
        "smoothing": 0.1,  # the share of each label that is spread over its rivals
    }

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.network = self.frozen
        self.plasticity = Plasticity.start(self.network)
        self.coverage: NDArray[np.float64] = np.zeros(0)
        """(classes,) 1 where the slow system runs, and 0 where it rests. Format 1 has shares."""

    def learn(self, lesson: Lesson) -> None:
        memory = self.memory
        super().learn(lesson)
        self._rehearse(lesson, memory, lesson.task)

    def doubt(self, task: int) -> float:
        """From 0, where the head is sure of each of the task's classes, towards 1."""
        scores = self.head.solution.at_means[task] * self.settings["sharpness"]
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return 1 - float(np.mean(odds.diagonal() / odds.sum(axis=1)))

    def _rehearse(self, lesson: Lesson, memory: ReplayMemory, task: int) -> None:
        """Train on a lesson and the `memory` from before it, if the task is in doubt."""
        own, network = lesson.class_tasks == task, self.network.grown(len(lesson.class_tasks))
        coverage = np.append(self.coverage, np.zeros(len(own) - len(self.coverage)))
        runs = self._replays and self.doubt(task) >= self.settings["doubt"]
        if runs:
            # After a rest, the stored takes are as new to it as the lesson's.
            takes = len(lesson.labels) + (0 if coverage[own].any() else len(memory))
            steps = ceil(self.settings["epochs"] * takes / self.settings["batch"])
            steps = int(max(min(steps, self.settings["max_steps"]), self.settings["min_steps"], 1))
            batches = self._batches(lesson, memory.stored, steps)
            self.plasticity = self.plasticity.train(network, batches, steps, self.settings)
        coverage[own] = runs
        self.network, self.coverage = network, coverage

    def _batches(
        self, lesson: Lesson, stored: tuple[Latents, Labels] | None, steps: int
    ) -> Iterator[Batch]:
        rng, batch = np.random.default_rng(lesson.seed), int(self.settings["batch"])
        # Windows onto one random pattern serve as dropout masks, at almost no cost a step.
        size = batch * lesson.latents[0].size
        kept = rng.integers(256, size=2 * size, dtype=np.uint8) >= 256 * self.settings["dropout"]
        rivals = lesson.class_tasks[:, None] == lesson.class_tasks
        smoothing = self.settings["smoothing"]
        targets = (1 - smoothing) * np.eye(len(rivals)) + smoothing * rivals / rivals.sum(axis=1)
        targets = targets.astype(np.float32)
        for inputs, labels in replay_draws(lesson, stored, steps, batch, rng):
            start = rng.integers(size)
            inputs *= kept[start : start + size].view(np.uint8).reshape(inputs.shape)
            yield Batch(inputs, [CrossEntropy(targets[labels], rivals[labels])])

    @property
    def _replays(self) -> bool:
        return all(map(len, self.memory.takes))

    @property
    def slow_weights(self) -> Floats | None:
        """(classes,) α for each class of a task in doubt, else 0. None if all rest."""
        if not (np.count_nonzero(self.coverage) and self._replays):
            return None
        return (self.settings["alpha"] * self.coverage).astype(np.float32)

    def scores(self, latents: Latents) -> Floats:
        scores, weights, slow = super().scores(latents), self.slow_weights, self.network
        if weights is not None and self._fuses(latents):
            floats = latents.astype(np.float32, order="C")
            add_logits(floats, slow.sparse_layers[0], slow.fixed_head, weights, scores)
        elif weights is not None:
            scores += weights * slow.logits(latents)
        return scores

    def state(self) -> State:
        slow: State = {"network": self.network.parameters, "coverage": self.coverage}
        return super().state() | self.plasticity.state() | slow

    def restore(self, state: State) -> None:
        super().restore(state)
        self.network = Network(self.blueprint, state["network"])
        self.plasticity = Plasticity.restored(state)
        self.coverage = np.resize(state["coverage"], self.network.classes)  # format 1 has one

    def forget(self, label: int) -> None:
        super().forget(label)
        self.network = self.network.without(label)
        self.coverage = np.delete(self.coverage, label)

    def take_over(self, previous: Strategy, class_tasks: Labels, seed: int) -> None:
        super().take_over(previous, class_tasks, seed)
        if self.network.classes < len(class_tasks):
            self.network = self.network.grown(len(class_tasks))
            self.coverage = np.zeros(len(class_tasks))
            if stored := self.memory.stored:
                for task in np.unique(class_tasks):
                    self._rehearse(Lesson(*stored, class_tasks, seed), ReplayMemory(0), task)
