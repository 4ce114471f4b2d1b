"""AR1* as published, without replay: a CWR* head over layers that keep learning.

    v ← μv + η (1 − F/maxF)(g + decay · θ);    θ ← θ − v

F is each weight's accumulated Synaptic Intelligence importance (see `plasticity`). As in the
authors' code, η is constant, importance never fades, and the head learns ten times as fast.

Pellegrini et al., Latent replay for real-time continual learning, 2020.
"""

from typing import ClassVar

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.network import Network
from edge_cl.strategies.base import Lesson, State
from edge_cl.strategies.cwr import Cwr
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, step_count
from edge_cl.strategies.plasticity import PLASTICITY_DEFAULTS, Plasticity


class Ar1(Cwr):
    name = "ar1"
    defaults: ClassVar[dict[str, float]] = (
        TRAINING_DEFAULTS
        | PLASTICITY_DEFAULTS
        | {"rate": 0.0001, "head_rate": 10, "decay": 0, "importance_decay": 1}
    )

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.plasticity = Plasticity.start(self.network)

    def train_temporary(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        scales = self.plasticity.scales(network, self.settings)
        network.head_of(scales)[:, -1] = 0
        steps = step_count(self.settings, len(lesson.labels))
        self.plasticity = self.plasticity.train(
            network, self.batches(lesson, rng), steps, self.settings, scales=scales
        )

    def state(self) -> State:
        return super().state() | self.plasticity.state()

    def restore(self, state: State) -> None:
        super().restore(state)
        self.plasticity = Plasticity.restored(state)
