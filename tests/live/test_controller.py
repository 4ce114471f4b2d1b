import os
import queue
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest

from edge_cl.learner import Learner
from edge_cl.live import Controller, Observer, spot
from edge_cl.live.recent import RECENT_BYTES, Recent
from firmware_bridge import open_source
from firmware_bridge.errors import UserError
from firmware_bridge.frames import Frame, Sensor
from firmware_bridge.relay import address_of, borrow
from firmware_bridge.simulator import Simulation
from firmware_bridge.source import FrameSource, Health, Source
from firmware_bridge.virtual import VirtualBoard


class Fed(Source):
    """A live source whose frames the test hands over."""

    is_live = True
    health = Health()

    def __init__(self):
        self.waiting, self.count = queue.Queue(), 0

    def __iter__(self):
        while frame := self.waiting.get():
            yield None if frame == "idle" else frame
            self.waiting.task_done()

    def lose(self, seconds):
        self.health = Health(connected=False, problem="Unplugged.")
        self.waiting.put("idle")
        self.waiting.join()
        self.count += 10 * seconds
        self.health = Health()

    def play(self, frames):
        for frame in frames:
            self.waiting.put(replace(frame, time_s=self.count / 10))
            self.count += 1

    def close(self):
        self.waiting.put(None)


@pytest.fixture
def running(taught_path, scene, until):
    """The controller, and `perform(*acts)`, which gives the labels that it then reports."""
    source, heard = Fed(), []
    with ThreadPoolExecutor() as pool, Controller(Learner.open(taught_path), source) as controller:
        loop = pool.submit(lambda: [heard.append(event.label) for event in controller])

        def perform(*acts):
            heard.clear()
            source.play(scene(*acts, seed=source.count)[0])
            until(lambda: loop.done() or not source.waiting.unfinished_tasks)
            return list(heard)

        yield controller, perform
    loop.result()


def test_teach_drop_commit_and_undo(running):
    controller, perform = running
    assert perform("up") == []
    lesson = controller.teach("up", takes=6)
    assert lesson.phase == "countdown"
    perform(*["up"] * 5, "down")
    assert lesson.phase == "ready"
    lesson.drop(max(lesson.caught))
    assert lesson.record()["phase"] == "catching"
    perform("up", "up")
    assert controller.commit().takes == 6
    assert perform("up", "push") == ["up", "push"]
    controller.learner.undo()
    controller.refresh()
    assert perform("up", "push") == ["push"]


def test_a_cancelled_lesson_changes_nothing_and_only_one_runs(running, taught_path):
    controller, perform = running
    before = taught_path.read_bytes()
    controller.teach("up")
    with pytest.raises(UserError, match="being taught"):
        controller.teach("down")
    with pytest.raises(UserError, match="No take"):
        controller.commit()
    perform("up", "up")
    controller.cancel()
    with pytest.raises(UserError, match="No lesson"):
        controller.commit()
    assert taught_path.read_bytes() == before


def test_frames_are_judged_while_a_lesson_is_learned(running, monkeypatch):
    controller, perform = running
    controller.teach("background", seconds=10)
    perform(("fidget", 12))
    learn, heard = controller.learner.learn, []

    def slow_learn(*arguments, **options):
        heard.extend(perform("circle"))
        return learn(*arguments, **options)

    monkeypatch.setattr(controller.learner, "learn", slow_learn)
    assert controller.commit().added == ("background",)
    assert heard == ["circle"]
    assert controller.snapshot().frame_count == controller.source.count


def test_another_writer_is_picked_up_and_a_lost_file_is_survived(
    running, taught_path, until, caplog
):
    controller, perform = running
    Learner.open(taught_path).rename("push", "shove")
    until(lambda: "shove" in controller.model.names)
    taught_path.unlink()
    until(lambda: "Keeping the model" in caplog.text)
    assert perform("push") == ["shove"]


