"""Fine-tuning: train the last layers on the new takes alone. The baseline that forgets.

    loss = cross-entropy of the lesson's takes, over the classes of their task

Methods that keep one network extend this class and replace `update`.
"""

from collections.abc import Iterable, Iterator
from math import ceil
from typing import Any, ClassVar

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.network import Backprop, Network
from edge_cl.nn.optimisers import Adam
from edge_cl.nn.training import Batch, Trainable, mapped, train
from edge_cl.strategies.base import Labels, Latents, Lesson, State, Strategy
from edge_cl.strategies.sampling import lesson_batches

TRAINING_DEFAULTS: dict[str, float] = {
    "rate": 0.001,
    "batch": 32,
    "epochs": 4,
    "min_steps": 50,
    "weight_decay": 0,
}


def step_count(settings: dict[str, float], takes: int) -> int:
    """Steps for `epochs` passes over the takes, and at least `min_steps`."""
    return max(1, int(settings["min_steps"]), ceil(settings["epochs"] * takes / settings["batch"]))


def run_adam(
    model: Trainable, batches: Iterable[Batch], settings: dict[str, float], **extras: Any
) -> list[float]:
    size, decay = len(model.parameters), settings["weight_decay"]
    return train(model, batches, Adam(size, settings["rate"], weight_decay=decay, **extras))


class Finetune(Strategy):
    name = "finetune"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.network = Network(blueprint)

    def learn(self, lesson: Lesson) -> None:
        rng = np.random.default_rng(lesson.seed)
        network = self.network if self.network.classes else self.network.restarted(rng)
        network = network.grown(len(lesson.class_tasks), rng)
        self.update(network, lesson, rng)
        self.network = network

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        """Train `network` in place. It is a grown copy of `self.network`, which is still old."""
        self.fit(network, self.batches(lesson, rng))

    def batches(self, lesson: Lesson, rng: np.random.Generator) -> Iterator[Batch]:
        steps = step_count(self.settings, len(lesson.labels))
        return lesson_batches(lesson, steps, int(self.settings["batch"]), rng)

    def fit(self, network: Network, batches: Iterable[Batch], **extras: Any) -> None:
        """Run Adam over the minibatches. `extras` are its `penalty`, `scales` or `path`."""
        run_adam(Backprop(network), batches, self.settings, **extras)

    def fit_rows(self, network: Network, batches: Iterable[Batch], labels: Labels) -> None:
        """Train the output rows of some classes, and nothing else."""
        head = network.head_alone()
        scales = np.zeros_like(head.parameters)
        head.head_of(scales)[labels] = 1
        self.fit(head, mapped(network.features, batches), scales=scales)

    def scores(self, latents: Latents) -> Floats:
        return self.network.logits(latents)

    def state(self) -> State:
        return {"network": self.network.parameters}

    def restore(self, state: State) -> None:
        self.network = Network(self.blueprint, state["network"])

    def forget(self, label: int) -> None:
        self.network = self.network.without(label)

    def take_over(self, previous: Strategy, class_tasks: Labels, seed: int) -> None:
        """Keep the network if it is all that `previous` answers with and all that this needs."""
        if type(previous).scores is Finetune.scores and self.state().keys() == {"network"}:
            self.network = previous.network
        else:
            super().take_over(previous, class_tasks, seed)
