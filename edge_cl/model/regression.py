"""How much a lesson harmed the old classes, by what would be reported at the threshold.

A lesson can harm only the classes that it adapts, or that are like what it teaches. Their stored
takes are judged by the detector before and after, each left out of its class's mean, so that they
fare as new takes would.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_cl.model.classes import BACKGROUND
from edge_cl.model.classifier import Classifier
from edge_cl.model.detector import least_margin
from edge_cl.nn.kernels import Floats
from edge_cl.radar.signals import kind_of
from edge_cl.strategies.base import Latents

ALIKE = 0.3
"""From this coherence with what a lesson teaches, a class gets a close look."""
MOST_CLASSES, GLANCE_TAKES, CLOSE_LOOK_TAKES = 16, 8, 20
DOUBT = 0.08
"""A take within this margin of being right counts in part, which steadies a count of so few."""
NOTABLE_DROP, NOTABLE_MARGIN_DROP = 0.15, 0.05
WRECKED_CLASS_DROP, WRECKED_MEAN_DROP = 0.5, 0.2
MIN_TAKES_TO_JUDGE = 3


@dataclass(frozen=True)
class Recall:
    """The share of a class's new takes that can be expected to be reported as it."""

    before: float
    after: float
    takes: int
    """How many stored takes were scored."""

    @property
    def drop(self) -> float:
        return self.before - self.after


@dataclass(frozen=True)
class Regression(Recall):
    """The mean over the old classes that were scored."""

    per_class: dict[str, Recall]
    harmed: list[str]
    """The classes whose recall or margin falls notably, the worst first."""

    def faults(self) -> Iterator[str]:
        for name in self.harmed:
            own = self.per_class[name]
            if own.takes >= MIN_TAKES_TO_JUDGE and own.drop > WRECKED_CLASS_DROP:
                yield (
                    f"it wrecks {name!r}, which would go from "
                    f"{own.before:.0%} right to {own.after:.0%}"
                )
        if self.drop > WRECKED_MEAN_DROP and len(self.harmed) > 2:
            yield f"it wrecks the old classes, from {self.before:.0%} right to {self.after:.0%}"


def likeness(model: Classifier, numbers: Sequence[int]) -> Floats:
    """(len(numbers), classes) the coherence of these classes with each rival, and -1 with others.

    The background is a rival in every task, by whichever of its takes is the most alike.
    """
    detector, tasks = model.detector, model.class_tasks
    found: Floats = detector.means[numbers] @ detector.means.T
    found[tasks[numbers, None] != tasks] = -1
    if BACKGROUND in model.names:
        if (background := model.names.index(BACKGROUND)) in numbers:
            products = detector.background @ detector.means.T
            found[numbers.index(background)] = products.max(axis=0, initial=-1)
        found[:, background] = -1
    found[range(len(numbers)), numbers] = -1
    return found


def regression(
    before: Classifier, after: Classifier, taught: Sequence[int], alike: Floats
) -> Regression | None:
    """Of a lesson on the classes `taught`, which have the `likeness` `alike`.

    None if no takes of old classes are stored.
    """
    nearness = alike.max(axis=0)[: len(before.classes)]
    priority = nearness.copy()
    priority[[number for number in taught if number < len(priority)]] += 2
    per_class: dict[str, Recall] = {}
    harmed = []
    for number in np.argsort(-priority, kind="stable").tolist():
        if len(per_class) >= (MOST_CLASSES if priority[number] >= ALIKE else 1):
            break
        name, count = before.classes[number].name, GLANCE_TAKES
        if nearness[number] >= ALIKE:
            count = CLOSE_LOOK_TAKES
        latents = before.strategy.stored_of(number)[:count]
        if name == BACKGROUND or not len(latents):
            continue
        (was, old_margin), (now, margin) = _left_out([before, after], number, latents)
        per_class[name] = Recall(was, now, len(latents))
        # An adapted class moves away from its old takes by design.
        weakened = old_margin - margin >= NOTABLE_MARGIN_DROP and number not in taught
        if (weakened and was >= NOTABLE_DROP) or was - now >= NOTABLE_DROP:
            harmed.append(name)
    if not per_class:
        return None
    return Regression(
        sum(own.before for own in per_class.values()) / len(per_class),
        sum(own.after for own in per_class.values()) / len(per_class),
        sum(own.takes for own in per_class.values()),
        per_class,
        sorted(harmed, key=lambda name: -per_class[name].drop),
    )


def recall(model: Classifier, name: str, latents: Latents) -> float:
    """The estimate for one class, from one or more of the takes that it has learned."""
    return _left_out([model], model.names.index(name), latents)[0][0]


def evenly_spaced(rows: NDArray[np.intp], count: int) -> NDArray[np.intp]:
    """At most `count` of the rows, evenly spaced."""
    if len(rows) <= count:
        return rows
    return rows[np.linspace(0, len(rows) - 1, count).astype(np.intp)]


def _left_out(
    models: Sequence[Classifier], number: int, latents: Latents
) -> list[tuple[float, float]]:
    """A class's recall and mean margin in each of some models that share a trunk."""
    if not all(_reports_by_means(model, number) for model in models):
        return [(_share_named(model, number, latents), 0) for model in models]
    features = models[0].pretrained.features(latents)
    matches, found = {}, []
    for model in models:
        # A class that the lesson left alone differs only in its rivals.
        if (key := (model.detector.reference, model.classes[number])) not in matches:
            matches[key] = model.detector.left_out(features, number)
        margins, leads = model.detector.margins(matches[key])
        least = least_margin(model.threshold)
        shares = np.clip(0.5 + np.minimum(margins - least, leads) / (2 * DOUBT), 0, 1)
        found.append((float(shares.mean()), float(margins.mean())))
    return found


def _reports_by_means(model: Classifier, number: int) -> bool:
    """Pictures come in no stream, so they are only ever given their best class."""
    known = model.classes[number]
    streams = kind_of(model.pretrained.encoder.signal).has_frames
    return streams and known.name != BACKGROUND and known.takes > 1 and model.detector.has_means


def _share_named(model: Classifier, number: int, latents: Latents) -> float:
    columns = model.task_columns[model.classes[number].task]
    best = columns[model.scores_of_latents(latents)[:, columns].argmax(axis=1)]
    return float(np.mean(best == number))
