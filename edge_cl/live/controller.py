"""The one owner of a source and a model while the radar runs."""

import logging
import math
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from edge_cl.dataset import Dataset
from edge_cl.learner import Learner
from edge_cl.live.event import Event
from edge_cl.live.follower import Follower
from edge_cl.live.judge import Judge, checked_threshold, signal_needed
from edge_cl.live.lesson_recorder import COUNTDOWN_S, LessonRecorder, planned_class
from edge_cl.live.observer import Observer
from edge_cl.live.recent import Recent
from edge_cl.live.shedding import Shedder
from edge_cl.live.spotter import Spotter
from edge_cl.live.threshold import Threshold
from edge_cl.model import Model
from edge_cl.model.classes import BACKGROUND, Kind, clean_name
from edge_cl.model.review import Report
from edge_cl.radar.movement import holds, measured
from edge_cl.radar.scene import check_fit
from edge_cl.radar.take import Signal
from edge_cl.storage.model_file import Version
from firmware_bridge import as_source, open_source
from firmware_bridge.errors import UserError
from firmware_bridge.frames import DEFAULT_FRAME_PERIOD_S, Frame
from firmware_bridge.relay import lend
from firmware_bridge.source import Health

WATCHED_S = 1.0
"""For this long after a snapshot, as for a page, each frame is wanted as it comes."""
MOST_WAIT_S = 0.35

log = logging.getLogger("edge_cl.live")


@dataclass(frozen=True)
class Snapshot:
    """The controller at one moment."""

    frame_count: int
    frames: list[Frame]
    """The latest frames, oldest first, of which the last is number `frame_count`."""
    events: list[Event]
    """The latest, oldest first, with the movements that were not `reported`. They hold no points
    but their takes."""
    states: dict[str, Event]
    """By task, the event that began the state which holds now."""
    health: Health
    model: Model
    threshold: float
    threshold_origin: str
    """`model`, `run` (given at the start) or `trial` (from `set_threshold`)."""
    lesson: LessonRecorder | None
    shed: int
    """Frames that were judged in part, or skipped, because the device could not keep up."""


