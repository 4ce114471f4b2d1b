"""Li and Hoiem's three experiments (2016) on mHomeGes, whose test takes are other people's.

The old task is the five pre-trained gestures. The other five are one new task, or two in turn.
"""

import numpy as np

from benchmarks.pretrained import cached, split
from benchmarks.results import parser, print_table, remembered
from edge_cl.comparison import Stage, by_classes, compare

METHODS = ["lwf", "finetune", "feature-extraction", "joint"]
TAKES = (None, 100, 30, 10, 3)


def task_accuracies(
    per_task: int, takes: int | None, seed: int, tuning: bool
) -> list[list[list[float]]]:
    """[method][lesson][task], in percent."""
    stream = by_classes(Stage(*split("mhomeges", tuning)), True, per_task)
    pretrained = cached("mhomeges", seed, tuning).pretrained
    outcomes = compare(stream, pretrained, METHODS, seeds=[seed], takes=takes)
    return [(100 * outcome.matrices[0]).tolist() for outcome in outcomes.values()]


def main() -> None:
    given = parser(__doc__).parse_args()

    def mean(per_task: int, takes: int | None) -> np.ndarray:
        runs = [
            remembered(task_accuracies, per_task, takes, seed, given.validation, fresh=given.fresh)
            for seed in range(given.seeds)
        ]
        return np.mean(runs, axis=0)

    def row(title: str, cells: np.ndarray) -> list[str]:
        return [title, *(" / ".join(f"{value:.1f}" for value in cell) for cell in cells)]

    titles = [f"`{method}`" for method in METHODS]
    rows = [row(str(takes or "all"), mean(5, takes)[:, -1]) for takes in TAKES]
    print_table(["Takes a new class (old / new)", *titles], rows)
    in_turn = mean(2, None)
    rows = [row(str(i), in_turn[:, i, : i + 1]) for i in range(in_turn.shape[1])]
    print_table(["New tasks so far (old / first / second)", *titles], rows)


if __name__ == "__main__":
    main()
