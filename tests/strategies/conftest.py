import numpy as np
import pytest

from edge_cl.nn.blueprint import Blueprint, LayerSpec
from edge_cl.nn.network import Network
from edge_cl.strategies import Lesson, named

SHAPE = (2, 4, 6)


class World:
    """Classes that are noisy copies of random patterns, and small pre-trained last layers."""

    def __init__(self):
        self.patterns = np.random.default_rng(0).integers(0, 2, (12, *SHAPE)) * 100
        layers = (LayerSpec("conv", 8, (1, 3), (1, 2)),)
        weights = Network(Blueprint(SHAPE, 0.02, layers)).weights()
        hidden = {name: array for name, array in weights.items() if name.startswith("0/")}
        self.blueprint = Blueprint(SHAPE, 0.02, layers, hidden)

    def takes(self, classes, count, seed):
        labels = np.repeat(np.array(classes, np.int64), count)
        noise = np.random.default_rng(seed).normal(40, 40, (len(labels), *SHAPE))
        return np.clip(self.patterns[labels] + noise, 0, 255).astype(np.uint8), labels

    def lesson(self, classes, class_tasks, seed=0, count=20, pretraining=False):
        latents, labels = self.takes(classes, count, seed)
        variants = np.stack([self.takes(classes, count, seed + k)[0] for k in (50, 60)], axis=1)
        tasks = np.array(class_tasks, np.int64)
        for array in (latents, labels, tasks, variants):
            array.flags.writeable = False
        return Lesson(latents, labels, tasks, seed, variants, pretraining)

    def taught(self, name, lessons, blueprint=None, **settings):
        strategy = named(name)(blueprint or self.blueprint, **settings)
        for lesson in lessons:
            strategy.learn(lesson)
        return strategy

    def accuracy(self, strategy, classes, among=None):
        """On new takes of `classes`, which compete with `among` or else with all."""
        latents, labels = self.takes(classes, 50, 999)
        scores = strategy.scores(latents)
        among = np.arange(scores.shape[1]) if among is None else np.array(among)
        return np.mean(among[scores[:, among].argmax(axis=1)] == labels)


@pytest.fixture(scope="session")
def world():
    return World()
