"""Elastic Weight Consolidation: hold each weight near its old value, by its Fisher information.

    separate:   loss = CE + (λ/2) Σ_lessons Σ_i F_i (θ_i − θ*_i)²
    online:     F ← γF + F_new, with one anchor θ* at the latest weights

A sum of parabolas is one parabola, of stiffness ΣF about ΣFθ* / ΣF. The separate form is kept that
way: the gradient is the same, and the state does not grow with the lessons.

Kirkpatrick et al., Overcoming catastrophic forgetting in neural networks, 2017;
Schwarz et al., Progress and compress, 2018.
"""

from typing import ClassVar

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.fisher import fisher_diagonal
from edge_cl.nn.network import Network
from edge_cl.nn.optimisers import Penalty
from edge_cl.strategies.base import Lesson, State
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, Finetune


class Ewc(Finetune):
    name = "ewc"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS | {
        "strength": 1000,  # λ
        "online": 0,
        "fisher_decay": 0.95,  # γ
        "fisher_takes": 500,  # at most so many of a lesson's takes are measured
    }

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.fisher = np.zeros_like(self.network.parameters)
        self.anchor = np.zeros_like(self.fisher)

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        fisher = network.padded(self.fisher, network.classes)
        anchor = network.padded(self.anchor, network.classes)
        penalty = Penalty(np.float32(self.settings["strength"]) * fisher, anchor)
        self.fit(network, self.batches(lesson, rng), penalty=penalty)

        measured = rng.permutation(len(lesson.labels))[: max(1, int(self.settings["fisher_takes"]))]
        new = fisher_diagonal(network, lesson.latents[measured], lesson.class_tasks == lesson.task)
        if self.settings["online"]:
            self.fisher = np.float32(self.settings["fisher_decay"]) * fisher + new
            self.anchor = network.parameters
        else:
            self.fisher = fisher + new
            share = np.divide(new, self.fisher, out=np.ones_like(new), where=self.fisher > 0)
            self.anchor = anchor + share * (network.parameters - anchor)

    def state(self) -> State:
        return super().state() | {"fisher": self.fisher, "anchor": self.anchor}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.fisher, self.anchor = state["fisher"], state["anchor"]

    def forget(self, label: int) -> None:
        self.fisher = self.network.dropped(self.fisher, label)
        self.anchor = self.network.dropped(self.anchor, label)
        super().forget(label)
