"""Joint training: keep every take, and train the last layers afresh on all of them each time.

The upper bound for the methods that train the last layers. Its memory and its time grow with every
lesson, so it is a yardstick and not for the field.
"""

import sys
from typing import ClassVar

import numpy as np

from edge_cl.nn.network import Network
from edge_cl.strategies.base import Lesson
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, step_count
from edge_cl.strategies.replay import Replay
from edge_cl.strategies.sampling import balanced_draws, labelled


class Joint(Replay):
    name = "joint"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS | {"min_steps": 200}

    def capacity(self) -> int:
        return sys.maxsize

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        memory = self.memory.added(lesson.latents, lesson.labels, rng)
        assert memory.stored is not None
        latents, labels = memory.stored
        network.parameters[:] = network.restarted(rng).grown(network.classes, rng).parameters
        steps = step_count(self.settings, len(labels))
        draws = balanced_draws(labels, steps, int(self.settings["batch"]), rng)
        self.fit(network, (labelled(latents[i], labels[i], lesson.class_tasks) for i in draws))
        self.memory = memory
