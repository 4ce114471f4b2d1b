"""The fused updates against the same rules written plainly, in float64."""

import numpy as np
import pytest

from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.losses import CrossEntropy, one_hot
from edge_cl.nn.network import Backprop, Network
from edge_cl.nn.optimisers import Adam, Penalty, Sgd
from edge_cl.nn.training import Batch, train
from firmware_bridge.errors import UserError

SIZE = 101


@pytest.fixture
def arrays():
    rng = np.random.default_rng(0)
    gradients = rng.standard_normal((20, SIZE), np.float32)
    return gradients, *rng.random((4, SIZE), np.float32)


@pytest.mark.parametrize("ar1", [False, True])
def test_sgd(arrays, ar1):
    gradients, parameters, scales, _, _ = arrays
    scales[:5] = 0
    start, path = parameters.copy(), np.zeros(SIZE, np.float32)
    extras = {"scales": scales, "path": path} if ar1 else {}
    optimiser = Sgd(SIZE, lambda step: 0.1 / (1 + step), momentum=0.8, weight_decay=0.01, **extras)
    theta, v, omega = parameters.astype(float), 0, 0
    for step, g in enumerate(gradients):
        optimiser.step(parameters, g)
        v = 0.8 * v + 0.1 / (1 + step) * (scales if ar1 else 1) * (g + 0.01 * theta)
        theta, omega = theta - v, omega - g * -v
    np.testing.assert_allclose(parameters, theta, atol=1e-5)
    if ar1:
        np.testing.assert_allclose(path, omega, atol=1e-5)
        np.testing.assert_array_equal(parameters[:5], start[:5])


@pytest.mark.parametrize("extended", [False, True])
def test_adam(arrays, extended):
    gradients, parameters, scales, stiffness, anchor = arrays
    path = np.zeros(SIZE, np.float32)
    extras = {"penalty": Penalty(stiffness, anchor), "scales": scales, "path": path}
    optimiser = Adam(SIZE, 0.01, weight_decay=0.1, **(extras if extended else {}))
    theta, m, s, omega = parameters.astype(float), 0, 0, 0
    for t, g in enumerate(gradients, 1):
        optimiser.step(parameters, g)
        total = g + 0.1 * theta + (stiffness * (theta - anchor) if extended else 0)
        m, s = 0.9 * m + 0.1 * total, 0.999 * s + 0.001 * total**2
        move = -0.01 * m / (1 - 0.9**t) / (np.sqrt(s / (1 - 0.999**t)) + 1e-8)
        move *= scales if extended else 1
        theta, omega = theta + move, omega - g * move
    np.testing.assert_allclose(parameters, theta, atol=1e-5)
    if extended:
        np.testing.assert_allclose(path, omega, atol=1e-5)


def two_classes(steps):
    network = Network(Blueprint((1, 1, 2), 1.0)).grown(2)
    inputs = np.array([[9, 0], [0, 9]], np.uint8)
    return Backprop(network), [Batch(inputs, [CrossEntropy(one_hot(np.arange(2), 2))])] * steps


def test_training_takes_a_step_a_batch_and_lowers_the_loss():
    model, batches = two_classes(500)
    losses = train(model, batches, Sgd(6, lambda _: 0.005))
    assert losses[0] == pytest.approx(np.log(2))
    assert np.mean(losses[-3:]) < 0.05
    assert len(losses) == 500


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_divergence_is_an_error():
    model, batches = two_classes(50)
    with pytest.raises(UserError, match="diverged"):
        train(model, batches, Sgd(6, lambda _: 1e30, weight_decay=1))
