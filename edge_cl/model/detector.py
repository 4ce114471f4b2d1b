"""Whether a take shows a class that the model knows, and not something else.

A softmax only ranks the known classes, so it is sure of anything at all. With the take z and a
class's mean c as unit vectors, whitened by the `Reference`:

    match = z·c − max over patterns b of  weight_b · ((z − (z·c) c)·b − allowance_b)

The first term is the adaptive coherence estimator of radar detection. The second asks whether what
the class leaves unexplained looks like something else: a pattern of the reference, a stored take of
the background, or another class of the task. A pattern that is like the class itself explains
nothing more, so any movement can be taught, however ordinary.

Kraut, Scharf and McWhorter, Adaptive subspace detectors, 2001.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from edge_cl.model.classes import BACKGROUND, Kind, KnownClass
from edge_cl.model.pretrained import Pretrained
from edge_cl.model.reference import ALLOWANCE, DECOYS, ORDINARY, WEIGHT, Reference
from edge_cl.nn.kernels import Floats
from edge_cl.nn.products import products
from edge_cl.strategies.base import Labels, Latents, Strategy
from edge_cl.strategies.features import to_unit_length

DEFAULT_THRESHOLD = 0.65
GAIN = 12.0
"""Logits of confidence for each unit of match."""
KIND_ALLOWANCE = {"event": 0.0, "state": 0.45}
"""A state is ordinary movement, some moments of which are like some pattern. So much is let go."""
TAUGHT_BACKGROUND = (1.25, 0, 1)
"""The terms of a stored take of the background. More weight would cost other people's hits."""
BACKGROUND_AMONG_DECOYS = (2, 0.3, 1)
"""Decoys whiten out little, so any take is somewhat like some background. Only more counts."""
BROAD_BAR, BROAD_TAKES = 0.04, 400
"""The mean of very many takes is a little like any movement, so its gesture must match better."""
HEAD_SAY = 0.1
"""Between classes whose coherence is closer than this, the method's own scores help to choose."""
MOST_BACKGROUND = 128
OWN_TAKES, USUAL_OWN_MATCH, LEAST_OWN_MATCH = 20, 0.4, 0.1
SCORES_ALONE = 0.4
"""A method that keeps neither means nor takes has this times its softmax for a coherence."""


class Verdicts(NamedTuple):
    """One task's best class of one kind for each of N takes."""

    task: str
    kind: Kind
    numbers: Labels
    margins: Floats
    """By how much each match exceeds the reference's bar. See `confidence`."""


class Matches(NamedTuple):
    """What N takes show of one class, whatever other classes there are."""

    number: int
    units: Floats
    """(N, D) z."""
    unexplained: Floats
    """(N, D) z − (z·c) c."""
    coherences: Floats
    pattern_losses: Floats


class _Group(NamedTuple):
    """The classes of one task and kind."""

    task: str
    kind: Kind
    columns: Labels
    terms: Floats
    """(classes + stored background, 3), as in `Reference.terms`."""

    def losses(self, unexplained: Floats, numbers: Labels | int) -> Floats:
        """(N,) from the products of its rivals with what each take's class leaves unexplained."""
        each = self.terms[:, WEIGHT] * (unexplained - self.terms[:, ALLOWANCE])
        each[np.arange(len(each)), numbers] = 0
        losses: Floats = each.max(axis=1, initial=0)
        return losses


def confidence(margin: float) -> float:
    """From 0 to 1. A margin of 0 gives the default threshold."""
    return 0.5 + 0.5 * math.tanh((GAIN * margin + _logit(DEFAULT_THRESHOLD)) / 2)


def least_margin(threshold: float) -> float:
    """The margin whose `confidence` is `threshold`."""
    return (_logit(threshold) - _logit(DEFAULT_THRESHOLD)) / GAIN


def _logit(share: float) -> float:
    return math.log(max(share, 1e-12) / max(1 - share, 1e-12))