def test_a_correction_teaches_the_events_take(running):
    controller, perform = running
    perform("circle")
    event = controller.snapshot().events[-1]
    assert controller.correct(event.id, "circle").adapted == ("circle",)
    assert controller.model.classes[0].takes == 11
    with pytest.raises(UserError, match="no longer kept"):
        controller.correct(-1, "push")


def test_the_threshold_is_tried_then_saved(running, taught_path):
    controller, perform = running
    controller.set_threshold(1)
    assert perform("push") == []
    assert [(e.label, e.reported) for e in controller.snapshot().events][-1] == ("push", False)
    assert Learner.open(taught_path).model.settings.threshold is None
    controller.set_threshold(0.3, save=True)
    assert Learner.open(taught_path).model.settings.threshold == 0.3
    assert controller.snapshot().threshold == 0.3
    with pytest.raises(UserError, match="0 to 1"):
        controller.set_threshold(float("nan"))


def test_snapshots_give_only_newer_frames_and_stay_bounded(running):
    controller, perform = running
    perform(("still", 40))
    first = controller.snapshot()
    assert len(first.frames) == 300 < first.frame_count
    assert controller.snapshot(first.frame_count).frames == []
    assert controller.snapshot(first.frame_count - 2).frames == first.frames[-2:]


class Diary(Observer):
    def __init__(self):
        self.frames, self.entries = 0, []

    def on_frame(self, frame):
        self.frames += 1

    def on_event(self, event):
        self.entries.append((event.label, event.reported))

    def on_board(self, health):
        self.entries.append("back" if health.connected else health.problem)

    def on_model(self, model, version):
        self.entries.append(version.number)


def test_an_observer_is_told_everything_in_order(running):
    controller, perform = running
    controller.observers.append(diary := Diary())
    perform("push")
    controller.source.lose(5)
    controller.set_threshold(1, save=True)
    perform("push")
    version = controller.version.number
    assert diary.entries == [("push", True), "Unplugged.", version, "back", ("push", False)]
    assert diary.frames == controller.snapshot().frame_count > 0


def test_any_iterable_of_frames_is_a_source(taught_path, taught, scene):
    frames = scene("push", "circle")[0]
    with Controller(Learner.open(taught_path), iter(frames)) as controller:
        events = [event.record() for event in controller]
    assert events == [event.record() for event in spot(taught, frames)] != []
    with pytest.raises(UserError, match="open_source"):
        Controller(Learner.open(taught_path), "sim")


def test_a_state_ends_when_the_board_is_lost(running):
    controller, perform = running
    controller.teach("walking", "state", seconds=20, countdown_s=0)
    perform(("walking", 22))
    controller.commit()
    controller.source.play(list(islice(_walking(), 100)))
    controller.source.waiting.join()
    assert [state.label for state in controller.snapshot().states.values()] == ["walking"]
    controller.source.lose(5)
    now = controller.snapshot()
    assert (now.states, now.events[-1].kind, now.events[-1].label) == ({}, "state", None)


def _walking():
    simulation = Simulation(gestures=())
    simulation.perform("walking", seconds=60)
    return simulation


def test_a_timed_lesson_counts_only_the_time_with_frames(running):
    controller, _ = running
    lesson, frames = controller.teach("walking", "state", seconds=10, countdown_s=0), _walking()
    controller.source.play(islice(frames, 40))
    controller.source.lose(30)
    controller.source.play(islice(frames, 40))
    controller.source.waiting.join()
    assert (lesson.phase, lesson.elapsed_s) == ("catching", pytest.approx(7.9))
    assert [round(take.end_s - take.start_s, 1) for take in lesson.caught.values()] == [2.3] * 8


def test_takes_that_the_model_already_reports_are_named(running):
    controller, perform = running
    lesson = controller.teach("shove", countdown_s=0)
    perform("push", "circle")
    assert [take["named_as"] for take in lesson.record()["takes"]] == ["push", "circle"]


def test_only_the_lesson_that_was_meant_is_committed(running):
    controller, _ = running
    first = controller.teach("up")
    controller.cancel(first.id)
    controller.teach("down")
    for late in (lambda: controller.commit(True, first.id), lambda: controller.cancel(first.id)):
        with pytest.raises(UserError, match="'down' is being taught instead"):
            late()


