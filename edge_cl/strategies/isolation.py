"""What PathNet and Progressive Nets share: each task has features and a head of its own.

A task's first lesson builds its features, which then never change. Later lessons on that task train
only its head. No lesson can therefore alter a single bit of another task's outputs.
"""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.network import Backprop, Network
from edge_cl.nn.training import Batch, mapped
from edge_cl.strategies.base import Latents, Lesson, State, Strategy
from edge_cl.strategies.finetune import run_adam, step_count
from edge_cl.strategies.sampling import lesson_batches


class Isolation(Strategy):
    needs_task = True

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.heads: tuple[Floats, ...] = ()
        """For each part, in the order of building: (its classes, features + 1)."""
        self.class_parts = np.zeros(0, np.int64)

    @abstractmethod
    def build(self, lesson: Lesson, rng: np.random.Generator) -> Floats:
        """Add a part for a lesson whose classes count from zero, and return its head."""

    @abstractmethod
    def features(self, part: int, latents: Latents) -> Floats:
        """(N, features): what a part's head sees."""

    def batches(self, lesson: Lesson, rng: np.random.Generator) -> Iterator[Batch]:
        steps = step_count(self.settings, len(lesson.labels))
        return lesson_batches(lesson, steps, int(self.settings["batch"]), rng)

    def learn(self, lesson: Lesson) -> None:
        rng = np.random.default_rng(lesson.seed)
        members = np.flatnonzero(lesson.class_tasks == lesson.task)
        labels = np.searchsorted(members, lesson.labels)
        own = replace(lesson, labels=labels, class_tasks=np.zeros_like(members))
        known = len(self.class_parts)
        if members[0] < known:
            part = int(self.class_parts[members[0]])
            network = self._head(part).grown(len(members))
            batches = mapped(partial(self.features, part), self.batches(own, rng))
            run_adam(Backprop(network), batches, self.settings)
            head = network.head
        else:
            part, head = len(self.heads), self.build(own, rng)
        self.heads = (*self.heads[:part], head, *self.heads[part + 1 :])
        added = len(lesson.class_tasks) - known
        self.class_parts = np.pad(self.class_parts, (0, added), constant_values=part)

    def _head(self, part: int) -> Network:
        head = self.heads[part]
        return Network(Blueprint((1, 1, head.shape[1] - 1), 1.0), head.ravel())

    def scores(self, latents: Latents) -> Floats:
        scores = np.empty((len(latents), len(self.class_parts)), np.float32)
        for part in np.unique(self.class_parts).tolist():
            logits = self._head(part).logits(self.features(part, latents))
            scores[:, self.class_parts == part] = logits
        return scores

    def state(self) -> State:
        heads: State = {f"head/{part}": head for part, head in enumerate(self.heads)}
        return heads | {"class_parts": self.class_parts}

    def restore(self, state: State) -> None:
        self.heads = numbered(state, "head")
        self.class_parts = state["class_parts"]

    def forget(self, label: int) -> None:
        part = self.class_parts[label]
        head = np.delete(self.heads[part], np.sum(self.class_parts[:label] == part), axis=0)
        self.heads = (*self.heads[:part], head, *self.heads[part + 1 :])
        self.class_parts = np.delete(self.class_parts, label)


def numbered(state: State, prefix: str) -> tuple[Floats, ...]:
    """The arrays `prefix/0`, `prefix/1` and so on."""
    count = sum(key.startswith(f"{prefix}/") for key in state)
    return tuple(state[f"{prefix}/{i}"] for i in range(count))
