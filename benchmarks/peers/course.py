"""Five 10-take lessons on mHomeGes, and the ways in which the peers can learn them.

The peers are given edge-cl's encoder, varied copies and int8 trunk. They start warm, from a
memory of the old classes that is at most as large as edge-cl's. Classes count equally in
training, and the new ones then get a higher prior, as edge-cl's head favours classes of few takes.
"""

import functools
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from benchmarks.peers import own
from benchmarks.peers.common import Net
from benchmarks.peers.worker import Worker
from benchmarks.pretrained import base_classes, cached, split
from edge_cl import Take
from edge_cl.comparison.stream import of_classes
from edge_cl.nn.network import Network
from edge_cl.strategies.scatter import leading_rows

DATA, TAKES, COPIES = "mhomeges", 10, (0, 4)
BASE_STEPS, BASE_RATE = 1000, 0.01
LAYERS, OUTPUT = "last layers", "output layer"
LDA, LOGISTIC = "scikit-learn, LDA", "scikit-learn, logistic regression"
COMPONENTS = {f"{count} components": count for count in (32, 64, 128, 256)}
FEATURES = ("all features", "last layer", *COMPONENTS)
PRIORS = np.linspace(0, 1.2, 25)
"""Added to the new classes' scores, in units of the scores' spread."""
Memory = tuple[np.ndarray, np.ndarray]
"""Inputs and their sorted labels."""


class Plan(NamedTuple):
    """One peer with one choice of settings."""

    family: str
    copies: int
    """Varied copies of each take of a lesson."""
    stored: int
    """Takes of each old class."""
    features: str
    settings: dict
    prior: int = 0
    """An index into `PRIORS`."""


def plans() -> Iterator[Plan]:
    for copies, regularised, rate in product(COPIES, (False, True), (0.01, 0.03, 0.1)):
        for family, counts in ((LAYERS, (10, 20, 40)), (OUTPUT, (10, 20, 40, 100, 300))):
            for steps in counts:
                settings = {"steps": steps, "rate": rate, "regularised": regularised}
                yield Plan(family, copies, 80, "", settings)
    for given in product(COPIES, (10, 20, 80), FEATURES):
        for strength, rounds in product((3, 30, 300), (3, 10, 30)):
            yield Plan(LOGISTIC, *given, {"C": strength, "max_iter": rounds})
        if given[-1] in COMPONENTS:
            yield from (
                Plan(LDA, *given, {"solver": "lsqr", "shrinkage": s}) for s in (0.1, 0.3, 0.6, 0.8)
            )
        else:  # shrinkage would need the whole covariance, and take seconds
            yield Plan(LDA, *given, {"solver": "svd"})


