"""Deep Generative Replay: a scholar, made of a generator and a solver, stores no takes.

    x' ~ old generator;    y' = softmax(old solver(x') / T)
    solver's loss = r · CE(x, y) + (1 − r) · T² · CE_T(x', y');   the generator learns the same mix

r is the lesson's share of all classes taught so far, counting repeats: 1/t for equal lessons. The
generator is a variational autoencoder of latents with one prior a class, where the paper has an
unconditional WGAN-GP, and the old solver's answers are soft where the paper's are labels.

Shin, Lee, Kim and Kim, Continual learning with deep generative replay, 2017.
"""

from collections.abc import Iterable, Iterator
from math import prod
from typing import ClassVar, NamedTuple

import numpy as np

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import Floats
from edge_cl.nn.losses import CrossEntropy, one_hot, softmax
from edge_cl.nn.network import Inputs, Network
from edge_cl.nn.training import Batch
from edge_cl.nn.vae import Vae, VaeLoss, starting_vae, vae_geometries
from edge_cl.strategies.base import Labels, Lesson, State
from edge_cl.strategies.finetune import TRAINING_DEFAULTS, Finetune, run_adam, step_count
from edge_cl.strategies.sampling import rivals, shuffled_draws, varied


class Mixture(NamedTuple):
    """A minibatch whose first `real` takes are the lesson's; the rest are generated."""

    inputs: Inputs
    labels: Labels
    weights: Floats
    real: int


class GenerativeReplay(Finetune):
    name = "generative-replay"
    defaults: ClassVar[dict[str, float]] = TRAINING_DEFAULTS | {
        "min_steps": 100,
        "temperature": 2,  # T
        "units": 128,  # in the encoder's and the decoder's hidden layer
        "code_size": 32,
        "spread": 1.3,  # of the codes drawn; over 1 makes up for the decoder's blur
        "generator_rate": 0.002,
        "generator_steps": 2,  # as a multiple of the solver's
    }

    def __init__(self, blueprint: Blueprint, **settings: float) -> None:
        super().__init__(blueprint, **settings)
        units, code_size = int(self.settings["units"]), int(self.settings["code_size"])
        self.geometries = vae_geometries(prod(blueprint.latent_shape), units, code_size)
        self.generator = np.zeros(0, np.float32)
        self.centres = np.zeros((0, code_size), np.float32)
        self.lessons = np.zeros(0, np.int64)
        """How many lessons have taught each class."""

    def update(self, network: Network, lesson: Lesson, rng: np.random.Generator) -> None:
        steps, added = step_count(self.settings, len(lesson.labels)), network.classes - self.known
        mixtures = self._mixtures(lesson, steps, rng)
        self.fit(network, (self.solver_batch(mixture, lesson.class_tasks) for mixture in mixtures))

        generator = self.generator.copy()
        if not self.known:
            generator = starting_vae(self.geometries, lesson.latents, rng)
        centres = rng.standard_normal((added, self.centres.shape[1]), np.float32)
        centres = np.concatenate([self.centres, centres])
        mixtures = self._mixtures(lesson, int(steps * self.settings["generator_steps"]), rng)
        self.fit_generator(generator, centres, mixtures, rng)
        self.generator, self.centres = generator, centres
        self.lessons = np.pad(self.lessons, (0, added))
        self.lessons[np.unique(lesson.labels)] += 1

    @property
    def known(self) -> int:
        return len(self.lessons)

    def generated(self, count: int, rng: np.random.Generator) -> Iterator[tuple[Floats, Labels]]:
        """Without end, `count` latents and the classes that they were drawn for."""
        vae = Vae(self.geometries, self.generator, rng)
        while True:
            labels = rng.choice(self.known, count, p=self.lessons / self.lessons.sum())
            latents = vae.sample(self.centres[labels], self.settings["spread"])
            yield latents.reshape(-1, *self.blueprint.latent_shape), labels

    def _mixtures(self, lesson: Lesson, steps: int, rng: np.random.Generator) -> Iterator[Mixture]:
        batch = int(self.settings["batch"])
        real = -(-batch // 2) if self.known else batch
        taught = len(np.unique(lesson.labels))
        share = taught / (taught + self.lessons.sum())
        weights = np.repeat([2 * share, 2 - 2 * share] if self.known else [1], real)
        generated = self.generated(real, rng)
        for takes in shuffled_draws(len(lesson.labels), steps, real, rng):
            parts: list[tuple[Inputs, Labels]] = [
                (varied(lesson, takes, rng), lesson.labels[takes])
            ]
            if self.known:
                parts.append(next(generated))
            inputs, labels = map(np.concatenate, zip(*parts, strict=True))
            yield Mixture(inputs, labels, weights.astype(np.float32), real)

    def solver_batch(self, mixture: Mixture, class_tasks: Labels) -> Batch:
        """Real takes keep their labels, and this scholar's solver answers for the others."""
        inputs, labels, weights, real = mixture
        active, temperature = rivals(labels, class_tasks), float(self.settings["temperature"])
        hard = one_hot(labels, len(class_tasks))
        soft = np.zeros_like(hard)
        if real < len(inputs):
            old = None if active is None else active[real:, : self.known]
            soft[real:, : self.known] = softmax(self.scores(inputs[real:]), old, temperature)
            hard[real:] = 0
        distilled = CrossEntropy(soft, active, weights * temperature**2, temperature)
        return Batch(inputs, [CrossEntropy(hard, active, weights), distilled])

    def fit_generator(
        self,
        generator: Floats,
        centres: Floats,
        mixtures: Iterable[Mixture],
        rng: np.random.Generator,
    ) -> None:
        batches = (Batch(x, [VaeLoss(x, centres[y], weights)]) for x, y, weights, _ in mixtures)
        settings = {"rate": self.settings["generator_rate"], "weight_decay": 0}
        run_adam(Vae(self.geometries, generator, rng), batches, settings)

    def state(self) -> State:
        own: State = {"generator": self.generator, "centres": self.centres, "lessons": self.lessons}
        return super().state() | own

    def restore(self, state: State) -> None:
        super().restore(state)
        self.generator, self.centres = state["generator"], state["centres"]
        self.lessons = state["lessons"]

    def forget(self, label: int) -> None:
        super().forget(label)
        self.centres = np.delete(self.centres, label, axis=0)
        self.lessons = np.delete(self.lessons, label)
