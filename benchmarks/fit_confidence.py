"""Fit the weights in edge_cl/live/gestures.py, on people from train/ that a starter never saw.

    python -m benchmarks.fit_confidence STARTER_WITHOUT_THEM.ecl

A random search finds the weights under which the most gestures are reported once and rightly, less
a price for each wrong report. Then they are scaled so that the logit is calibrated.
"""

import itertools
import sys
from dataclasses import dataclass

import numpy as np

from benchmarks import stream_data as data
from benchmarks.pretrained import HELD_OUT, person, split, subset
from edge_cl.classes import BACKGROUND
from edge_cl.dataset import as_take
from edge_cl.learner import Learner
from edge_cl.live.acceptance import Truth, tally
from edge_cl.live.event import Event
from edge_cl.live.gestures import WEIGHTS, Guess, cues
from edge_cl.live.judge import Judge, logistic
from edge_cl.model import Model
from edge_cl.radar.take import Take
from firmware_bridge.simulator import GESTURES, Radar, Simulation, perform

TAKES_A_PERSON_AND_CLASS = 7
GENERATIONS, POPULATION = 12, 24
FIXED = ("faintness",)
"""It guards against stray points, which the real streams here hardly show."""
WRONG_PRICE, UNTAUGHT_PRICE = 0.4, 0.3
FALSE_EVENT_PRICE = 0.055
"""In hit rate, for one a minute."""


@dataclass
class Trial:
    """A model's cues for every candidate in a stream."""

    name: str
    importance: float
    model: Model
    stream: data.Stream

    def __post_init__(self) -> None:
        judge, rows, self.labels = Judge(self.model), [], []
        found = [(n, c) for n, new in enumerate(data.scanned(self.stream, judge)) for c in new]
        self.frames, self.candidates = zip(*found, strict=True)
        for start in range(0, len(found), 256):
            batch = self.candidates[start : start + 256]
            (verdicts,) = judge.verdicts([candidate.take for candidate in batch], "event")
            rows.append(np.column_stack([cues(batch, verdicts)[name] for name in WEIGHTS]))
            self.labels += [self.model.names[number] for number in verdicts.numbers]
        self.cues = np.concatenate(rows)

    def events(self, weights: np.ndarray, threshold: float = 0.5) -> list[Event]:
        confidences = logistic(self.cues @ weights)
        groups = itertools.groupby(
            np.flatnonzero(confidences >= threshold), self.frames.__getitem__
        )
        arrivals = [
            (
                number,
                [Guess(self.candidates[i], [(confidences[i], "", self.labels[i])]) for i in rows],
            )
            for number, rows in groups
        ]
        return data.picked(arrivals, threshold)

    def rates(self, weights: np.ndarray) -> dict[str, float]:
        events, truths, names = self.events(weights), self.stream.truths, self.model.names
        if not truths:
            return {"false a minute": 60 * len(events) / self.stream.seconds}
        every = tally(events, truths, 0)
        known = tally(events, [truth for truth in truths if truth.label in names], 0)
        untaught = every.performed - known.performed
        return {
            "hits": known.hits / known.performed,
            "wrong": (known.wrong + known.duplicates + every.false_events) / known.performed,
            "untaught": (every.wrong - known.wrong) / max(untaught, 1),
        }

    def merit(self, weights: np.ndarray) -> float:
        prices = {"hits": -1, "wrong": WRONG_PRICE, "untaught": UNTAUGHT_PRICE}
        rates = self.rates(weights).items()
        return -self.importance * sum(prices.get(n, FALSE_EVENT_PRICE) * rate for n, rate in rates)


def clouds(take: Take) -> list[np.ndarray]:
    numbers = np.round(take.values[:, 0] / data.PERIOD_S)
    return np.split(take.values[:, 1:], np.searchsorted(numbers, np.arange(1, numbers[-1] + 1)))


def emptied(model: Model) -> Model:
    for name in model.names:
        model = model.without(name)
    return model


