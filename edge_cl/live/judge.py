"""How sure a model is that a take shows a class that it knows, and not something else.

A softmax only ranks the known classes, so it is sure of anything at all. The confidence is instead
a logistic function of several cues, of which the strongest is the take's distance from its class:

    strangeness = ‖z − μ_k‖² / the mean of that over the class's own takes
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge_cl.classes import BACKGROUND, Kind
from edge_cl.model import Model
from edge_cl.radar.take import Signal, Take
from edge_cl.strategies.base import Latents
from firmware_bridge.errors import UserError

DEFAULT_THRESHOLD = 0.5
MOST_MARGIN = 6.0
"""A lead in logits beyond this is no further evidence."""
PLAIN_SPREAD_SHARE = 0.8
"""A lesson's variations spread raw maps more than people do, and a trunk's features no more."""

Cues = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Verdicts:
    """One task's best class of one kind for each of N takes, and the evidence for it."""

    task: str
    numbers: NDArray[np.intp]
    strangeness: Cues
    margin: Cues
    """Its lead over the next class of its kind."""
    over_other_kind: Cues
    over_background: Cues


class Judge:
    """Making one does all the slow first-time work, so that no frame waits for it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.reportable = {n: i for i, n in enumerate(model.names) if n != BACKGROUND}
        """The number of each class but the background."""
        self.kinds = {model.classes[number].kind for number in self.reportable.values()}
        self._kind_of = np.array([k.kind if k.name != BACKGROUND else "" for k in model.classes])
        if model.classes:
            if signal_needed(model) == "points":
                model.maps([Take("points", np.ones((1, 6), np.float32))])
            maps = np.zeros((1, *model.pretrained.encoder.shape), np.uint8)
            self._weigh(model.pretrained.trunk.latents(maps))

    def verdicts(self, takes: Sequence[Take], kind: Kind) -> list[Verdicts]:
        """For each task that has classes of this kind."""
        scores, strangeness = self._weigh(self.model.latents(takes))
        rows, found = np.arange(len(takes)), []
        for task, columns in self.model.task_columns.items():
            own = columns[self._kind_of[columns] == kind]
            if not len(own):
                continue
            numbers = own[scores[:, own].argmax(axis=1)]
            leads = scores[rows, numbers, None] - scores
            leads[rows, numbers] = MOST_MARGIN
            others = columns[~np.isin(self._kind_of[columns], (kind, ""))]
            background = np.flatnonzero(self._kind_of == "")
            margins = (leads[:, r].min(1, initial=MOST_MARGIN) for r in (own, others, background))
            found.append(Verdicts(task, numbers, strangeness[rows, numbers], *margins))
        return found

    def _weigh(self, latents: Latents) -> tuple[NDArray[np.float32], Cues]:
        """(N, classes) logits and strangeness. Without class means, nothing is strange."""
        from edge_cl.strategies.lda import Lda

        scores, strategy = self.model.scores_of_latents(latents), self.model.strategy
        if not isinstance(strategy, Lda):
            return scores, np.ones(scores.shape)
        head, features = strategy.head, strategy.features(latents)
        squares = np.square(features).sum(1)[:, None] + np.square(head.means).sum(1)
        counts = np.maximum(head.counts, 2)
        spreads = np.array([scatter.trace / max(scatter.weight, 1) for scatter in head.scatters])
        usual = spreads[head.tasks] * (counts + 1) / (counts - 1)
        if not self.model.pretrained.blueprint.layers:
            usual *= PLAIN_SPREAD_SHARE
        return scores, (squares - 2 * features @ head.means.T) / np.maximum(usual, 1e-6)


def logistic(logits: Cues) -> Cues:
    confidences: Cues = 0.5 + 0.5 * np.tanh(logits / 2)
    return confidences


def checked_threshold(threshold: float) -> float:
    if not 0 <= threshold <= 1:
        raise UserError(f"A threshold of {threshold:g} is not a confidence; choose from 0 to 1.")
    return float(threshold)


def threshold_of(model: Model) -> float:
    return float(model.settings.get("threshold", DEFAULT_THRESHOLD))


def signal_needed(model: Model) -> Signal | None:
    """What a source must send. A plain model with no classes takes anything."""
    if model.awaits_signal:
        return None
    signal = model.pretrained.encoder.signal
    if signal == "image":
        raise UserError("This model reads pictures, which no stream carries; use `edge-cl eval`.")
    return signal
