"""PathNet: each task takes a path through a bank of small modules, chosen by tournaments.

A path names up to N of each layer's M modules (a repeat counts once), whose outputs are summed.

    1. Train two paths of the population briefly on the shared modules; fitness is −loss.
    2. Copy the winner over the loser; with chance 1/(N·L) add −2..2 to each gene, modulo M.
    3. At the end train the best path, freeze its modules and draw all free ones anew.

The modules are dense layers over the frozen, pre-trained last layers. Later tasks may pass through
frozen modules, and must once none are free.

Fernando et al., PathNet: evolution channels gradient descent in super neural networks, 2017.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import islice
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.layer import Geometry, Wiring, joined, matrices
from edge_cl.nn.network import Inputs, Network, in_chunks
from edge_cl.nn.training import Batch, mapped
from edge_cl.strategies.base import Latents, Lesson, State
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, run_adam
from edge_cl.strategies.isolation import Isolation
from edge_cl.strategies.sampling import lesson_batches

Genes = NDArray[np.int64]
Bank = dict[tuple[int, int], Floats]
"""Modules' matrices by (layer, module)."""


def modules_of(path: Genes) -> list[tuple[int, int]]:
    return sorted({(depth, module) for depth, row in enumerate(path.tolist()) for module in row})


class Path(Wiring):
    """A copy of one path's modules, then a head if one is given."""

    def __init__(self, path: Genes, bank: Bank, head: Floats | None = None) -> None:
        keys = modules_of(path)
        parts = [bank[key] for key in keys] + ([] if head is None else [head])
        geometries = [Geometry.dense(len(m) - 1, m.shape[1], relu=m is not head) for m in parts]
        super().__init__(geometries, joined(parts))
        self.modules = dict(zip(keys, self.layers, strict=False))
        self._stages = [
            [layer for key, layer in self.modules.items() if key[0] == depth]
            for depth in range(len(path))
        ] + [[layer] for layer in self.layers[len(keys) :]]

    def forward(self, inputs: Inputs) -> Floats:
        for stage in self._stages:
            inputs = np.sum([layer.forward(inputs) for layer in stage], axis=0)
        return inputs

    def backward(self, errors: Floats) -> None:
        for stage in reversed(self._stages):
            for layer in stage:
                layer.backward(errors)
            if stage is not self._stages[0]:
                errors = np.sum([layer.input_errors() for layer in stage], axis=0)
        self.write_gradients()


class Pathnet(Isolation):
    name = "pathnet"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS | {
        "layers": 2,  # L
        "modules": 10,  # M
        "active": 3,  # N
        "units": 20,
        "population": 8,
        "tournaments": 12,
        "tournament_steps": 10,
    }

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        self._below = Network(blueprint if blueprint.weights else replace(blueprint, layers=()))
        self._genes = int(self.settings["layers"]), int(self.settings["active"])
        self._modules, self._units = int(self.settings["modules"]), int(self.settings["units"])
        self.paths = np.zeros((0, *self._genes), np.int64)
        self.frozen: Bank = {}

    def build(self, lesson: Lesson, rng: np.random.Generator) -> Floats:
        bank = {}
        for depth, module in np.ndindex(self._genes[0], self._modules):
            inputs = self._units if depth else self._below.feature_count
            bank[depth, module] = Geometry.dense(inputs, self._units).random_matrix(rng)
        bank |= self.frozen
        head = Geometry.dense(self._units, len(lesson.class_tasks)).random_matrix(rng)
        best = self.evolve(lesson, bank, head, rng)
        self.train_path(best, bank, head, self.batches(lesson, rng))
        self.frozen = self.frozen | {key: bank[key] for key in modules_of(best)}
        self.paths = np.concatenate([self.paths, best[None]])
        return head.T.copy()

    def evolve(self, lesson: Lesson, bank: Bank, head: Floats, rng: np.random.Generator) -> Genes:
        """The path with the least loss when it was last tried."""
        size = max(2, int(self.settings["population"]))
        population = rng.integers(self._modules, size=(size, *self._genes))
        losses = np.full(size, np.inf)
        rounds = int(self.settings["tournaments"])
        steps = max(1, int(self.settings["tournament_steps"]))
        batches = lesson_batches(lesson, 2 * rounds * steps, int(self.settings["batch"]), rng)
        for _ in range(rounds):
            pair = rng.choice(size, 2, replace=False)
            for i in pair:
                losses[i] = self.train_path(population[i], bank, head, islice(batches, steps))
            winner, loser = pair[np.argsort(losses[pair])]
            losses[loser] = np.inf
            mutated = rng.random(self._genes) < 1 / population[0].size
            shifts = mutated * rng.integers(-2, 3, self._genes)
            population[loser] = (population[winner] + shifts) % self._modules
        best: Genes = population[losses.argmin()]
        return best

    def train_path(self, path: Genes, bank: Bank, head: Floats, batches: Iterable[Batch]) -> float:
        """Train the head and the path's free modules in place. Returns the mean loss."""
        model = Path(path, bank, head)
        scales = np.ones_like(model.parameters)
        views = matrices(scales, [layer.geometry for layer in model.layers])
        for key, view in zip(model.modules, views, strict=False):
            view[:] = key not in self.frozen
        over_features = mapped(self._below.features, batches)
        losses = run_adam(model, over_features, self.settings, scales=scales)
        for key in model.modules.keys() - self.frozen.keys():
            bank[key][:] = model.modules[key].matrix
        head[:] = model.layers[-1].matrix
        return float(np.mean(losses))

    def features(self, part: int, latents: Latents) -> Floats:
        model = Path(self.paths[part], self.frozen)
        return in_chunks(model.forward, self._below.features(latents), self._units)

    def state(self) -> State:
        modules: State = {f"module/{d}/{m}": matrix for (d, m), matrix in self.frozen.items()}
        return super().state() | modules | {"paths": self.paths}

    def restore(self, state: State) -> None:
        super().restore(state)
        self.paths = state["paths"]
        keys = [key for path in self.paths for key in modules_of(path)]
        self.frozen = {(d, m): state[f"module/{d}/{m}"] for d, m in keys}
