"""A model's file, memory and lesson time over many lessons and at large sizes. Simulated; Linux.

python -m benchmarks.endurance lessons [--count 1000]
python -m benchmarks.endurance scale
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.results import print_table
from edge_cl import Learner, LessonRefused, Take, evaluate
from edge_cl.dataset import as_take
from edge_cl.starters import starter
from firmware_bridge.simulator import GESTURES, perform

STRANGERS = range(100, 110)


def takes_of(gesture: str, people: "range | list[int]", seed: int) -> list[Take]:
    return [as_take(perform(gesture, who, 10_000 * seed + i)) for i, who in enumerate(people)]


def recall(learner: Learner, gestures: list[str]) -> float:
    takes = [take for gesture in gestures for take in takes_of(gesture, STRANGERS, 0)]
    return evaluate(learner.model, takes, np.repeat(gestures, len(STRANGERS))).accuracy


def cost(work: Callable[[], object]) -> tuple[float, float, float]:
    """Milliseconds on the clock and of CPU, and megabytes written."""

    def now() -> np.ndarray:
        written = int(Path("/proc/self/io").read_text().split()[3])
        return np.array([1e3 * time.perf_counter(), 1e3 * time.process_time(), written / 1e6])

    start = now()
    work()
    return tuple(now() - start)


def resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def lessons(learner: Learner, count: int) -> None:
    """Three classes are never taught again, five adapt, one comes and goes, one comes last."""
    untouched, adapted, (passing, last) = [*GESTURES[:3]], [*GESTURES[3:8]], GESTURES[8:]
    for gesture in untouched + adapted:
        learner.learn(takes_of(gesture, range(10), 1), gesture)
    costs, rows, refused = [], [], 0
    for number in range(1, count + 1):
        gesture = passing if number % 10 == 0 else adapted[number % len(adapted)]
        takes = takes_of(gesture, [number % 50] * 10, number + 1)
        try:
            costs.append(cost(lambda: learner.learn(takes, gesture)))  # noqa: B023
        except LessonRefused:
            refused += 1
        if passing in learner.classes:
            learner.forget(passing)
        if number in (20, count // 10, count // 2, count):
            clock_ms, cpu_ms, _ = np.median(costs[-20:], axis=0)
            figures = clock_ms, cpu_ms, learner.path.stat().st_size / 1e6, resident_mb()
            shares = recall(learner, untouched), recall(learner, adapted)
            rows.append(
                [str(number), *(f"{x:.0f}" for x in figures), *(f"{x:.0%}" for x in shares)]
            )
    header = ["Lesson", "ms", "CPU ms", "File, MB", "Memory, MB", "Untouched", "Adapted"]
    print_table(header, rows)
    learner.learn(takes_of(last, range(10), 1), last)
    print(f"\nA new class after that: {recall(learner, [last]):.0%}. Refused: {refused}.")
    print(f"Most written by a lesson: {np.max(costs, axis=0)[2]:.1f} MB.")


def scale(learner: Learner) -> None:
    """Classes are made of pairs of gestures in both directions of time; only costs are read."""

    def invented(number: int, count: int) -> list[Take]:
        parts = (takes_of(GESTURES[number // d % 10], [0] * count, number) for d in (1, 10))
        takes = []
        for first, second in zip(*parts, strict=True):
            rows = np.concatenate([first.values, second.values])
            rows[:, 0] *= -1 if number >= 100 else 1
            takes.append(as_take(rows))
        return takes

    def row(classes: int, count: int) -> list[str]:
        takes = invented(classes - 1, count)
        clock_ms, cpu_ms, written = cost(lambda: learner.learn(takes, "new", force=True))
        others = [
            cost(work)[1]
            for work in (
                lambda: Learner.open(learner.path),
                lambda: [learner.predict(takes[0]) for _ in range(100)],
                learner.undo,
            )
        ]
        figures = clock_ms, cpu_ms, written, others[0], others[1] / 100, others[2], resident_mb()
        return [
            str(classes),
            str(count),
            *(f"{x:,.1f}" if x < 10 else f"{x:,.0f}" for x in figures),
        ]

    rows = []
    for classes in (10, 200):
        numbers = range(len(learner.classes), classes - 1)
        takes = [take for number in numbers for take in invented(number, 10)]
        learner.learn(takes, np.repeat(numbers, 10), force=True)
        row(classes, 5)  # loads the kernels
        rows += [row(classes, count) for count in (5, 10, 500, 5000)]
    header = ["Classes", "Takes", "Lesson, ms", "CPU ms", "Written, MB", "Open, CPU ms"]
    print_table([*header, "Predict, CPU ms", "Undo, CPU ms", "Memory, MB"], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["lessons", "scale"])
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        learner = Learner.create(Path(folder, "model.ecl"), starter("ti-points", empty=True))
        if options.what == "lessons":
            lessons(learner, options.count)
        else:
            scale(learner)


if __name__ == "__main__":
    main()