def test_a_fault_in_following_the_model_stops_the_run(taught_path, monkeypatch):
    learner = Learner.open(taught_path)
    monkeypatch.setattr(learner, "refresh", lambda: 1 / 0)
    with Controller(learner, open_source("sim")) as controller, pytest.raises(ZeroDivisionError):
        list(controller)


def test_movements_that_are_not_sure_push_no_reported_event_out(running):
    controller, perform = running
    perform("push")
    (event,), recent = [e for e in controller.snapshot().events if e.reported], Recent()
    for number in range(200):
        recent.add_event(replace(event, id=number, reported=number == 0))
    assert [kept.id for kept in recent.events()] == [0, *range(150, 200)]
    large = replace(event.take, values=np.zeros((RECENT_BYTES // 24 // 20, 6), np.float32))
    for number in range(200, 250):
        recent.add_event(replace(event, id=number, reported=False, take=large))
    assert [kept.id for kept in recent.events()] == [0, *range(230, 250)]


def test_an_event_is_judged_again_after_its_frames_are_gone(running):
    controller, perform = running
    perform("circle")
    (event,) = [e for e in controller.snapshot().events if e.reported]
    assert controller.judged_again(event.id).confidence == pytest.approx(event.confidence, abs=0.02)
    perform(("still", 31))
    assert controller.snapshot().frames[0].time_s > event.stretch.end_s
    assert controller.judged_again(event.id).label == "circle"


def test_a_board_that_does_not_fit_is_refused(taught_path):
    learner, source = Learner.open(taught_path), Fed()
    learner.configure(sensor={"doppler_step_mps": 0.356})
    source.sensor = Sensor(doppler_step_mps=0.12)
    with pytest.raises(UserError, match=r"speed step 0.12 m/s \(taught with 0.356\)"):
        Controller(learner, source)


def test_a_held_port_is_lent_to_its_user_alone(taught_path, until):
    with VirtualBoard(speed=5) as board:
        assert borrow(board.source) is None
        with Controller.open(taught_path, board.source) as controller:
            threading.Thread(target=lambda: list(controller)).start()
            address = address_of(board.source)
            assert stat.S_IMODE(address.stat().st_mode) == 0o600
            assert stat.S_IMODE(address.parent.stat().st_mode) == 0o700
            borrowed = borrow(f"ti:{os.path.realpath(board.data_port)}")
            assert borrowed.sensor == controller.source.sensor
            frames = iter(borrowed)
            frame = next(frames)
            (own,) = until(
                lambda: [f for f in controller.snapshot().frames if f.number == frame.number]
            )
            assert (own.number, own.points.tolist()) == (frame.number, frame.points.tolist())
        list(frames)
        assert not borrowed.health.connected
        assert not address.exists()


def test_a_socket_folder_that_others_can_enter_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / f"edge-cl-{os.getuid()}").mkdir()
    (tmp_path / f"edge-cl-{os.getuid()}").chmod(0o755)
    with pytest.raises(UserError, match="private"):
        address_of(f"ti:{tmp_path / 'port'}")


def test_frames_may_wait_only_while_nobody_watches_or_teaches(taught_path, scene):
    def waits(act):
        frames, _ = scene(("still", 2))
        with Controller(Learner.open(taught_path), FrameSource(frames, is_live=True)) as controller:
            act(controller)
            list(islice(controller._steps(), 3))
            return controller.source.due_s > frames[3].time_s

    assert waits(lambda controller: None)
    assert not waits(Controller.snapshot)
    assert not waits(lambda controller: controller.teach("up"))


@pytest.mark.parametrize("points, kept", [(150, 300), (300, 200), (2000, 151)])
def test_fewer_dense_frames_are_kept(points, kept):
    recent, cloud = Recent(), np.zeros((points, 5), np.float32)
    for number in range(401):
        recent.add_frame(Frame(number, number / 10, cloud))
    assert len(recent.frames()[1]) == kept
