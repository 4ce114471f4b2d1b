"""How often ordinary lessons and bad ones are refused, on the real data sets.

    python -m benchmarks.refusals [SET ...] [--draws 10] [--test] [--plain]

The rules were set on people held out of train/; `--test` uses the protocol's own split.
"""

import argparse
import sys
from collections import defaultdict

import numpy as np

from benchmarks.pretrained import SETS, base_classes, cached, person, split, subset
from benchmarks.results import print_table
from edge_cl import Model
from edge_cl.dataset import Dataset
from edge_cl.starters import starter


def refusals(name: str, draws: int, tuning: bool, plain: bool) -> dict[str, list[bool]]:
    train, others = split(name, tuning)
    rng = np.random.default_rng(0)
    refused: dict[str, list[bool]] = defaultdict(list)

    def drawn(data: Dataset, label: str, count: int = 10, one_person: bool = False) -> list:
        takes = subset(data, np.array(data.labels) == label).takes
        if one_person:
            teacher = person(takes[rng.integers(len(takes))])
            takes = [take for take in takes if person(take) == teacher]
        return [takes[index] for index in rng.permutation(len(takes))[:count]]

    def tried(case: str, model: Model, takes: list, labels: str | list[str]) -> Model:
        taught, report = model.taught(takes, labels, force=True)
        refused[case].append(bool(report.faults))
        if report.faults and case.startswith("Ordinary"):
            print(name, case, report.faults, file=sys.stderr)
        return taught

    base = base_classes(train)
    if plain:
        takes = [take for label in base for take in drawn(train, label)]
        start = tried("Ordinary: 10 takes", starter("plain"), takes, list(np.repeat(base, 10)))
    else:
        start = cached(name, 0, tuning)
    later = [label for label in train.classes if label not in base]
    people = name != "mstar"

    model = start
    for label in later:
        model = tried("Ordinary: all takes", model, drawn(train, label, 10_000), label)
    for _ in range(draws):
        model = start
        for label in later:
            tried("Ordinary: 3 takes", model, drawn(train, label, 3), label)
            if people:
                takes = drawn(train, label, one_person=True)
                tried("Ordinary: 10 takes of one person", model, takes, label)
            model = tried("Ordinary: 10 takes", model, drawn(train, label), label)
        if people:
            newcomer = person(others.takes[rng.integers(len(others.takes))])
            theirs = subset(others, [person(take) == newcomer for take in others.takes])
            for count in (3, 10):
                lesson = [(t, c) for c in theirs.classes for t in drawn(theirs, c, count)]
                tried(
                    "Ordinary: adapting to a person", model, *map(list, zip(*lesson, strict=True))
                )

        old, other = rng.choice(base, 2, replace=False)
        tried("A trained class under a new name", model, drawn(train, old), "copy")
        tried("The same, by other people", model, drawn(others, old), "copy")
        tried("A 10-take class under a new name", model, drawn(train, rng.choice(later)), "copy")
        tried("One class labelled as another", model, drawn(train, old), other)
        mixed = [take for label in base for take in drawn(train, label)]
        tried("Labels shuffled", model, mixed, list(rng.permutation(np.repeat(base, 10))))
        tried("Known classes mixed under a new name", model, mixed[::3], "mixture")
    return refused


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--plain", action="store_true", help="no trunk, and 10 takes a class")
    options = parser.parse_args()
    results = [
        refusals(name, options.draws, not options.test, options.plain) for name in options.sets
    ]
    cases = dict.fromkeys(case for result in results for case in result)
    print_table(
        ["Lessons refused", *options.sets],
        (
            [case, *(f"{sum(r[case])} of {len(r[case])}" if r[case] else "" for r in results)]
            for case in cases
        ),
    )


if __name__ == "__main__":
    main()
