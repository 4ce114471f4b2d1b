"""Accuracy of the default learner on the real data sets, through the same calls as `learn`.

    python -m benchmarks.accuracy [PART ...] [--tuning]

Trunks are trained on the first run and cached. A refused lesson stops the benchmark.
"""

import argparse
import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from benchmarks.full_retrain import full_retrain
from benchmarks.pretrained import SETS, cached, person, split
from edge_cl.comparison.stream import drawn, held_out, of_classes, subset
from edge_cl.dataset import Dataset
from edge_cl.model import Model
from edge_cl.starters import starter

Row = tuple[str, Sequence[float]]
ABLATIONS: dict[str, Callable[[Model], Model]] = {
    "default": lambda model: model,
    "`lda`: no last-layer training": lambda model: model.switched("lda"),
    "no SI": lambda model: model.switched(si=0),
    "no decay": lambda model: model.switched(decay=0),
    "no replay": lambda model: model.switched(memory=0),
}


class Bench:
    """For `tuning`, everything comes from train/, and one trunk serves all seeds."""

    def __init__(self, tuning: bool) -> None:
        self.tuning, self.seeds = tuning, range(3)
        self.base = functools.cache(lambda name, seed: cached(name, 0 if tuning else seed, tuning))
        self.split = functools.cache(lambda name: split(name, tuning))

    def protocol(self, name: str, seed: int, takes: int | None, variant: str = "default") -> Model:
        data = drawn(self.split(name)[0], takes, np.random.default_rng(seed))
        return one_by_one(ABLATIONS[variant](self.base(name, seed)), data, seed)

    def table(self) -> Iterator[Row]:
        """Soli, mHomeGes and MSTAR, each from all takes and from 10."""
        for variant in ABLATIONS:
            cells = [
                [
                    right(self.protocol(n, s, takes, variant), self.split(n)[1]).mean()
                    for s in self.seeds
                ]
                for n in SETS
                for takes in (None, 10)
            ]
            yield variant, np.mean(cells, axis=1).tolist()
            if variant == "default":
                yield "default, worst seed", np.min(cells, axis=1).tolist()

    def retrain(self) -> Iterator[Row]:
        """Soli, mHomeGes and MSTAR, all classes at once."""
        for key in ("float", "int8"):
            yield key, [np.mean([full_retrain(n, s)[key] for s in self.seeds]) for n in SETS]

    def teacher(self) -> Iterator[Row]:
        """One unseen person teaches every new mHomeGes class from 10 takes.

        Recall of those classes for that person and for others, and of the old classes.
        """
        test, cells = self.split("mhomeges")[1], []
        people = np.array([person(take) for take in test.takes])
        for seed in self.seeds:
            base = self.base("mhomeges", seed)
            new = ~np.isin(test.labels, base.names)
            for teacher in np.unique(people):
                own = people == teacher
                lesson = drawn(subset(test, own & new), 10, np.random.default_rng(seed))
                unseen = np.array([take not in lesson.takes for take in test.takes])
                scores = right(one_by_one(base, lesson, seed), test)
                cells.append([scores[m].mean() for m in (own & new & unseen, ~own & new, ~new)])
        yield "teacher, others, old classes", np.mean(cells, axis=0).tolist()

    def newcomer(self) -> Iterator[Row]:
        """An unseen Soli user gives 3 takes a class.

        Errors of that user before and after, then those of the other unseen user.
        """
        test = self.split("soli")[1]
        people = np.array([person(take) for take in test.takes])
        for variant in list(ABLATIONS)[:2]:
            cells = []
            for seed in self.seeds:
                model, rng = self.protocol("soli", seed, None, variant), np.random.default_rng(seed)
                before = right(model, test)
                for user in np.repeat(np.unique(people), 3):
                    lesson = drawn(subset(test, people == user), 3, rng)
                    unseen = np.array([take not in lesson.takes for take in test.takes])
                    after = right(model.taught(lesson.takes, lesson.labels)[0], test)
                    groups = (people == user) & unseen, people != user
                    cells.append([100 - s[m].mean() for m in groups for s in (before, after)])
            yield variant, np.mean(cells, axis=0).tolist()

    def layers(self) -> Iterator[Row]:
        """The starter learns which of the mHomeGes people made a gesture, in one lesson.

        It is scored on each person's last 30% of takes of every gesture.
        """
        train, test = self.split("mhomeges")
        takes, gestures = [*train.takes, *test.takes], [*train.labels, *test.labels]
        cells = [f"{person(take)} {label}" for take, label in zip(takes, gestures, strict=True)]
        stage = held_out(Dataset(takes, cells))
        lesson, check = (
            Dataset(side.takes, [*map(person, side.takes)]) for side in (stage.train, stage.test)
        )
        for variant in list(ABLATIONS)[:4]:
            model = ABLATIONS[variant](starter("ti-points", empty=True))
            taught = (model.taught(lesson.takes, lesson.labels, seed=s)[0] for s in self.seeds)
            yield variant, [np.mean([right(each, check).mean() for each in taught])]


def one_by_one(model: Model, data: Dataset, seed: int) -> Model:
    """Teach each class that the model lacks, in order of name."""
    for name in sorted(set(data.labels) - set(model.names)):
        model, _ = model.taught(
            of_classes(data, [name]).takes, name, seed=100 * seed + len(model.names)
        )
    return model


def right(model: Model, data: Dataset) -> np.ndarray:
    """100 for each take that the model gets right, else 0."""
    return 100.0 * (np.array(model.names)[model.scores(data.takes).argmax(axis=1)] == data.labels)


def main() -> None:
    parts = ("table", "teacher", "newcomer", "layers", "retrain")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(parts))
    parser.add_argument("--tuning", action="store_true", help="score on people held out of train/")
    args = parser.parse_args()
    bench = Bench(args.tuning)
    for part in args.parts or parts[: 3 if args.tuning else None]:
        measure = getattr(bench, part)
        print("\n" + " ".join(measure.__doc__.split()))
        for title, figures in measure():
            print(f"| {title} | " + " | ".join(f"{f:.1f}" for f in figures) + " |", flush=True)


if __name__ == "__main__":
    main()
