"""Learning without Forgetting: on the new takes, keep giving the answers given before.

    record:    q = softmax(old logits / T) of each new take, for each old task
    warm up:   train the new classes' output rows alone
    then:      loss = CE(new) + λ Σ_tasks (−Σ q log softmax(logits / T)) + weight decay

A class that joins an old task has q = 0 in that task's softmax. Leaving it out would hide a common
fall of the old classes' logits.

Li and Hoiem, Learning without forgetting, 2016.
"""

from collections.abc import Iterator
from itertools import islice
from math import ceil
from typing import ClassVar

import numpy as np

from edge_cl.nn.losses import CrossEntropy, softmax
from edge_cl.nn.network import Network
from edge_cl.nn.training import Batch
from edge_cl.strategies.base import Lesson
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, Finetune, step_count
from edge_cl.strategies.sampling import labelled, shuffled_draws


class Lwf(Finetune):
    name = "lwf"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS | {
        "weight_decay": 0.0005,
        "temperature": 2,  # T
        "old_weight": 1,  # λ
        "warm_up": 0.5,  # its length, as a share of the steps that follow
    }

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        known = self.network.classes
        if not known:
            super().update(network, lesson, rng)
            return
        steps = step_count(self.settings, len(lesson.labels))
        if network.classes > known:
            warm_up = islice(self.batches(lesson, rng), ceil(steps * self.settings["warm_up"]))
            self.fit_rows(network, warm_up, np.arange(known, network.classes))
        self.fit(network, self._distilling(lesson, steps, rng))

    def _distilling(self, lesson: Lesson, steps: int, rng: np.random.Generator) -> Iterator[Batch]:
        latents, labels, tasks = lesson.latents, lesson.labels, lesson.class_tasks
        if lesson.variants is not None:
            latents = np.concatenate([latents, *lesson.variants.swapaxes(0, 1)])
            labels = np.tile(labels, 1 + lesson.variants.shape[1])
        known, batch = self.network.classes, int(self.settings["batch"])
        temperature = float(self.settings["temperature"])
        logits = np.full((len(latents), len(tasks)), -np.inf, np.float32)
        logits[:, :known] = self.network.logits(latents)
        masks = [tasks[None] == task for task in np.unique(tasks[:known])]
        recorded = [(softmax(logits, mask, temperature), mask) for mask in masks]
        weights = np.full(batch, self.settings["old_weight"], np.float32)
        for takes in shuffled_draws(len(latents), steps, batch, rng):
            inputs, new = labelled(latents[takes], labels[takes], tasks)
            old = [CrossEntropy(q[takes], mask, weights, temperature) for q, mask in recorded]
            yield Batch(inputs, [*new, *old])
