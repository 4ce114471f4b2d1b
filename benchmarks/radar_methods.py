"""Every method on the three radar sets, with default settings, through `edge_cl.comparison`.

Class-incremental: half of the classes are pre-trained on, and the others come one a lesson.
Task-incremental: the others come two a task, and each test take's task is known.
"""

from typing import Any

import numpy as np

from benchmarks.pretrained import SETS, cached, split
from benchmarks.results import parser, print_table, remembered
from edge_cl.comparison import Stage, by_classes, compare


def radar_outcomes(
    name: str, tasks: bool, takes: int | None, seed: int, tuning: bool
) -> dict[str, dict[str, Any]]:
    stream = by_classes(Stage(*split(name, tuning)), tasks)
    outcomes = compare(stream, cached(name, seed, tuning).pretrained, seeds=[seed], takes=takes)
    return {method: outcome.record() for method, outcome in outcomes.items()}


def main() -> None:
    given = parser(__doc__).parse_args()

    def column(*case: Any, figure: str = "accuracy", fresh: bool = given.fresh) -> dict[str, float]:
        seeds = range(given.seeds)
        runs = [remembered(radar_outcomes, *case, s, given.validation, fresh=fresh) for s in seeds]
        return {method: float(np.mean([run[method][figure] for run in runs])) for method in runs[0]}

    columns = {
        f"{name}, {takes or 'all'}": column(name, False, takes)
        for name in SETS
        for takes in (None, 10)
    }
    seconds = column("mhomeges", False, 10, figure="seconds", fresh=False)
    sizes = column("mhomeges", False, 10, figure="state_bytes", fresh=False)
    rows = [
        [
            f"`{method}`",
            *(f"{100 * accuracies[method]:.1f}" for accuracies in columns.values()),
            f"{1e3 * seconds[method]:.0f}",
            f"{sizes[method] / 1e6:.1f}",
        ]
        for method in seconds
    ]
    print_table(["Class-incremental", *columns, "ms", "MB"], rows)

    by_task = [column(name, True, 10) for name in SETS]
    rows = [[f"`{m}`", *(f"{100 * c[m]:.1f}" for c in by_task)] for m in by_task[0]]
    print_table(["Task-incremental, 10 takes", *SETS], rows)


if __name__ == "__main__":
    main()
