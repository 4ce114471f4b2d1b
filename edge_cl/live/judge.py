"""A model made ready to judge a stream."""

from collections.abc import Sequence
from numbers import Real

import numpy as np

from edge_cl._util.records import require_type
from edge_cl._util.threads import one_blas_thread
from edge_cl.live.scanner import scanned
from edge_cl.model import Model
from edge_cl.model.classes import BACKGROUND, Kind
from edge_cl.model.detector import Verdicts
from edge_cl.radar.signals import kind_of
from edge_cl.radar.take import Signal, Take
from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame

_SOME_MOVEMENT = [Frame(n, n / 10, np.ones((8 * (1 < n < 7), 5), np.float32)) for n in range(11)]


class Judge:
    """Making one does all the slow first-time work, so that no frame waits for it."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.reportable = {n: i for i, n in enumerate(model.names) if n != BACKGROUND}
        """The number of each class but the background."""
        self.kinds = {model.classes[number].kind for number in self.reportable.values()}
        share = kind_of(model.pretrained.encoder.signal).faintest_share
        events = [k for k in model.classes if k.kind == "event" and k.name != BACKGROUND]
        self.least_movement = {known.name: share * known.movement for known in events}
        """By gesture. A match goes by shape alone, and noise can have any shape."""
        if (signal := signal_needed(model)) and model.classes:
            maps = np.zeros((1, *model.pretrained.encoder.shape), np.uint8)
            latents = model.pretrained.trunk.latents(maps)
            model.detector.verdicts(latents)  # first, as it may fit a reference, at memory's peak
            model.scores_of_latents(latents)
            list(scanned(_SOME_MOVEMENT, "points"))  # other signals use the same kernels
            if kind_of(signal).has_positions:
                model.maps([Take(signal, np.ones((1, 6), np.float32))])

    @one_blas_thread
    def verdicts(self, takes: Sequence[Take], kind: Kind | None = None) -> list[Verdicts]:
        """See `Detector.verdicts`."""
        return self.model.detector.verdicts(self.model.latents(takes), kind)


def checked_threshold(threshold: float) -> float:
    require_type(threshold, Real, "a threshold from 0 to 1")
    if not 0 <= threshold <= 1:
        raise UserError(f"A threshold of {threshold:g} is not a confidence; choose from 0 to 1.")
    return float(threshold)


def signal_needed(model: Model) -> Signal | None:
    """What a source must send. A plain model with no classes takes anything."""
    if model.awaits_signal:
        return None
    signal = model.pretrained.encoder.signal
    if not kind_of(signal).has_frames:
        raise UserError("This model reads pictures, which no stream carries; use `edge-cl eval`.")
    return signal
