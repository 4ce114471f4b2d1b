"""Split MNIST, five lessons of two digits, in the three scenarios.

The protocol is Hsu et al.'s (2018): two hidden layers of 400, Adam 0.001, batch 128, 4 epochs a
lesson. The images stay 28 × 28. Coefficients are theirs, or chosen with --validation.
"""

from dataclasses import replace

import numpy as np

from benchmarks import mnist
from benchmarks.results import parser, print_table, remembered
from edge_cl.strategies import Lesson, named
from edge_cl.strategies.joint import Joint

SCENARIOS = ("task", "domain", "class")
PROTOCOL = {"batch": 128, "epochs": 4}
Settings = dict[str, float]

# Strategy, settings (one value, or one a scenario), and published accuracy by scenario: Hsu et
# al.'s, and for the last three van de Ven et al.'s (2021).
ROWS: dict[str, tuple[str, dict[str, float | tuple[float, ...]], tuple[float | None, ...]]] = {
    "finetune": ("finetune", {}, (93.46, 55.16, 19.71)),
    "ewc": ("ewc", {"strength": (1e5, 1e6, 1e5)}, (97.70, 58.85, 19.80)),
    "ewc:online=1": ("ewc", {"strength": (1e5, 1e6, 1e5), "online": 1}, (98.04, 57.33, 19.77)),
    "si": ("si", {"strength": (300, 3000, 600)}, (98.56, 64.76, 19.67)),
    "lwf": ("lwf", {"old_weight": 4}, (99.60, 71.02, 24.17)),
    "generative-replay": (
        "generative-replay",
        {"units": 256, "generator_steps": 1},
        (99.47, 95.74, 91.24),
    ),
    "joint": ("joint", {}, (99.52, 98.59, 97.53)),
    "cwr": ("cwr", {"rate": 0.003}, (None, None, 37.20)),
    "ar1": ("ar1", {"rate": 0.003}, (None, None, 48.84)),
    "lda": ("lda", {}, (None, None, 87.30)),
}


def split_accuracy(name: str, settings: Settings, scenario: str, seed: int, held: bool) -> float:
    """The mean over the five pairs of digits after the last lesson, in percent."""
    train, test = mnist.load(held)
    classes = 2 if scenario == "domain" else 10
    tasks = np.arange(classes) // 2 if scenario == "task" else np.zeros(classes, np.int64)
    blueprint = replace(mnist.MLP, layers=()) if name == "lda" else mnist.MLP
    strategy = named(name)(blueprint, **settings)
    for pair in range(5):
        chosen = train.labels // 2 == pair
        latents, labels = train.latents[chosen], train.labels[chosen] % classes
        lesson = Lesson(latents, labels, tasks[: 2 * pair + 2], 5 * seed + pair)
        if isinstance(strategy, Joint) and pair < 4:  # it starts afresh, so only the last counts
            strategy.memory = strategy.memory.added(latents, labels, np.random.default_rng(seed))
        else:
            strategy.learn(lesson)
    labels = test.labels % classes
    scores = np.where(tasks[labels, None] == tasks, strategy.scores(test.latents), -np.inf)
    correct = scores.argmax(axis=1) == labels
    return 100 * float(np.mean([correct[test.labels // 2 == pair].mean() for pair in range(5)]))


def main() -> None:
    options = parser(__doc__)
    options.add_argument("rows", nargs="*", default=list(ROWS))
    given = options.parse_args()

    def cell(row: str, column: int) -> str:
        name, chosen, published = ROWS[row]
        if published[column] is None:
            return ""
        settings = {k: v for k, v in PROTOCOL.items() if k in named(name).defaults}
        settings |= {k: v[column] if isinstance(v, tuple) else v for k, v in chosen.items()}
        run = split_accuracy, name, settings, SCENARIOS[column]
        runs = [
            remembered(*run, s, given.validation, fresh=given.fresh) for s in range(given.seeds)
        ]
        return f"{np.mean(runs):.1f} ± {np.std(runs):.1f} ({published[column]:.1f})"

    header = ["Method", *(f"{scenario.title()}-incremental" for scenario in SCENARIOS)]
    print_table(header, ([f"`{row}`", *(cell(row, i) for i in range(3))] for row in given.rows))


if __name__ == "__main__":
    main()
