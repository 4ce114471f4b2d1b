"""Frames in, events out."""

import math
from collections.abc import Iterable, Iterator

from edge_cl._util.records import require_type
from edge_cl.live.event import Event
from edge_cl.live.gestures import GestureTracker, Guess, guesses, moves_enough
from edge_cl.live.judge import Judge, checked_threshold, signal_needed
from edge_cl.live.proposals import MOST_PENALTY, SLACK_S
from edge_cl.live.scanner import Candidate, Scanner
from edge_cl.live.states import StateTracker
from edge_cl.model import Model
from edge_cl.radar.movement import MovementMeter, holds
from edge_cl.radar.segment import STATE_HOP_S, Windower
from edge_cl.radar.take import Signal
from firmware_bridge.frames import Frame

_FRAMES = "Frames, as firmware_bridge.open_source or as_source gives them"


class Spotter:
    """Spots gestures and follows states. `judge` and `threshold` may change between frames."""

    def __init__(self, judge: Judge, threshold: float | None = None) -> None:
        self.judge = judge
        self.threshold = None if threshold is None else checked_threshold(threshold)
        self.movement = 0.0
        """Of the last frame."""
        self.due_s = -math.inf
        """No frame from before this stream time can decide anything."""
        self._states, self._gestures = StateTracker(), GestureTracker()
        self._now_s, self._last_judge = 0.0, judge
        self._start(judge.model)

    @property
    def signal(self) -> Signal:
        return self._meter.signal or "points"

    @property
    def states(self) -> dict[str, Event]:
        return self._states.current

    def push(self, frame: Frame, effort: float = 1.0) -> list[Event]:
        """What this frame decides, including movements that are not `reported`.

        With less `effort`, the candidates with most movement around them go unjudged. At 0 only
        those in perfect stillness are left, and states are not followed.
        """
        judge, self._now_s = self.judge, frame.time_s
        if judge is not self._last_judge:
            self._last_judge, signal = judge, signal_needed(judge.model)
            if judge.model.scene != self._meter.scene or signal not in (None, self._scanner.signal):
                self._start(judge.model)
        self.movement = self._meter.measure(frame)
        if not holds(frame, self._scanner.signal):
            return []
        movement = self.movement * ("event" in judge.kinds)  # where none moves, none is scanned
        self._scanner.most_penalty = effort * MOST_PENALTY
        found = self._scanner.push(frame, movement, self._meter.pace.period_s)
        events = []
        if found or frame.time_s >= self._gestures.due_s:
            events = self._gestures.push(self._guesses(found), frame.time_s, self._threshold)
        self.due_s = min(self._gestures.due_s, self._scanner.due_s)
        if "state" not in judge.kinds and not self._states.current:
            return events
        if window := self._windower.push(frame):
            self._window_due_s = frame.time_s + STATE_HOP_S - SLACK_S
        self.due_s = min(self.due_s, self._window_due_s)
        if window and effort:
            take = window.take(self.signal)
            verdicts = judge.verdicts([take]) if judge.kinds else []
            events += self._states.push(verdicts, judge.model.names, window, take, self._threshold)
        return events

    def flush(self) -> list[Event]:
        """What is still undecided when a recording ends."""
        found = self._guesses(self._scanner.scan_until(math.inf))
        return self._gestures.push(found, self._now_s, self._threshold, last=True)

    def _guesses(self, candidates: list[Candidate]) -> list[Guess]:
        judge, is_open = self.judge, self._gestures.is_open
        if not (candidates := [c for c in candidates if is_open(c) and moves_enough(judge, c)]):
            return []
        return guesses(judge, candidates, judge.verdicts([c.take for c in candidates], "event"))

    @property
    def _threshold(self) -> float:
        return self.judge.model.threshold if self.threshold is None else self.threshold

    def _start(self, model: Model) -> None:
        self._meter = MovementMeter(signal_needed(model), model.scene)
        self._scanner, self._windower = Scanner(self.signal, model.scene), Windower(state=True)
        self._window_due_s = -math.inf


def spot(model: Model, frames: Iterable[Frame], threshold: float | None = None) -> Iterator[Event]:
    """The events that `run` would report for these frames."""
    require_type(model, Model, "a Model, such as a Learner's `model`")
    require_type(frames, Iterable, _FRAMES)
    spotter = Spotter(Judge(model), threshold)
    for frame in frames:
        require_type(frame, Frame, _FRAMES)
        yield from (event for event in spotter.push(frame) if event.reported)
    yield from (event for event in spotter.flush() if event.reported)