def real_trials(starter: Model) -> list[Trial]:
    rng, (train, held) = np.random.default_rng(0), split("mhomeges", tuning=True)
    groups: dict[tuple[str, str], list[Take]] = {}
    for index in rng.permutation(len(held.takes)):
        take = held.takes[index]
        groups.setdefault((person(take), held.labels[index]), []).append(take)
    gestures = [
        (label, clouds(take))
        for (_, label), takes in sorted(groups.items())
        for take in takes[:TAKES_A_PERSON_AND_CLASS]
    ]
    quiet = data.spaced(gestures, iter(rng.integers(15, 28, len(gestures))))
    lives = dict(list(data.everyday().items())[:-1])  # the last is test/
    without = {
        user: starter.taught(
            data.background(s for s in lives.values() if s is not own), BACKGROUND
        )[0]
        for user, own in lives.items()
    }
    (user,) = HELD_OUT["mhomeges"] & lives.keys()
    life, full = lives[user], without[user]
    half = subset(train, np.isin(train.labels, starter.names[::2]))
    half = subset(half, rng.permutation(len(half.takes))[:300])
    five = emptied(starter).taught(half.takes, half.labels, force=True)[0]
    return [
        Trial("as recorded", 1, full, quiet),
        Trial("overlaid", 1, full, data.overlaid([quiet], life)[0]),
        Trial("hurried", 0.6, full, data.hurried(quiet)),
        *(Trial("everyday", s.seconds / 800, without[user], s) for user, s in lives.items()),
        Trial("five taught", 1, five, quiet),
        Trial("everyday, no background", 0.5, five, life),
    ]


def simulated_trials(starter: Model) -> list[Trial]:
    """Ten takes a class, on boards unlike the one that the starter was trained on."""
    trials = []
    for radar in (Radar(), Radar(density=0.2, elevation=False, doppler_step_mps=0.13, clutter=30)):
        plan = [(name, seed) for name in GESTURES[::2] for seed in range(10)]
        takes = [as_take(perform(name, seed % 3, seed, radar)) for name, seed in plan]
        model = emptied(starter).taught(takes, [name for name, _ in plan], force=True)[0]
        simulation = Simulation(7, 5, radar)
        frames = list(itertools.islice(simulation, 2000))
        stream = data.Stream(frames, [Truth(*truth) for truth in simulation.truth])
        idling = [perform(name, 9, 0, radar, 60) for name in ("fidget", "walking")]
        life = data.Stream(data.framed(frame.points for part in idling for frame in part), [])
        trials += [
            Trial("simulated", 0.3, model, stream),
            Trial("simulated life", 0.15, model, life),
        ]
    return trials


def searched(trials: list[Trial]) -> np.ndarray:
    """The cross-entropy method, in units of each cue's spread among the plausible candidates."""
    rng, weights = np.random.default_rng(0), np.array(list(WEIGHTS.values()))
    plausible = np.concatenate([t.cues[t.cues @ weights > -3] for t in trials])
    steps = np.diag(1 / np.append(1, plausible.std(axis=0)[1:]))
    steps[1:, 0] = -plausible.mean(axis=0)[1:] * steps.diagonal()[1:]
    spread = np.array([0 if name in FIXED else 0.25 for name in WEIGHTS])
    for _ in range(GENERATIONS):
        moves = spread * rng.standard_normal((POPULATION, len(weights)))
        merits = [sum(t.merit(weights + move @ steps) for t in trials) for move in moves]
        elite = moves[np.argsort(merits)[-POPULATION // 4 :]]
        weights, spread = weights + elite.mean(axis=0) @ steps, 0.7 * spread + 0.3 * elite.std(0)
    return weights


def calibration(trials: list[Trial], weights: np.ndarray) -> np.ndarray:
    """The slope and offset that make a reported logit the log odds of being right."""
    rows, right = [], []
    for trial in trials:
        for event in trial.events(weights, threshold=0.12):
            rows.append((np.log(event.confidence / (1 - event.confidence)), 1))
            right.append(tally([event], trial.stream.truths, 0).hits)
    inputs, line = np.array(rows), np.zeros(2)
    for _ in range(10):
        chances = logistic(inputs @ line)
        curvature = (inputs.T * chances * (1 - chances)) @ inputs
        line += np.linalg.solve(curvature, inputs.T @ (right - chances))
    return line


def main() -> None:
    starter = Learner.open(sys.argv[1]).model
    trials = real_trials(starter) + simulated_trials(starter)
    weights = searched(trials)
    for trial in trials:
        print(f"{trial.name:25}", *(f"{n} {r:.2f}" for n, r in trial.rates(weights).items()))
    slope, offset = calibration(trials, weights)
    weights *= slope
    weights[0] += offset
    print("WEIGHTS =", dict(zip(WEIGHTS, weights.round(2).tolist(), strict=True)))


if __name__ == "__main__":
    main()
