"""Changing a model's method, and bringing one of your own."""

import numpy as np
import pytest

from edge_cl import strategies
from edge_cl.learner import Learner
from edge_cl.strategies import BUILT_IN, named, register
from edge_cl.strategies.finetune import Finetune
from firmware_bridge.errors import UserError

TASKS = np.array([0, 0, 1, 1, 0])


@pytest.fixture(scope="module")
def course(world):
    sets = [0, 1], [2, 3], [4]
    return [world.lesson(c, TASKS[: c[-1] + 1], pretraining=not c[0]) for c in sets]


@pytest.fixture(scope="module")
def default(world, course):
    return world.taught("ar1-replay", course)


@pytest.mark.parametrize("name", BUILT_IN)
def test_any_method_can_follow_the_default(world, default, name):
    successor = named(name)(world.blueprint)
    successor.take_over(default, TASKS, 0)
    assert world.accuracy(successor, [0, 1, 4], among=[0, 1, 4]) > 0.65
    assert world.accuracy(successor, [2, 3], among=[2, 3]) > 0.65


def test_a_network_is_carried_over_unchanged(world, course):
    previous, successor = world.taught("si", course), named("lwf")(world.blueprint)
    successor.take_over(previous, TASKS, 0)
    latents = course[0].latents
    np.testing.assert_array_equal(successor.scores(latents), previous.scores(latents))


@pytest.mark.parametrize(("old", "new"), [("si", "ewc"), ("pathnet", "finetune"), ("lwf", "lda")])
def test_a_change_that_needs_lost_takes_is_refused(world, course, old, new):
    with pytest.raises(UserError, match=f"{old} has not stored"):
        named(new)(world.blueprint).take_over(world.taught(old, course), TASKS, 0)


@pytest.mark.parametrize("name", BUILT_IN)
def test_each_method_saves_undoes_and_goes_on_in_a_model_file(model_path, simulated, name):
    wave, knock = simulated(["wave"], count=4), simulated(["knock"], count=4)
    learner = Learner.open(model_path)
    learner.learn(wave, strategy=name, force=True)
    learner.learn(knock, force=True)
    expected = learner.model.scores(knock.takes)
    Learner.open(model_path).undo()
    Learner.open(model_path).learn(knock, force=True)
    reopened = Learner.open(model_path).model
    assert reopened.method == name
    np.testing.assert_array_equal(reopened.scores(knock.takes), expected)


def test_registering(monkeypatch):
    monkeypatch.setattr(strategies, "_registered", {})
    with pytest.raises(UserError, match="no strategy 'mine'"):
        named("mine")
    mine = register(type("Mine", (Finetune,), {"name": "mine"}))
    assert named("mine") is mine
    assert strategies.names()[-1] == "mine"
    for attributes in ({}, {"name": "ewc"}):
        with pytest.raises(UserError, match="name of its own"):
            register(type("Nameless", (Finetune,), attributes))
