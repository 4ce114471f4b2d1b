from dataclasses import replace

import numpy as np
import pytest

from edge_cl.dataset import as_take
from edge_cl.evaluation.streams import tally
from edge_cl.live import Spotter, spot
from edge_cl.live.judge import Judge
from edge_cl.radar.segment import cut_windows, find_takes
from edge_cl.starters import starter
from firmware_bridge import open_source
from firmware_bridge.simulator import GESTURES, perform
from firmware_bridge.virtual import packets

ROUNDS = ["circle", "push", "swipe_left"] * 3


def labels(model, frames, **options):
    return [event.label for event in spot(model, frames, **options)]


def assert_heard(heard, performed):
    """Nothing wrong or twice, and at most one missed."""
    assert heard in [performed] + [
        performed[:i] + performed[i + 1 :] for i in range(len(performed))
    ]


def with_state(model, name):
    windows = [
        take
        for person in (0, 1)
        for take in cut_windows(perform(name, person, seconds=15), "points", state=True)
    ]
    return model.taught(windows, name, kind="state")[0]


@pytest.mark.parametrize("radar", [{}, {"clutter": 65}])
def test_each_gesture_is_reported_once_and_soon(taught, scene, radar):
    frames, truth = scene(*ROUNDS, **radar)
    events = list(spot(taught, frames))
    assert_heard([event.label for event in events], ROUNDS)
    assert tally(events, truth, 0).record()["delay_s"] < 0.31


def test_a_method_with_no_class_means_still_reports(simulated, scene):
    data = simulated(ROUNDS[:3])
    model = starter("ti-points", empty=True).switched("replay").taught(data.takes, data.labels)[0]
    assert_heard(labels(model, scene(*ROUNDS)[0]), ROUNDS)


def test_gestures_with_hardly_a_pause(taught):
    frames = []
    for seed, name in enumerate(ROUNDS):
        frames += perform(name, 1, 50 + seed) + perform("still", 1, seconds=0.3)
    frames = [replace(frame, time_s=number / 10) for number, frame in enumerate(frames)]
    assert_heard(labels(taught, frames, threshold=0.3), ROUNDS)


def test_gestures_while_someone_else_moves(taught, scene):
    frames, _ = scene(*ROUNDS)
    other, _ = scene(("fidget", 60), person=7, distance_m=4, density=8)
    pairs = zip(frames, other, strict=False)
    both = [replace(f, points=np.vstack([f.points, o.points])) for f, o in pairs]
    assert_heard(labels(taught, both), ROUNDS)


def test_nothing_is_said_of_the_unknown_before_any_background(taught, scene):
    frames, _ = scene("up", ("fidget", 20), "down", ("walking", 15), ("still", 10))
    spotter = Spotter(Judge(taught))
    seen = [event for frame in frames for event in spotter.push(frame)]
    assert len(seen) >= 3
    assert not [event for event in seen if event.reported]
    assert len(labels(taught, frames, threshold=0)) > 3


def test_few_untaught_gestures_pass_for_known_ones(taught, scene):
    untaught = sorted(set(GESTURES) - set(taught.names))
    heard = [labels(taught, scene(*untaught, person=person)[0]) for person in range(6)]
    assert sum(map(len, heard)) <= 2  # of 42; a clap is half a swipe


def test_a_single_class_does_not_claim_everything(simulated, scene):
    data = simulated(["wave"])
    model = starter("ti-points", empty=True).taught(data.takes, data.labels)[0]
    assert labels(model, scene("wave", "up", ("walking", 8), "circle", "wave")[0]) == ["wave"] * 2


def test_the_starter_is_silent_in_a_real_still_room(shared_data):
    with open_source(shared_data("activities") / "long" / "static.dat") as source:
        assert labels(starter("ti-points"), source) == []


def test_background_lowers_the_confidence_of_what_it_was_taught(taught, scene):
    def surest(model, act):
        spotter = Spotter(Judge(model), threshold=0)
        return max(e.confidence for frame in scene(act)[0] for e in spotter.push(frame))

    ups = [as_take(perform("up", 0, seed)) for seed in range(20)]
    model = taught.taught(ups, "background")[0]
    assert surest(model, "up") < surest(taught, "up") / 5
    assert surest(model, "push") > 0.9