class Detector:
    def __init__(
        self, pretrained: Pretrained, strategy: Strategy, classes: Sequence[KnownClass]
    ) -> None:
        self._features, self._strategy, self._classes = pretrained.features, strategy, classes
        ignored = np.array([known.name == BACKGROUND for known in classes])
        background = self._stored(np.flatnonzero(ignored), MOST_BACKGROUND)
        means = strategy.class_means(self._features, len(classes))
        self.has_means = means is not None
        if means is None:
            means = np.zeros((len(classes), self._features.width), np.float32)
        if not (reference := pretrained.reference):
            takes = self._stored(np.flatnonzero(~ignored), math.ceil(DECOYS / len(classes)))
            sample = takes if len(takes) else means
            reference = Reference.of_decoys(sample, self._features.shapes, background)
        self.reference = reference
        self._centres = reference.deviations(means) if self.has_means else means
        self.means = to_unit_length(self._centres.copy())
        """(classes, D) c."""
        self.background = reference.whitened(background)
        """(N, D) the stored takes of the background that count."""
        self._own = np.concatenate([self.means, self.background])
        self._weights: dict[int, Floats] = {}
        """Of the patterns, for each class that has been matched."""
        self._groups: list[_Group] = []
        taught = BACKGROUND_AMONG_DECOYS if reference.own_share else TAUGHT_BACKGROUND
        for task, kind in dict.fromkeys((k.task, k.kind) for k in classes if k.name != BACKGROUND):
            of_task = np.array([known.task == task for known in classes])
            of_kind = np.array([known.kind == kind for known in classes])
            terms = np.array([ORDINARY] * len(classes) + [taught] * len(background), np.float32)
            # Another task's classes describe the same takes, so they are no rivals.
            terms[: len(classes), WEIGHT] = of_task | ignored
            columns = np.flatnonzero(of_task & of_kind & ~ignored)
            self._groups.append(_Group(task, kind, columns, terms))

    def verdicts(self, latents: Latents, kind: Kind | None = None) -> list[Verdicts]:
        """For each task and kind that has classes to report, or for those of one `kind`."""
        units, found = self.reference.whitened(self._features(latents)), []
        likeness = products(units, self._own)
        for group in self._groups:
            if kind in (None, group.kind):
                columns = group.columns
                if not self.has_means:
                    likeness[:, columns] = SCORES_ALONE * self._softmax(latents, columns)
                numbers = self._best(latents, likeness[:, columns], columns)
                coherences = likeness[np.arange(len(units)), numbers]
                explained = coherences[:, None] * self.means[numbers]
                losses = np.maximum(
                    group.losses(likeness - products(explained, self._own), numbers),
                    self._pattern_losses(units - explained, numbers.tolist(), group.kind),
                )
                margins = coherences - losses - self._bars[numbers]
                found.append(Verdicts(group.task, group.kind, numbers, margins))
        return found

    def left_out(self, features: Floats, number: int) -> Matches:
        """Of (N, D) takes that a class has learned, each with the mean of its other takes."""
        known, deviations = self._classes[number], self.reference.deviations(features)
        means = to_unit_length(max(known.takes, 2) * self._centres[number] - deviations)
        units = to_unit_length(deviations)
        coherences = np.einsum("ij,ij->i", units, means)
        means *= coherences[:, None]
        unexplained = np.subtract(units, means, out=means)
        losses = self._pattern_losses(unexplained, [number], known.kind)
        return Matches(number, units, unexplained, coherences, losses)

    def margins(self, matches: Matches) -> tuple[Floats, Floats]:
        """Each take's margin, and by how much its coherence leads that of any rival.

        The method's own scores have no say.
        """
        number, group = matches.number, self._group_of(matches.number)
        losses = group.losses(products(matches.unexplained, self._own), number)
        losses = np.maximum(losses, matches.pattern_losses)
        rivals = products(matches.units, self.means)[:, group.columns[group.columns != number]]
        leads = matches.coherences - rivals.max(axis=1, initial=-1)
        return matches.coherences - losses - self._bar(number), leads

    def _pattern_losses(self, unexplained: Floats, numbers: list[int], kind: Kind) -> Floats:
        """(N,), where `numbers` has each take's class, or one for all."""
        patterns, terms = self.reference.patterns, self.reference.terms
        for number in set(numbers) - self._weights.keys():
            self._weights[number] = terms[:, WEIGHT] * ~self.reference.kin(self.means[number])
        beyond = products(unexplained, patterns) - (terms[:, ALLOWANCE] + KIND_ALLOWANCE[kind])
        losses: Floats = (beyond * [self._weights[n] for n in numbers]).max(axis=1, initial=0)
        return losses

    def _group_of(self, number: int) -> _Group:
        return next(group for group in self._groups if number in group.columns)

    @cached_property
    def _bars(self) -> Floats:
        return np.array([self._bar(number) for number in range(len(self._classes))], np.float32)

    def _bar(self, number: int) -> float:
        reference, known = self.reference, self._classes[number]
        if reference.own_share:
            return reference.bar + reference.own_share * self._own_match(number, known.kind)
        return reference.bar + known.is_gesture * BROAD_BAR * min(known.takes / BROAD_TAKES, 1)

    def _stored(self, numbers: Iterable[int], most: int) -> Floats:
        """(N, D) features of the first stored takes of these classes."""
        none = np.zeros((0, self._features.width), np.float32)
        stored = (self._strategy.stored_of(number)[:most] for number in numbers)
        return np.concatenate([none, *(self._features(own) for own in stored if len(own))])

    def _own_match(self, number: int, kind: Kind) -> float:
        """The median match of a class's stored takes, each with the mean of the others."""
        takes = self.reference.whitened(self._stored([number], OWN_TAKES))
        if len(takes) < 3:
            return USUAL_OWN_MATCH
        others = to_unit_length(takes.sum(axis=0) - takes)
        coherences = np.einsum("ij,ij->i", takes, others)
        unexplained = (takes - coherences[:, None] * others) @ self.reference.patterns.T
        matches = coherences - np.maximum(unexplained.max(axis=1) - KIND_ALLOWANCE[kind], 0)
        return max(float(np.median(matches)), LEAST_OWN_MATCH)

    def _best(self, latents: Latents, coherences: Floats, columns: Labels) -> Labels:
        best = coherences.max(axis=1)
        close = (coherences > best[:, None] - HEAD_SAY).sum(axis=1) > 1
        # The method is not asked about what can hardly be reported.
        close &= best > self._bars[columns].min() + HEAD_SAY
        if close.any():
            coherences[close] += HEAD_SAY * self._softmax(latents[close], columns)
        numbers: Labels = columns[coherences.argmax(axis=1)]
        return numbers

    def _softmax(self, latents: Latents, columns: Labels) -> Floats:
        scores = self._strategy.scores(latents)[:, columns]
        shares: Floats = np.exp(scores - scores.max(axis=1, keepdims=True))
        shares /= shares.sum(axis=1, keepdims=True)
        return shares
