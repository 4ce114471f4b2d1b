"""CWR*: copy weights with re-initialisation. Each class's output row is learned apart.

    before a lesson:   tw_j ← cw_j for the lesson's classes, 0 for the others
    after it:          s_j = √(past_j / now_j)                     counts of takes
                       cw_j ← (s_j · cw_j + tw_j − mean(tw)) / (s_j + 1)

The head has no bias, and the layers under it are frozen after the first lesson.

Lomonaco, Maltoni and Pellegrini, Rehearsal-free continual learning over small non-i.i.d.
batches, 2020.
"""

from typing import ClassVar

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.network import Backprop, Network
from edge_cl.nn.optimisers import Sgd
from edge_cl.nn.training import mapped, train
from edge_cl.strategies.base import Lesson, State
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, Finetune


class Cwr(Finetune):
    name = "cwr"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS | {"rate": 0.001, "momentum": 0.9}

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self.past = np.zeros(0, np.int64)

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        now = np.bincount(lesson.labels, minlength=network.classes)
        past = np.pad(self.past, (0, network.classes - len(self.past)))
        taught = now > 0
        network.head[self.network.classes :] = 0
        consolidated = network.head.copy()
        network.head[~taught] = 0
        self.train_temporary(network, lesson, rng)
        temporary = network.head[taught, :-1]
        share = np.sqrt(past[taught] / now[taught])[:, None]
        kept = share * consolidated[taught, :-1]
        consolidated[taught, :-1] = (kept + temporary - temporary.mean()) / (share + 1)
        network.head[:] = consolidated
        self.past = past + now

    def train_temporary(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        batches = self.batches(lesson, rng)
        if self.network.classes:
            network, batches = network.head_alone(), mapped(network.features, batches)
        scales = np.ones_like(network.parameters)
        network.head_of(scales)[:, -1] = 0
        optimiser = Sgd(
            len(scales),
            lambda _: self.settings["rate"],
            momentum=self.settings["momentum"],
            weight_decay=self.settings["weight_decay"],
            scales=scales,
        )
        train(Backprop(network), batches, optimiser)

    def state(self) -> State:
        return super().state() | {"past": self.past}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.past = state["past"]

    def forget(self, label: int) -> None:
        super().forget(label)
        self.past = np.delete(self.past, label)
