"""Simulated lessons that are thrown away, so that no real one waits for numba's compiler."""

from collections.abc import Callable
from dataclasses import replace
from itertools import islice

from edge_cl.live import spot
from edge_cl.model import Model
from edge_cl.model.classes import BACKGROUND, Kind
from edge_cl.radar.signals import POINTS, RANGE_DOPPLER
from firmware_bridge.simulator import FIDGET, Radar, Simulation, perform

_LESSONS: tuple[tuple[str, str, Kind | None], ...] = (
    ("wave", "first", None),
    ("push", "second", None),
    (FIDGET, BACKGROUND, None),
    ("walking", "lasting", "state"),
)
_TAKES, _TAKE_FRAMES, _STREAM_FRAMES = 6, 24, 70
_RADARS = {POINTS: Radar(), RANGE_DOPPLER: Radar(receivers=1)}


def rehearse(model: Model, advance: Callable[[int, int], None] = lambda done, total: None) -> None:
    """Teach and run a copy of `model`. One that awaits its signal is tried on points and maps."""
    signal = None if model.awaits_signal else model.pretrained.encoder.signal
    radars = {kind: radar for kind, radar in _RADARS.items() if signal in (None, kind.name)}
    if "doubt" in model.method_settings:  # so that the slow system, which often rests, is trained
        model = replace(model, method_settings=model.method_settings | {"doubt": 0.0})
    done, total = 0, len(radars) * (len(_LESSONS) + 1)
    for kind, radar in radars.items():
        copy = model
        for movement, label, class_kind in _LESSONS:
            frames = [perform(movement, 0, seed, radar) for seed in range(_TAKES)]
            takes = [kind.take(take[:_TAKE_FRAMES]) for take in frames]
            copy, _ = copy.taught(takes, label, kind=class_kind, force=True)
            advance(done := done + 1, total)
        copy.pretrained.lesson_latents(takes, 0)  # with the varied copies that a new task needs
        list(spot(copy, islice(Simulation(radar=radar, gestures=("wave",)), _STREAM_FRAMES)))
        advance(done := done + 1, total)
