"""Recordings scanned once for each trunk, and then played to any model on it in a moment."""

import functools
import hashlib
import pickle
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

import edge_cl
from benchmarks.data import CACHE, unpacked
from edge_cl.evaluation.streams import Tally, Truth, tally
from edge_cl.live.event import Event
from edge_cl.live.gestures import GestureTracker, guesses, moves_enough
from edge_cl.live.judge import Judge
from edge_cl.live.scanner import Candidate, scanned
from edge_cl.model import Model
from edge_cl.model.detector import DEFAULT_THRESHOLD, Verdicts, confidence
from edge_cl.model.pretrained import Pretrained
from edge_cl.radar.segment import Stretch, cut_windows
from firmware_bridge.frames import NO_POINTS, Frame
from tools.recordings import Recording, recordings

PADDING_FRAMES = 15
"""Gesture files leave out the stillness before the first gesture and after the last."""
BATCH = 256
SCANNING = ("live/scanner", "live/proposals", "live/lanes", "live/history", "radar/movement")
SCANNING += ("radar/pace", "radar/signals/points")


@dataclass(frozen=True, eq=False)
class Stream:
    recording: Recording
    truths: list[Truth]
    times_s: np.ndarray
    """Of each frame."""
    candidates: list[Candidate]
    arrivals: np.ndarray
    """The frame that brings each candidate."""
    latents: np.ndarray

    @property
    def seconds(self) -> float:
        return float(self.times_s[-1] - self.times_s[0])


def files(data_set: str, tuning: bool) -> list[Recording]:
    """The test side or, for `tuning`, the held-out people of the training side."""
    found = recordings(unpacked(data_set).parent, data_set, "train" if tuning else "test")
    return [file for file in found if file.held_out or not tuning]


def padded(frames: Sequence[Frame]) -> list[Frame]:
    def empty(start_s: float, steps: Iterable[int]) -> list[Frame]:
        return [Frame(0, start_s + 0.1 * step, NO_POINTS) for step in steps]

    before, after = range(-PADDING_FRAMES, 0), range(1, PADDING_FRAMES + 1)
    return [*empty(frames[0].time_s, before), *frames, *empty(frames[-1].time_s, after)]


def latents_of(pretrained: Pretrained, takes: Sequence) -> np.ndarray:
    parts = [pretrained.latents(takes[at : at + BATCH]) for at in range(0, len(takes), BATCH)]
    return np.concatenate([np.zeros((0, *pretrained.blueprint.latent_shape), np.uint8), *parts])


def scan(
    pretrained: Pretrained, file: Recording, frames: list[Frame], truths: list[Truth]
) -> Stream:
    """Of a candidate's frames and take, only the times and the latent are kept."""
    times_s, found = zip(*scanned(frames, "points"), strict=True)
    candidates = [candidate for new in found for candidate in new]
    latents = latents_of(pretrained, [candidate.take for candidate in candidates])
    light = []
    for candidate in candidates:
        ends = [Frame(0, candidate.stretch.frames[end].time_s, NO_POINTS) for end in (0, -1)]
        light.append(replace(candidate, stretch=Stretch(ends), take=None))
    arrivals = np.repeat(np.arange(len(found)), [len(new) for new in found])
    return Stream(Recording(file.path), truths, np.array(times_s), light, arrivals, latents)


def truths_of(file: Recording) -> list[Truth]:
    return [Truth(file.label, own[0].time_s, own[-1].time_s) for own in file.repetitions()]


def kept(name: str, pretrained: Pretrained, make):
    """What `make` gives, cached for as long as the trunk and the scanner stay the same."""
    digest = hashlib.sha256(pretrained.fingerprint.encode())
    for module in SCANNING:
        digest.update((Path(edge_cl.__file__).parent / f"{module}.py").read_bytes())
    path = CACHE / "field" / f"{name}-{digest.hexdigest()[:12]}.pickle"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_bytes(pickle.dumps(make()))
        path.with_suffix(".part").rename(path)
    return pickle.loads(path.read_bytes())


@functools.cache
def streams(pretrained: Pretrained, data_set: str, tuning: bool) -> list[Stream]:
    def stream(file: Recording) -> Stream:
        if data_set in ("life", "radhar"):
            return scan(pretrained, file, file.frames, [])
        return scan(pretrained, file, padded(file.frames), truths_of(file))

    return kept(
        f"{data_set}-{tuning}", pretrained, lambda: list(map(stream, files(data_set, tuning)))
    )


@functools.cache
def windows(pretrained: Pretrained, data_set: str, tuning: bool) -> list[tuple[str, np.ndarray]]:
    """Each recording's label, and the latents of the windows by which states are followed."""

    def of(file: Recording) -> tuple[str, np.ndarray]:
        return file.label, latents_of(
            pretrained, list(cut_windows(file.frames, "points", state=True))
        )

    return kept(
        f"windows-{data_set}-{tuning}", pretrained, lambda: list(map(of, files(data_set, tuning)))
    )


judge_of = functools.lru_cache(maxsize=2)(Judge)


def events(model: Model, stream: Stream, threshold: float = DEFAULT_THRESHOLD) -> list[Event]:
    """What `run` would report. A candidate below the threshold can beat none above it."""
    if not stream.candidates:
        return []
    (found,) = model.detector.verdicts(stream.latents, "event")
    pairs = zip(found.margins.tolist(), stream.candidates, strict=True)
    sure = np.flatnonzero([confidence(margin - c.penalty) >= threshold for margin, c in pairs])
    sure = sure[[moves_enough(judge_of(model), stream.candidates[row]) for row in sure]]
    chosen = Verdicts(found.task, "event", found.numbers[sure], found.margins[sure])
    candidates = [stream.candidates[row] for row in sure]
    every = guesses(judge_of(model), candidates, [chosen])
    arrivals = dict(zip(candidates, stream.arrivals[sure].tolist(), strict=True))
    arriving = {int(np.searchsorted(stream.times_s, guess.due_s)): [] for guess in every}
    for guess in every:
        arriving.setdefault(arrivals[guess.candidate], []).append(guess)
    tracker, reported = GestureTracker(), []
    for frame, new in sorted(arriving.items()):
        now_s = stream.times_s[min(frame, len(stream.times_s) - 1)]
        reported += tracker.push(new, now_s, threshold, last=frame >= len(stream.times_s))
    return [event for event in reported if event.reported]


def played(model: Model, chosen: Iterable[Stream], threshold: float = DEFAULT_THRESHOLD) -> Tally:
    return sum((tally(events(model, s, threshold), s.truths, s.seconds) for s in chosen), Tally())