class Controller:
    """Iterate it, on one thread, for the events. Any other thread may call its methods.

    Lessons run on the caller's thread while frames go on being judged, and the new model takes
    over between two frames. So does whatever `learner`, or another process, saves to the file.
    """

    def __init__(
        self,
        learner: Learner,
        source: Iterable[Frame | NDArray[Any]],
        threshold: float | None = None,
    ) -> None:
        self.learner = learner
        self.source = as_source(source)
        if signal := signal_needed(learner.model):
            self.source.require(signal)
        self.observers: list[Observer] = []
        self.lesson: LessonRecorder | None = None
        self.shedder = Shedder()
        self._threshold, self._recent = Threshold(learner.model, threshold), Recent()
        self._now_s, self._connected = 0.0, True
        self._watched_until_s = -math.inf
        self._failure: BaseException | None = None
        self._lesson_lock = threading.Lock()
        self._follower = Follower(learner, self.vet, self.fail)
        self._spotter = Spotter(self.judge)
        self._opened = ExitStack()
        self._opened.callback(self._follower.close)
        self._opened.callback(self.source.close)

    @classmethod
    def open(
        cls,
        model_path: str | Path,
        source: str | Path,
        *,
        threshold: float | None = None,
        cfg: str | Path | None = None,
        command_port: str | None = None,
    ) -> "Controller":
        """Open both. A board is lent to this user's `edge-cl learn --source` and `record`."""
        learner = Learner.open(model_path, quick=True)
        with ExitStack() as on_error:
            opened = open_source(source, cfg, command_port, needs=signal_needed(learner.model))
            on_error.enter_context(opened)
            controller = on_error.enter_context(cls(learner, opened, threshold))
            if relay := lend(str(source), opened):
                controller._opened.callback(relay.close)
            on_error.pop_all()
        return controller

    def __iter__(self) -> Iterator[Event]:
        """The reported events, until the source ends or `close` is called."""
        for events in self._steps():
            yield from (event for event in events if event.reported)

    def close(self) -> None:
        self._opened.close()

    def fail(self, error: BaseException) -> None:
        """For a worker thread that cannot go on: the iteration raises its error."""
        self._failure = self._failure or error

    def __enter__(self) -> "Controller":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def judge(self) -> Judge:
        return self._follower.ready.judge

    @property
    def model(self) -> Model:
        """The model that judges the next frame."""
        return self.judge.model

    @property
    def version(self) -> Version:
        """Of `model`."""
        return self._follower.ready.version

    @property
    def model_problem(self) -> str | None:
        """Why the file's newest version is not the one that judges, if it is not."""
        return self._follower.problem

    @property
    def signal(self) -> Signal:
        return self._spotter.signal

    @property
    def lag_s(self) -> float:
        """How long ago the frame that is being judged arrived; 0 for a recording."""
        return self.source.lag_s

    def snapshot(self, after_frame: int = 0) -> Snapshot:
        """Costs microseconds. Give the last one's `frame_count` to get only the newer frames."""
        self._watched_until_s = time.monotonic() + WATCHED_S
        (count, frames), model = self._recent.frames(after_frame), self.model
        events = self._recent.events()
        states, health = self._spotter.states, self.source.health
        threshold = self._threshold.in_force(model)
        lesson, shed = self.lesson, self.shedder.shed
        return Snapshot(count, frames, events, states, health, model, *threshold, lesson, shed)

    def vet(self, model: Model) -> None:
        """Refuse a model that was taught with another board or other settings."""
        check_fit(model.sensor, self.source.sensor)
        signal, frames = signal_needed(model), self._recent.frames()[1]
        if signal and frames and not any(holds(frame, signal) for frame in frames):
            raise UserError(f"The model reads {signal}, which this source lacks; use another.")

    def refresh(self) -> None:
        """Take up the newest model in the file. It judges every frame after this returns."""
        self._follower.refresh()

    def set_threshold(self, threshold: float | None, save: bool = False) -> None:
        """Try one until the model's own changes, or `save` it there. None ends the trial."""
        threshold = None if threshold is None else checked_threshold(threshold)
        if save:
            self.learner.configure(threshold=threshold)
            self._threshold.for_run = None
            self.refresh()
        self._threshold.in_force(self.model)
        self._threshold.trial = None if save else threshold

    def teach(
        self,
        label: str,
        kind: Kind | None = None,
        takes: int | None = None,
        seconds: float | None = None,
        countdown_s: float = COUNTDOWN_S,
        task: str | None = None,
    ) -> LessonRecorder:
        """Start catching takes of a class, or of `background`. Then `commit` or `cancel`.

        From a recording there is no countdown, and all is caught unless an amount is given.
        """
        self.learner.check_writable()
        known, is_live = planned_class(self.model, label, task, kind), self.source.is_live
        period_s = self.source.sensor.frame_period_s or DEFAULT_FRAME_PERIOD_S
        lesson = LessonRecorder(
            known.name,
            known.kind,
            takes,
            seconds,
            countdown_s if is_live else 0,
            endless=not is_live,
            task=task,
            live_period_s=period_s if is_live else None,
        )
        with self._lesson_lock:
            if self.lesson:
                raise UserError(
                    f"{self.lesson.label!r} is being taught; commit or cancel it first."
                )
            self.lesson = lesson
        return lesson

    def catch(self) -> Iterator[LessonRecorder]:
        """In place of iterating for events: the lesson after each frame, until it is ready."""
        lesson = self.open_lesson()
        for _ in self._steps() if self.source.is_live else self._read_into(lesson):
            yield lesson
            if lesson.phase == "ready":
                return
        if self.source.is_live:
            raise UserError(f"{self.source.health.problem or 'The source closed.'} Teach again.")

    def open_lesson(self, lesson_id: int | None = None) -> LessonRecorder:
        """The lesson under way, which must be the one with `lesson_id` if that is given."""
        if not (lesson := self.lesson):
            raise UserError("No lesson is under way; start one first.")
        if lesson_id not in (None, lesson.id):
            raise UserError(f"That lesson is over, and {lesson.label!r} is being taught instead.")
        return lesson

    def commit(self, force: bool = False, lesson_id: int | None = None, **options: Any) -> Report:
        """Learn the takes caught so far, with `Learner.learn`'s options. If refused, they stay."""
        with self._lesson_lock:
            lesson = self.open_lesson(lesson_id)
            takes = lesson.takes(signal_needed(self.model))
            data = Dataset(takes, [lesson.label] * len(takes), self.source.sensor)
            options |= {"task": lesson.task, "kind": lesson.kind, "force": force}
            report = self.learner.learn(data, **options)
            self.lesson = None
        self.refresh()
        return report

    def cancel(self, lesson_id: int | None = None) -> None:
        with self._lesson_lock:
            if self.lesson and self.open_lesson(lesson_id):
                self.lesson = None

    def correct(self, event_id: int, label: str, force: bool = False) -> Report:
        """Teach a recent event's take under its right label, or as `background`."""
        event, label = self._recent.event(event_id), clean_name(label)
        data = Dataset([event.take], [label], self.source.sensor)
        if label == BACKGROUND or label in self.model.names:
            report = self.learner.learn(data, force=force)
        else:
            report = self.learner.learn(data, task=event.task, kind=event.kind, force=force)
        self.refresh()
        return report

    def judged_again(self, event_id: int) -> Event | None:
        """What the model now makes of a recent event's frames, as after a correction."""
        judge = self.judge
        threshold = self._threshold.in_force(judge.model).value
        return self._recent.judged_again(event_id, judge, threshold)

    def _steps(self) -> Iterator[list[Event]]:
        """What each frame, or each spell without one, decides."""
        for frame in self.source.frames_or_idle():
            if self._failure:
                raise self._failure
            self._use_newest_model()
            yield self._on_idle() if frame is None else self._on_frame(frame)
        yield self._kept(self._spotter.flush())

    def _read_into(self, lesson: LessonRecorder) -> Iterator[None]:
        """A recording's clutter is measured ahead, as it may start with a take."""
        self._use_newest_model()
        signal, scene = signal_needed(self.model), self.model.scene
        for frame, movement in measured(self.source, signal, scene, look_ahead=True):
            lesson.push(frame, movement)
            if not lesson.by_clock:
                self._kept(self._spotter.push(frame))
            yield None
        lesson.flush()
        self._kept(self._spotter.flush())
        yield None

    def _use_newest_model(self) -> None:
        judge, version = self._follower.ready
        self._spotter.threshold = self._threshold.in_force(judge.model).value
        if judge is not self._spotter.judge:
            self._spotter.judge = judge
            for observer in self.observers:
                observer.on_model(judge.model, version)

    def _on_frame(self, frame: Frame) -> list[Event]:
        if not self._connected:
            check_fit(self.model.sensor, self.source.sensor)
            self._on_board(self.source.health, connected=True)
        effort, lesson = self.shedder.effort(self.source.lag_s), self.lesson
        if effort is None and (not lesson or lesson.phase == "ready"):  # takes must have no holes
            return []
        for observer in self.observers:
            observer.on_frame(frame)
        events = self._spotter.push(frame, effort or 0.0)
        if lesson:
            lesson.push(frame, self._spotter.movement)
        self._now_s = frame.time_s
        self._recent.add_frame(frame)
        if not lesson and time.monotonic() > self._watched_until_s:
            self.source.due_s = min(self._spotter.due_s, frame.time_s + MOST_WAIT_S)
        return self._kept(events)

    def _on_idle(self) -> list[Event]:
        for observer in self.observers:
            observer.on_idle()
        health = self.source.health
        if health.connected or not self._connected:
            return []
        # Nothing is known of the room any more, so what was under way ends here.
        events = self._spotter.flush()
        events += [state.ending(self._now_s) for state in self._spotter.states.values()]
        self._spotter = Spotter(self._spotter.judge)
        self._kept(events)
        self._on_board(health, connected=False)
        return events

    def _on_board(self, health: Health, connected: bool) -> None:
        self._connected = connected
        log.warning("Frames are back." if connected else health.problem or "No frames.")
        for observer in self.observers:
            observer.on_board(replace(health, connected=connected))

    def _kept(self, events: list[Event]) -> list[Event]:
        for event in events:
            self._recent.add_event(event)
            if lesson := self.lesson:
                lesson.hear(event)
            for observer in self.observers:
                observer.on_event(event)
        return events