def test_states_are_reported_on_change_beside_events(taught, scene):
    model = with_state(with_state(taught, "still"), "walking")
    frames, _ = scene(("still", 4), "push", ("walking", 15), ("still", 6), "push", tail_s=6)
    events = [(event.kind, event.label) for event in spot(model, frames)]
    assert events == [
        ("state", "still"),
        ("event", "push"),
        ("state", "walking"),
        ("state", "still"),
        ("event", "push"),
    ]


def test_a_real_empty_room_is_in_none_of_the_states(shared_data):
    model = starter("ti-points", empty=True)
    for name in ("boxing", "jack", "jump"):
        with open_source(min((shared_data("radhar") / "train" / name).iterdir())) as source:
            windows = list(cut_windows(source, "points", state=True))
        model = model.taught(windows, name, kind="state")[0]
    with open_source(shared_data("activities") / "long" / "static.dat") as source:
        assert labels(model, source) == []
    with open_source(min((shared_data("radhar") / "test" / "jack").iterdir())) as source:
        assert labels(model, source) == ["jack"]


def test_a_lone_state_ends(scene):
    model = with_state(starter("ti-points", empty=True), "walking")
    assert labels(model, scene(("still", 5), ("walking", 12), tail_s=10)[0]) == ["walking", None]


def test_each_task_gives_its_own_answer(simulated, scene):
    data = simulated(["push", "circle"], count=12)
    model = starter("ti-points", empty=True).taught(data.takes, data.labels, task="what")[0]
    shapes = ["straight" if label == "push" else "round" for label in data.labels]
    model = model.taught(data.takes, shapes, task="shape")[0]
    answers = {(event.task, event.label) for event in spot(model, scene("circle")[0])}
    assert answers == {("what", "circle"), ("shape", "round")}


def test_the_zone_hides_gestures_outside_it(taught, scene):
    frames, _ = scene("push", distance_m=2.5)
    assert labels(taught.configured(scene={"zone": [-2, 2, 1.5, 4, -2, 2]}), frames) == ["push"]
    assert labels(taught.configured(scene={"zone": [-2, 2, 0, 1, -2, 2]}), frames) == []


def test_a_gesture_at_the_very_end_is_reported(taught, scene):
    assert labels(taught, scene("circle", tail_s=0)[0]) == ["circle"]


def test_a_quiet_stream_costs_no_prediction(taught, scene, monkeypatch):
    spotter = Spotter(Judge(taught))
    monkeypatch.setattr(Judge, "verdicts", lambda *_: pytest.fail("it looked"))
    frames, _ = scene(tail_s=20, clutter=20)
    assert not [event for frame in frames for event in spotter.push(frame)]


@pytest.mark.parametrize("signal", ["range-doppler", "gates", "points"])
def test_plain_models_on_other_boards(scene, tmp_path, signal):
    def seen(*acts, seed):
        frames, _ = scene(*acts, seed=seed, receivers=int(signal == "range-doppler"))
        if signal == "range-doppler":
            return frames
        path = tmp_path / f"{seed}.dat"
        if signal == "gates":
            path.write_bytes(b"".join(packets.ld2410_packet(frame, True) for frame in frames))
        else:
            path.write_bytes(b"".join(map(packets.ld2450_packet, frames)))
        with open_source(path) as source:
            return list(source)

    model = starter("plain")
    for seed, name in enumerate(["push", "wave"]):
        model = model.taught(find_takes(seen(*[name] * 10, seed=seed), signal), name)[0]
    acts = ["wave", "push"] * 4
    assert_heard(labels(model, seen(*acts, seed=9)), acts)


@pytest.mark.parametrize("state", [None, "walking"])
def test_no_frame_decides_anything_before_one_is_due(taught, scene, state):
    frames, _ = scene("push", ("walking", 8), ("still", 8), "circle", "up", clutter=65)
    spotter = Spotter(Judge(with_state(taught, state) if state else taught))
    due_s, waiting, kinds = 0.0, 0, set()
    for frame in frames:
        events = spotter.push(frame)
        kinds |= {event.kind for event in events}
        if frame.time_s < due_s:
            assert not events
            waiting += 1
        due_s = max(due_s, spotter.due_s)
    assert kinds == ({"event", "state"} if state else {"event"})
    assert waiting > len(frames) / 10
