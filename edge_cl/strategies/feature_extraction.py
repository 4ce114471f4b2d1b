"""Feature extraction: after the first lesson, only the output rows of a lesson's classes learn.

Other tasks' outputs stay as they are, but the features never adapt, and within a task nothing
stops a new class from outscoring the old ones.
"""

import numpy as np

from edge_cl.nn.network import Network
from edge_cl.strategies.base import Lesson
from edge_cl.strategies.finetune import Finetune


class FeatureExtraction(Finetune):
    name = "feature-extraction"

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        if self.network.classes:
            self.fit_rows(network, self.batches(lesson, rng), np.unique(lesson.labels))
        else:
            super().update(network, lesson, rng)
