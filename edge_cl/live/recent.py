"""A stream's last frames and events, kept so that an event can be corrected and judged again."""

import threading
from collections import deque
from dataclasses import replace
from itertools import pairwise
from statistics import median_high
from typing import NamedTuple

from edge_cl.live.event import Event
from edge_cl.live.judge import Judge
from edge_cl.live.spotter import Spotter
from edge_cl.radar.segment import Stretch
from edge_cl.radar.signals import kind_of
from firmware_bridge.errors import UserError
from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, Frame

RECENT_S = 15.0
RECENT_FRAMES, RECENT_POINTS = 300, 60_000
"""Frames older than RECENT_S are kept only within both."""
RECENT_EVENTS = 50
"""Of reported events, and as many again of the others, which thus push no real one out."""
RECENT_BYTES, FEWEST_EVENTS = 2_000_000, 10
"""Fewer are kept of either where their takes are large."""
BEFORE_S, AFTER_S = 3.0, 2.0
STATE_REPEATS = 3


class _Kept(NamedTuple):
    event: Event
    """With only the times of its first and last frame, as dense frames take 0.2 MB a second."""
    period_s: float


class Recent:
    """One thread adds; any may look."""

    def __init__(self) -> None:
        self._count = self._points = 0
        self._frames: deque[Frame] = deque()
        self._reported: deque[_Kept] = deque(maxlen=RECENT_EVENTS)
        self._rejected: deque[_Kept] = deque(maxlen=RECENT_EVENTS)
        self._lock = threading.Lock()

    def add_frame(self, frame: Frame) -> None:
        with self._lock:
            self._count += 1
            self._points += len(frame.points)
            (frames := self._frames).append(frame)
            while frames[0].time_s < frame.time_s - RECENT_S and (
                len(frames) > RECENT_FRAMES or self._points > RECENT_POINTS
            ):
                self._points -= len(frames.popleft().points)

    def add_event(self, event: Event) -> None:
        own = event.stretch
        ends = Stretch([Frame(f.number, f.time_s) for f in (own.frames[0], own.frames[-1])])
        steps_s = [later.time_s - earlier.time_s for earlier, later in pairwise(own.frames)]
        period_s = median_high(steps_s or [0]) or DEFAULT_FRAME_PERIOD_S
        with self._lock:
            kept = self._reported if event.reported else self._rejected
            kept.append(_Kept(replace(event, stretch=ends), period_s))
            size_bytes = sum(older.event.take.values.nbytes for older in kept)
            while size_bytes > RECENT_BYTES and len(kept) > FEWEST_EVENTS:
                size_bytes -= kept.popleft().event.take.values.nbytes

    def frames(self, after: int = 0) -> tuple[int, list[Frame]]:
        """How many frames there have been, and those kept that came after number `after`."""
        with self._lock:
            count, frames = self._count, list(self._frames)
        return count, frames[max(len(frames) - (count - after), 0) :]

    def events(self) -> list[Event]:
        """Oldest first."""
        with self._lock:
            events = [kept.event for kept in (*self._reported, *self._rejected)]
        return sorted(events, key=lambda event: event.id)

    def event(self, event_id: int) -> Event:
        return self._kept(event_id).event

    def judged_again(self, event_id: int, judge: Judge, threshold: float) -> Event | None:
        """What `run` would now make of the same movement or state, reported or not."""
        kept, spotter = self._kept(event_id), Spotter(judge, threshold)
        own, task = kept.event.stretch, kept.event.task
        events = [event for frame in self._around(kept) for event in spotter.push(frame)]
        if kept.event.kind == "state":
            found = list(spotter.states.values())
        else:
            found = [e for e in events + spotter.flush() if e.kind == "event"]
            found = [
                e for e in found if e.stretch.start_s < own.end_s and own.start_s < e.stretch.end_s
            ]
        return max(found, key=lambda e: (e.reported, e.task == task, e.confidence), default=None)

    def _kept(self, event_id: int) -> _Kept:
        with self._lock:
            for kept in (*self._reported, *self._rejected):
                if kept.event.id == event_id:
                    return kept
        raise UserError(f"Event {event_id} is no longer kept; correct a more recent one.")

    def _around(self, kept: _Kept) -> list[Frame]:
        """The event's frames with those around them or, once they are gone, those of its take."""
        (event, period_s), frames = kept, self.frames()[1]
        start_s, end_s = event.stretch.start_s, event.stretch.end_s
        if frames and frames[0].time_s <= start_s - BEFORE_S * (event.kind == "state"):
            return [f for f in frames if start_s - BEFORE_S <= f.time_s <= end_s + AFTER_S]
        frames = list(kind_of(event.take.signal).frames(event.take.values, period_s))
        frames *= STATE_REPEATS if event.kind == "state" else 1  # a state needs several windows
        return [replace(f, time_s=start_s + n * period_s) for n, f in enumerate(frames)]
