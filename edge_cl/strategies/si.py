"""Synaptic Intelligence: hold each weight near its old value, by the loss that it has saved.

    every step:       ω ← ω − g · Δθ           g without the penalty; Δθ as really taken
    after a lesson:   Ω ← max(0, Ω + ω / ((θ − θ*)² + ξ));    θ* ← θ
    loss = CE + c Σ Ω (θ − θ*)²

Zenke, Poole and Ganguli, Continual learning through synaptic intelligence, 2017.
"""

from typing import ClassVar

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.network import Network
from edge_cl.nn.optimisers import Penalty
from edge_cl.strategies.base import Lesson, State
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, Finetune
from edge_cl.strategies.plasticity import path_importance


class Si(Finetune):
    name = "si"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS | {
        "strength": 100,  # c
        "damping": 0.1,  # ξ
    }

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.importance = np.zeros_like(self.network.parameters)

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        importance = network.padded(self.importance, network.classes)
        anchor, path = network.parameters.copy(), np.zeros_like(importance)
        penalty = Penalty(np.float32(2 * self.settings["strength"]) * importance, anchor)
        self.fit(network, self.batches(lesson, rng), penalty=penalty, path=path)
        importance += path_importance(path, network.parameters - anchor, self.settings["damping"])
        self.importance = np.maximum(importance, 0)

    def state(self) -> State:
        return super().state() | {"importance": self.importance}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.importance = state["importance"]

    def forget(self, label: int) -> None:
        self.importance = self.network.dropped(self.importance, label)
        super().forget(label)
