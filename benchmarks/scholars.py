"""A chain of five scholars on MNIST, as in Shin et al. (2017).

The first learns the real digits. Each later one starts from random weights and sees only what the
one before it generates and labels.
"""

from itertools import islice

import numpy as np

from benchmarks import mnist
from benchmarks.results import parser, print_table, remembered
from edge_cl.nn.vae import starting_vae
from edge_cl.strategies import Lesson
from edge_cl.strategies.finetune import step_count
from edge_cl.strategies.generative_replay import GenerativeReplay, Mixture

PUBLISHED = (98.81, 98.64, 98.58, 98.53, 98.56)
SETTINGS = {
    "batch": 128,
    "epochs": 4,
    "units": 256,
    "generator_steps": 1,
    "spread": 1.4,
    "temperature": 4,
}
TASKS = np.zeros(10, np.int64)


def pupil_of(teacher: GenerativeReplay, steps: int, rng: np.random.Generator) -> GenerativeReplay:
    pupil = GenerativeReplay(teacher.blueprint, **teacher.settings)
    batch = int(teacher.settings["batch"])
    weights = np.ones(batch, np.float32)
    mixtures = (Mixture(x, y, weights, real=0) for x, y in teacher.generated(batch, rng))

    pupil.network = pupil.network.restarted(rng).grown(len(TASKS), rng)
    pupil.fit(pupil.network, (teacher.solver_batch(m, TASKS) for m in islice(mixtures, steps)))
    pupil.generator = starting_vae(pupil.geometries, next(mixtures).inputs, rng)
    pupil.centres, pupil.lessons = rng.standard_normal(teacher.centres.shape, np.float32), TASKS + 1
    generator_steps = int(steps * teacher.settings["generator_steps"])
    pupil.fit_generator(pupil.generator, pupil.centres, islice(mixtures, generator_steps), rng)
    return pupil


def chain_accuracies(settings: dict[str, float], seed: int, held: bool) -> list[float]:
    """Each solver's accuracy on real digits, in percent."""
    train, test = mnist.load(held)
    chain = [GenerativeReplay(mnist.MLP, **settings)]
    chain[0].learn(Lesson(*train, TASKS, seed))
    rng, steps = np.random.default_rng([seed, 1]), step_count(chain[0].settings, len(train.labels))
    while len(chain) < len(PUBLISHED):
        chain.append(pupil_of(chain[-1], steps, rng))
    return [100 * float(np.mean(s.scores(test.latents).argmax(1) == test.labels)) for s in chain]


def main() -> None:
    given = parser(__doc__).parse_args()
    runs = [
        remembered(chain_accuracies, SETTINGS, seed, given.validation, fresh=given.fresh)
        for seed in range(given.seeds)
    ]
    rows = {"edge-cl": np.mean(runs, axis=0), "Shin et al.": np.array(PUBLISHED)}
    print_table(
        ["Solver", "1", "2", "3", "4", "5", "Lost"],
        ([name, *(f"{a:.2f}" for a in (*row, row[0] - row[-1]))] for name, row in rows.items()),
    )


if __name__ == "__main__":
    main()
