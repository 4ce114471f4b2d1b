"""Permuted MNIST: ten lessons, each with its own shuffle of the pixels, and one shared head.

Two hidden layers of 400 and 2 epochs a lesson, where van de Ven and Tolias (2019) have two of
1,000 and 10.7 epochs. Coefficients were chosen with --validation.
"""

from pathlib import Path

import numpy as np

from benchmarks import mnist
from benchmarks.results import parser, print_table, remembered
from edge_cl.strategies import Lesson, named

LESSONS = 10
PROTOCOL = {"batch": 128, "epochs": 2}
ROWS: dict[str, tuple[str, dict[str, float], float]] = {
    "finetune": ("finetune", {}, 78.51),
    "ewc": ("ewc", {"strength": 100, "fisher_takes": 2000}, 94.31),
    "si": ("si", {"strength": 1}, 95.33),
}


def permuted_curve(name: str, settings: dict[str, float], seed: int, held: bool) -> list[float]:
    """After each lesson, the mean accuracy on all permutations so far, in percent."""
    train, test = mnist.load(held)
    rng = np.random.default_rng(seed)
    strategy = named(name)(mnist.MLP, **settings)
    tests, curve = [], []
    for lesson in range(LESSONS):
        order = rng.permutation(784)
        latents = train.latents.take(order, axis=-1)
        strategy.learn(Lesson(latents, train.labels, np.zeros(10, np.int64), 10 * seed + lesson))
        tests.append(test.latents.take(order, axis=-1))
        answers = np.array([strategy.scores(latents).argmax(axis=1) for latents in tests])
        curve.append(100 * float(np.mean(answers == test.labels)))
    return curve


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--picture", type=Path, help="draw the curves into this file")
    given = options.parse_args()
    curves, rows = {}, []
    for row, (name, settings, published) in ROWS.items():
        run = permuted_curve, name, PROTOCOL | settings
        runs = [
            remembered(*run, s, given.validation, fresh=given.fresh) for s in range(given.seeds)
        ]
        curves[row] = np.mean(runs, axis=0).tolist()
        final = f"{curves[row][-1]:.1f} ± {np.std(runs, axis=0)[-1]:.1f}"
        rows.append([row, f"{curves[row][0]:.1f}", f"{curves[row][4]:.1f}", final, f"{published}"])
    print_table(["Method", "After 1", "After 5", "After 10", "Published"], rows)
    if given.picture:
        from edge_cl.host.curves import draw_curves

        draw_curves(curves, "Permuted MNIST", given.picture)


if __name__ == "__main__":
    main()