class Course:
    """One trunk and its base classes. For `tuning`, it is scored on people held out of train/."""

    def __init__(self, workers: dict[str, Worker], tuning: bool) -> None:
        self._workers, self.base = workers, cached(DATA, 0, tuning)
        train, test = split(DATA, tuning)
        self._names, self._known = sorted(set(train.labels)), len(base_classes(train))
        self._takes = [of_classes(train, [name]).takes for name in self._names]
        self._tested = self.base.latents(test.takes), np.searchsorted(self._names, test.labels)
        rng, encode = np.random.default_rng(0), self.base.pretrained.lesson_latents
        self._old = [
            rng.permutation(encode(own, 0, False)[0]) for own in self._takes[: self._known]
        ]
        for name in ("lessons", "_new", "_net", "_reading", "_test_inputs", "_base_weights"):
            setattr(self, name, functools.cache(getattr(self, name)))

    def lessons(self, seed: int) -> list[tuple[list[Take], str]]:
        rng = np.random.default_rng(seed)
        return [
            ([own[row] for row in rng.permutation(len(own))[:TAKES]], name)
            for own, name in [*zip(self._takes, self._names, strict=True)][self._known :]
        ]

    def own_accuracy(self, seed: int) -> float:
        model, (latents, labels) = self.base, self._tested
        for takes, name in self.lessons(seed):
            model = model.taught(takes, name)[0]
        return float(np.mean(model.scores_of_latents(latents).argmax(axis=1) == labels))

    def accuracies(self, plan: Plan, seeds: Iterable[int]) -> np.ndarray:
        """The mean over the seeds, with each of the `PRIORS`."""
        is_new, found = np.arange(len(self._names)) >= self._known, []
        for seed in seeds:
            scores = self._scores(plan, seed)
            gains = scores.std(axis=1).mean() * PRIORS[:, None, None] * is_new
            found.append(np.mean((scores + gains).argmax(axis=2) == self._tested[1], axis=1))
        return np.mean(found, axis=0)

    def _scores(self, plan: Plan, seed: int) -> np.ndarray:
        """PyTorch stands for all that train by steps, as they compute the same (see `step`)."""
        inputs = self._test_inputs(self._view(plan))
        if plan.family in (LDA, LOGISTIC):
            weights, biases = self._workers["scikit-learn"].call("learned", *self.fit(plan, seed))
            return inputs @ weights.T + biases
        settings = [plan.settings[name] for name in ("regularised", "steps", "rate")]
        given = self.net(plan), self.memories(plan, seed), inputs
        return self._workers["pytorch"].call("retrained_outputs", *given, *settings, seed)

    def fit(self, plan: Plan, seed: int) -> tuple:
        """What scikit-learn is given: its settings, the memories, and weights to start from."""
        first = (
            self._base_weights(plan.features, plan.settings["C"]) if "C" in plan.settings else None
        )
        return plan.settings, self.memories(plan, seed), first

    def net(self, plan: Plan) -> Net:
        """What a peer that trains by steps starts from."""
        net = self._net(plan.settings["regularised"])
        if plan.family == LAYERS:
            return net
        return Net((1, 1, len(net.layers[-1].weight)), 1.0, net.layers[-1:])

    def memories(self, plan: Plan, seed: int) -> list[Memory]:
        """What each lesson learns from, as the peer reads it."""
        classes = [own[: plan.stored] for own in self._old] + self._new(seed, plan.copies)
        inputs, labels = _joined(classes)
        inputs, ends = self._reading(self._view(plan))(inputs), np.cumsum([*map(len, classes)])
        return [(inputs[:end], labels[:end]) for end in ends[self._known :]]

    def _new(self, seed: int, copies: int) -> list[np.ndarray]:
        encoded = (self.base.pretrained.lesson_latents(t, seed) for t, _ in self.lessons(seed))
        return [np.concatenate([own, *more.swapaxes(0, 1)[:copies]]) for own, more in encoded]

    def _net(self, regularised: bool) -> Net:
        start = own.net_of(Network(self.base.pretrained.blueprint))
        settings = regularised, BASE_STEPS, BASE_RATE, 0
        return self._workers["pytorch"].call("retrained", start, [_joined(self._old)], *settings)

    def _base_weights(self, features: str, strength: float) -> tuple:
        latents, labels = _joined(self._old)
        memory = self._reading(features)(latents), labels
        return self._workers["scikit-learn"].call("learned", {"C": strength}, [memory])

    @staticmethod
    def _view(plan: Plan) -> str | bool:
        return plan.settings["regularised"] if plan.family == OUTPUT else plan.features

    def _reading(self, view: str | bool) -> Callable[[np.ndarray], np.ndarray]:
        """From latents to one of `FEATURES`, or to the hidden outputs of one of the two nets."""
        features = self.base.pretrained.features
        if isinstance(view, bool):
            net = self._net(view)
            hidden = Net(net.shape, net.scale, net.layers[:-1])
            return lambda latents: self._workers["pytorch"].call("outputs", hidden, latents, False)
        if view in COMPONENTS:
            rows = features(_joined(self._old)[0])
            axes = leading_rows(rows - rows.mean(axis=0), COMPONENTS[view])
            axes /= np.linalg.norm(axes, axis=1, keepdims=True)
            return lambda latents: features(latents) @ axes.T
        if view == FEATURES[1]:
            return lambda latents: features(latents)[:, -features.network.feature_count :].copy()
        return features if view else np.asarray

    def _test_inputs(self, view: str | bool) -> np.ndarray:
        return self._reading(view)(self._tested[0])


def _joined(classes: list[np.ndarray]) -> Memory:
    return np.concatenate(classes), np.repeat(np.arange(len(classes)), [*map(len, classes)])
