"""A small model, and streams that the simulated person performs on request."""

import time
from itertools import islice

import pytest

from edge_cl.learner import Learner
from edge_cl.starters import starter
from firmware_bridge.simulator import Radar, Simulation

KNOWN = ("circle", "push", "swipe_left")


@pytest.fixture(scope="session")
def taught(simulated):
    """The starter's trunk, with three simulated gestures of ten takes each."""
    data = simulated(KNOWN)
    return starter("ti-points", empty=True).taught(data.takes, data.labels)[0]


@pytest.fixture
def taught_path(taught, tmp_path):
    return Learner.create(tmp_path / "taught.ecl", taught).path


@pytest.fixture(scope="session")
def scene():
    """`scene("push", ("walking", 12))` gives the frames of those in turn, and their truth."""

    def play(*acts, seed=5, person=0, tail_s=3, **radar):
        simulation = Simulation(seed, person, Radar(**radar), gestures=())
        for act in acts:
            name, seconds = (act, None) if isinstance(act, str) else act
            simulation.perform(name, seconds=seconds)
        frames = []
        while len(simulation.truth) < len(acts) or (
            acts and frames[-1].time_s < simulation.truth[-1].end_s
        ):
            frames.append(next(simulation))
        frames += islice(simulation, round(tail_s / simulation.sensor.frame_period_s))
        return frames, simulation.truth

    return play


@pytest.fixture(scope="session")
def until():
    def wait(condition, timeout_s=60):
        deadline_s = time.monotonic() + timeout_s
        while not (outcome := condition()):
            assert time.monotonic() < deadline_s, "it never happened"
            time.sleep(0.01)
        return outcome

    return wait
