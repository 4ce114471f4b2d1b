"""Whole updates against their published equations, in float64 on a network with no hidden layer."""

from dataclasses import replace

import numpy as np
import pytest

from edge_cl.nn.blueprint import LayerSpec
from edge_cl.nn.layer import Geometry
from edge_cl.nn.network import Network
from edge_cl.strategies.pathnet import Path
from edge_cl.strategies.plasticity import PLASTICITY_DEFAULTS, Plasticity
from edge_cl.strategies.sampling import lesson_batches

STEPS, RATE = 12, 0.002
WHOLE = {"batch": 12, "epochs": 0, "min_steps": STEPS, "rate": RATE}
"""Every minibatch is the whole lesson, so that its order does not matter."""


@pytest.fixture(scope="module")
def lessons(world):
    sets = [0, 1, 2], [0, 1], [1, 2]
    made = [world.lesson(c, [0] * 3, i, count=12 // len(c)) for i, c in enumerate(sets)]
    return [replace(lesson, variants=None) for lesson in made]


def head(world, name, lessons, **settings):
    linear = replace(world.blueprint, layers=(), weights={})
    return world.taught(name, lessons, linear, **WHOLE, **settings).network.head


def inputs(lesson):
    return np.c_[lesson.latents.reshape(12, -1) * 0.02, np.ones(12)]


def softmax(z):
    return np.exp(z) / np.exp(z).sum(axis=1, keepdims=True)


def data_gradient(w, lesson):
    return (softmax(inputs(lesson) @ w.T) - np.eye(3)[lesson.labels]).T @ inputs(lesson) / 12


def adam(w, lesson, extra):
    """The weights after a lesson, and SI's path integral."""
    m = s = omega = 0
    for t in range(1, STEPS + 1):
        g = data_gradient(w, lesson)
        total = g + extra(w)
        m, s = 0.9 * m + 0.1 * total, 0.999 * s + 0.001 * total**2
        move = -RATE * m / (1 - 0.9**t) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
        w, omega = w + move, omega - g * move
    return w, omega


def assert_close(found, expected):
    """The biases are left out: Adam blows up the rounding in their first gradient of zero."""
    np.testing.assert_allclose(found[:, :-1], expected[:, :-1], atol=1e-4)


@pytest.mark.parametrize("online", [0, 1])
def test_ewc(world, lessons, online):
    w, terms = np.zeros((3, 49)), []
    for lesson in lessons:
        w, _ = adam(w, lesson, lambda v, terms=terms: 30 * sum(f * (v - a) for f, a in terms))
        p = softmax(inputs(lesson) @ w.T)
        fisher = (p * (1 - p)).T @ inputs(lesson) ** 2 / 12
        old = sum(f for f, _ in terms)
        terms = [(0.5 * old + fisher, w)] if online else [*terms, (fisher, w)]
    assert_close(head(world, "ewc", lessons, strength=30, online=online, fisher_decay=0.5), w)


def test_si(world, lessons):
    w, importance = np.zeros((2, 3, 49))
    for lesson in lessons:
        new, omega = adam(w, lesson, lambda v, w=w, i=importance: 2 * 5 * i * (v - w))
        w, importance = new, np.maximum(0, importance + omega / ((new - w) ** 2 + 0.001))
    assert_close(head(world, "si", lessons, strength=5, damping=0.001), w)


def test_lwf(world, lessons):
    old, x = head(world, "lwf", lessons[:1], weight_decay=0.3).astype(float), inputs(lessons[1])
    recorded = softmax(x @ old.T / 3)
    w, _ = adam(
        old, lessons[1], lambda v: 7 * (softmax(x @ v.T / 3) - recorded).T @ x / 36 + 0.3 * v
    )
    assert_close(head(world, "lwf", lessons[:2], temperature=3, old_weight=7, weight_decay=0.3), w)


def test_cwr(world, lessons):
    cw, past = np.zeros((3, 49)), np.zeros(3)
    for lesson in lessons:
        now = np.bincount(lesson.labels, minlength=3)
        tw, v = cw * (now > 0)[:, None], 0
        for _ in range(STEPS):
            v = 0.9 * v + RATE * data_gradient(tw, lesson)
            tw[:, :-1] -= v[:, :-1]
        for j in np.flatnonzero(now):
            s = np.sqrt(past[j] / now[j])
            cw[j, :-1] = (s * cw[j, :-1] + tw[j, :-1] - tw[now > 0, :-1].mean()) / (s + 1)
        past += now
    np.testing.assert_allclose(head(world, "cwr", lessons), cw, atol=1e-6)


def test_ar1_rate_decays_within_and_between_updates_to_a_floor():
    settings = PLASTICITY_DEFAULTS | {"rate": 2, "decay_within": 0.25, "decay_between": 0.5}

    def rates(updates, **changes):
        plasticity = Plasticity(np.zeros(0), updates=updates)
        return [plasticity.rate(settings | changes, progress) for progress in (0, 0.5, 1)]

    assert rates(0) == [2, 1, 0.5]
    assert rates(2) == [0.5, 0.25, 0.2]
    assert rates(1000) == [0.2] * 3
    assert rates(1000, decay=0) == [2] * 3


def test_ar1_importance_after_one_step(world):
    network = Network(world.blueprint).grown(2)
    network.head[:] = np.random.default_rng(0).normal(0, 1, network.head.shape)
    start, old = network.parameters.copy(), np.linspace(0, 2, network.shared, dtype=np.float32)
    batches = lesson_batches(world.lesson([0, 1], [0, 0]), 1, 8, np.random.default_rng(0))
    settings = PLASTICITY_DEFAULTS | {"weight_decay": 0, "importance_decay": 0.5}
    after = Plasticity(old, cap=1.5).train(network, batches, 1, settings)

    moved, free = (network.parameters - start)[: network.shared], old < 1.5
    gradient = -moved[free] / (settings["rate"] * (1 - old[free] / 1.5))
    gained = -gradient * moved[free] / (moved[free] ** 2 + settings["damping"])
    assert gained.max() > 0.01
    assert not moved[~free].any()
    np.testing.assert_allclose(after.importance[free], old[free] / 2 + gained, rtol=1e-3)


def test_a_thousand_lessons_leave_half_of_the_weights_free(world):
    network = Network(world.blueprint).grown(2)
    plasticity, rng = Plasticity.start(network), np.random.default_rng(0)
    lessons = [world.lesson([0, 1], [0, 0], count=4)]
    lessons.append(replace(lessons[0], labels=1 - lessons[0].labels))
    for i in range(1000):
        batches = lesson_batches(lessons[i % 2], 2, 4, rng)
        plasticity = plasticity.train(network, batches, 2, PLASTICITY_DEFAULTS)
    assert plasticity.saturated <= 0.51


def assert_gradient_matches_differences(model, latents, rng):
    model.parameters += rng.normal(0, 0.1, len(model.parameters)).astype(np.float32)
    errors = rng.standard_normal(model.forward(latents).shape, np.float32)
    model.backward(errors)
    here, slopes = np.sum(model.forward(latents) * errors), np.empty((2, len(model.gradient)))
    for i, value in enumerate(model.parameters.copy()):
        for side, step in enumerate((1e-3, -1e-3)):
            model.parameters[i] = value + step
            slopes[side, i] = (np.sum(model.forward(latents) * errors) - here) / step
        model.parameters[i] = value
    assert np.mean(np.abs(slopes) > 0.05) > 0.2
    assert np.abs(model.gradient - slopes).min(axis=0).max() < 0.005  # one side may cross a kink


def test_gradient_of_a_path():
    rng = np.random.default_rng(0)
    bank = {key: Geometry.dense(5, 5).random_matrix(rng) for key in np.ndindex(3, 3)}
    path = Path(np.array([[0, 2], [1, 1], [2, 1]]), bank, Geometry.dense(5, 2).random_matrix(rng))
    assert_gradient_matches_differences(path, rng.standard_normal((4, 5), np.float32), rng)


def test_gradient_of_a_column_with_laterals(world):
    layers = LayerSpec("conv", 3, (1, 3)), LayerSpec("conv", 3, pool=(2, 2)), LayerSpec("dense", 6)
    blueprint = replace(world.blueprint, layers=layers, weights={})
    lessons = [world.lesson([0, 1], [0, 0]), world.lesson([2, 3], [0, 0, 1, 1])]
    rng = np.random.default_rng(0)
    column = world.taught("progressive", lessons, blueprint, min_steps=2).new_column(2, rng)
    assert_gradient_matches_differences(column, lessons[0].latents[::10].copy(), rng)
