"""The JSON API. Each request is one call on the controller or its learner, on a worker thread."""

import tempfile
import uuid
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

from msgspec import Meta
from starlette.responses import Response

from edge_cl.live import Controller
from edge_cl.live.lesson_recorder import COUNTDOWN_S, MOST_TAKES, SECONDS_RANGE
from edge_cl.model import Model
from edge_cl.model.classes import BACKGROUND, Kind, number_of
from edge_cl.model.naming import name_caution
from edge_cl.storage.model_file import Version
from edge_cl.web.views import View
from firmware_bridge.errors import UserError
from firmware_bridge.simulator import FIDGET, GESTURES, STATES, Simulation

Record = dict[str, Any]
Count = Annotated[int, Meta(ge=0)]
MOST_COUNTDOWN_S = 60


class Api:
    def __init__(self, controller: Controller, simulation: Simulation | None) -> None:
        self._controller, self._learner = controller, controller.learner
        self._simulation = simulation
        self._run_id = uuid.uuid4().hex
        self._corrections: dict[int, tuple[str, str]] = {}
        """By event, the step that taught it and the origin of its class."""

    def routes(self) -> list[tuple[str, str, Callable[..., Any]]]:
        return [
            ("GET", "/live", self.live),
            ("GET", "/model", self.model),
            ("GET", "/model/file", self.download),
            ("GET", "/name", self.name),
            ("GET", "/lesson/take", self.take),
            ("POST", "/lesson", self.teach),
            ("POST", "/lesson/drop", self.drop),
            ("POST", "/lesson/commit", self.commit),
            ("POST", "/lesson/cancel", self.cancel),
            ("POST", "/correct", self.correct),
            ("POST", "/threshold", self.threshold),
            ("POST", "/rename", self.rename),
            ("POST", "/forget", self.forget),
            ("POST", "/undo", self.undo),
            ("POST", "/perform", self.perform),
        ]

    def live(self, after_frame: Count = 0, after_event: Count = 0) -> Record:
        now, view = self._controller.snapshot(after_frame), self._view()
        return {
            "run": self._run_id,
            "version": self._learner.version.id,
            "frame_count": now.frame_count,
            "time_s": now.frames[-1].time_s if now.frames else None,
            "health": asdict(now.health) | {"shed": now.shed},
            "model_problem": self._controller.model_problem,
            "threshold": now.threshold,
            "threshold_origin": now.threshold_origin,
            "taught": self._taught(now.model),
            "frame": view.frame(now.frames[-1]) if now.frames else None,
            "picture": view.picture(now.frames),
            "events": [
                event.record() | {"id": event.id, "reported": event.reported}
                for event in now.events
                if event.id > after_event
            ],
            "states": {task: event.record() for task, event in now.states.items()},
            "lesson": now.lesson and now.lesson.record(),
        }

    def model(self) -> Record:
        movements = {"events": GESTURES, "lasting": (*STATES, FIDGET)}
        return self._learner.summary() | {
            "threshold": self._learner.model.threshold,
            "file": _printable(self._learner.path.name),
            "history": [asdict(version) for version in self._learner.history()],
            "sensor": asdict(self._controller.source.sensor),
            "simulator": movements if self._simulation else None,
        }

    def download(self) -> Response:
        with tempfile.TemporaryDirectory(prefix="edge-cl-") as folder:
            self._learner.save(copy := Path(folder, "model.ecl"))
            name = quote(_printable(self._learner.path.name), safe="")
            headers = {"Content-Disposition": f"attachment; filename*=utf-8''{name}"}
            return Response(copy.read_bytes(), 200, headers, "application/octet-stream")

    def name(self, new: str, old: str | None = None) -> Record:
        return {"caution": name_caution(self._learner.classes, new, old)}

    def take(self, number: int) -> Record | None:
        lesson = self._controller.lesson
        if not lesson or not (stretch := lesson.caught.get(number)):
            raise UserError(f"No take {number} is being held; /api/live lists those that are.")
        return self._view().picture(stretch.frames)

    def teach(
        self,
        label: str,
        kind: Kind | None = None,
        takes: int | None = None,
        seconds: float | None = None,
        countdown_s: Annotated[float, Meta(ge=0, le=MOST_COUNTDOWN_S)] = COUNTDOWN_S,
    ) -> Record:
        return self._controller.teach(label, kind, takes, seconds, countdown_s).record()

    def drop(self, number: int, lesson: int | None = None) -> Record:
        (recorder := self._controller.open_lesson(lesson)).drop(number)
        return recorder.record()

    def commit(self, force: bool = False, lesson: int | None = None) -> Record:
        report = self._controller.commit(force, lesson)
        self._rest()
        return report.record()

    def cancel(self, lesson: int | None = None) -> Record:
        self._controller.cancel(lesson)
        self._rest()
        return {}

    def correct(self, event: int, label: str, force: bool = False) -> Record:
        report = self._controller.correct(event, label, force)
        step, now = report.change.step, self._controller.judged_again(event)
        (label,), model = step.names, self._controller.model
        kept = {kept.id for kept in self._controller.snapshot().events}
        earlier = {id_: made for id_, made in self._corrections.items() if id_ in kept}
        origin = model.classes[number_of(label, model.classes)].origin
        self._corrections = earlier | {event: (step.id, origin)}
        return report.record() | {
            "now": now and now.record() | {"reported": now.reported},
            "corrected": label == (now.label if now and now.reported else BACKGROUND),
        }

    def threshold(self, value: float | None, save: bool = False) -> Record:
        self._controller.set_threshold(value, save)
        return {"threshold": self._controller.snapshot().threshold}

    def rename(self, old: str, new: str) -> Record:
        return self._taken_up(self._learner.rename(old, new))

    def forget(self, name: str) -> Record:
        return self._taken_up(self._learner.forget(name))

    def undo(self, version: str | None = None) -> Record:
        # There is no redo, so a page that is out of date must not drop a version it has not shown.
        if version not in (None, self._learner.history()[-1].id):
            raise UserError("The model has changed since; look at its history and undo again.")
        return self._taken_up(self._learner.undo())

    def perform(
        self,
        name: str,
        times: Annotated[int, Meta(ge=1, le=MOST_TAKES)] = 1,
        seconds: Annotated[float, Meta(ge=0.5, le=SECONDS_RANGE[1])] | None = None,
    ) -> Record:
        if not self._simulation:
            raise UserError("This radar is not simulated; try `edge-cl demo --web`.")
        self._simulation.perform(name, times, seconds)
        return {}

    def _rest(self) -> None:
        """What the simulated person was asked to do for one lesson must not end up in the next."""
        if self._simulation:
            self._simulation.rest()

    def _taught(self, model: Model) -> dict[int, str]:
        """The corrections that were neither undone nor forgotten, with their classes' names."""
        if not self._corrections:
            return {}
        steps, names = {step.id for step in model.steps}, {k.origin: k.name for k in model.classes}
        return {
            event: names[origin]
            for event, (step, origin) in self._corrections.items()
            if step in steps and origin in names
        }

    def _view(self) -> View:
        controller = self._controller
        return View(controller.signal, controller.source.sensor, controller.model.scene)

    def _taken_up(self, version: Version) -> Record:
        self._controller.refresh()
        return asdict(version)


def _printable(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return name.encode(errors="replace").decode()
