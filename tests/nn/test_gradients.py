"""Every layer and loss against torch autograd."""

import numpy as np
import pytest

from edge_cl.nn.blueprint import Blueprint, LayerSpec
from edge_cl.nn.fisher import fisher_diagonal
from edge_cl.nn.losses import CrossEntropy, one_hot, softmax
from edge_cl.nn.network import Backprop, Network
from edge_cl.nn.vae import Vae, VaeLoss, starting_vae, vae_geometries
from edge_cl.nn.winograd import WinogradLayer

torch = pytest.importorskip("torch")
F = torch.nn.functional
pytestmark = pytest.mark.host

STACKS = {
    "head alone": (),
    "dense": (LayerSpec("dense", 9), LayerSpec("dense", 5)),
    "3x3": (LayerSpec("conv", 6),),
    "1x3 pooled": (LayerSpec("conv", 6, (1, 3), (1, 2)),),
    "wider than the map": (LayerSpec("conv", 3, (1, 1)), LayerSpec("conv", 4, (7, 13))),
    "small maps": (
        LayerSpec("conv", 4, (1, 1), (1, 2)),
        LayerSpec("conv", 6),
        LayerSpec("conv", 5, (3, 1), (2, 1)),
        LayerSpec("conv", 3, (5, 3)),
    ),
    "deep": (
        LayerSpec("conv", 5, (3, 1)),
        LayerSpec("conv", 7, (5, 3), (2, 2)),
        LayerSpec("conv", 4),
        LayerSpec("dense", 8),
    ),
}


def random_case(layers, takes=6, classes=4):
    rng = np.random.default_rng(0)
    network = Network(Blueprint((4, 5, 3), 0.02, layers)).grown(classes)
    network.head[:] = rng.normal(0, 0.3, network.head.shape)
    latents = rng.integers(0, 256, (takes, 4, 5, 3), dtype=np.uint8)
    latents[0] = 7  # equal sums, so that pooling meets ties
    return network, latents, rng.integers(0, classes, takes)


def torch_logits(network, latents):
    weights = {k: torch.tensor(v, requires_grad=True) for k, v in network.weights().items()}
    x = torch.tensor(latents).float() * network.blueprint.latent_scale
    for i, spec in enumerate(network.blueprint.layers):
        weight, bias = weights[f"{i}/weight"], weights[f"{i}/bias"]
        if spec.kind == "dense":
            x = F.relu(x.flatten(1) @ weight + bias)
        else:
            x = F.conv2d(x.permute(0, 3, 1, 2), weight.permute(3, 2, 0, 1), bias, padding="same")
            x = F.max_pool2d(F.relu(x), spec.pool).permute(0, 2, 3, 1)
    return x.flatten(1) @ weights["head/weight"] + weights["head/bias"], weights


@pytest.mark.parametrize("dtype", [np.uint8, np.float32])
@pytest.mark.parametrize("stack", STACKS)
def test_logits_and_gradients(stack, dtype):
    network, latents, labels = random_case(STACKS[stack])
    expected, weights = torch_logits(network, latents)
    F.cross_entropy(expected, torch.tensor(labels)).backward()

    model = Backprop(network)
    model.forward(latents[::-1].astype(dtype))  # nothing may be left over in the buffers
    model.backward(np.ones((6, 4), np.float32))
    logits = model.forward(latents.astype(dtype))
    errors = np.zeros_like(logits)
    CrossEntropy(one_hot(labels, 4)).add_errors(logits, errors)
    model.backward(errors)

    np.testing.assert_allclose(network.logits(latents), expected.detach(), atol=2e-5)
    for name, gradient in Network(network.blueprint, model.gradient).weights().items():
        np.testing.assert_allclose(gradient, weights[name].grad, atol=1e-5, err_msg=name)


def test_the_default_last_layers_with_fewer_multiplications():
    rng = np.random.default_rng(0)
    network = Network(Blueprint((4, 4, 128), 0.02, (LayerSpec("conv", 64),))).grown(10)
    network.head[:] = rng.normal(0, 0.03, network.head.shape)
    latents = rng.integers(0, 256, (32, 4, 4, 128), dtype=np.uint8)
    errors = rng.standard_normal((32, 10), np.float32)
    expected, weights = torch_logits(network, latents)
    expected.backward(torch.tensor(errors))
    assert isinstance(network.layers(WinogradLayer)[0], WinogradLayer)

    model = Backprop(network)
    np.testing.assert_allclose(model.forward(latents), expected.detach(), atol=3e-5)
    model.backward(errors)
    for name, gradient in Network(network.blueprint, model.gradient).weights().items():
        exact = weights[name].grad.numpy()
        assert np.abs(gradient - exact).max() < 1e-4 * np.abs(exact).max(), name


@pytest.mark.parametrize("mask_rows", [1, 5])
def test_cross_entropy_with_every_option(mask_rows):
    rng = np.random.default_rng(1)
    logits, teacher = rng.normal(0, 3, (2, 5, 6)).astype(np.float32)
    weights = rng.random(5, np.float32)
    active = rng.permuted(np.tile(np.arange(6) < 4, (mask_rows, 1)), axis=1)
    targets = softmax(teacher, active)
    targets[2] = 0
    errors = np.zeros_like(logits)
    loss = CrossEntropy(targets, active, weights, 2.0).add_errors(logits, errors)

    z = torch.tensor(logits, requires_grad=True)
    masked = (z / 2).masked_fill(~torch.tensor(active), -1e9)
    each = F.cross_entropy(masked, torch.tensor(targets), reduction="none")
    expected = (each * torch.tensor(weights)).mean()
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(errors, z.grad, atol=1e-6)


@pytest.mark.parametrize("stack", ["head alone", "dense", "deep"])
def test_fisher_is_that_of_each_take_and_class(stack):
    network, latents, _ = random_case(STACKS[stack], takes=35)
    logits, weights = torch_logits(network, latents)
    expected = dict.fromkeys(weights, 0)
    for log_p in F.log_softmax(logits[:, [0, 2, 3]], dim=1).flatten():
        gradients = torch.autograd.grad(log_p, list(weights.values()), retain_graph=True)
        for name, gradient in zip(weights, gradients, strict=True):
            expected[name] += log_p.detach().exp() * gradient**2 / len(latents)

    fisher = fisher_diagonal(network, latents, np.array([True, False, True, True]))
    for name, values in Network(network.blueprint, fisher).weights().items():
        np.testing.assert_allclose(values, expected[name], rtol=1e-3, atol=1e-8, err_msg=name)


def test_vae():
    rng = np.random.default_rng(0)
    latents = rng.integers(0, 256, (5, 12), dtype=np.uint8)
    centres, weights = rng.standard_normal((5, 3), np.float32), rng.random(5, np.float32)
    geometries = vae_geometries(12, 7, 3)
    vae = Vae(geometries, starting_vae(geometries, latents, rng), np.random.default_rng(1))
    outputs = vae.forward(latents)
    errors = np.zeros_like(outputs)
    loss = VaeLoss(latents, centres, weights).add_errors(outputs, errors)
    vae.backward(errors)

    m = [torch.tensor(layer.matrix, requires_grad=True) for layer in vae.layers]
    x = torch.tensor(latents) / 255
    mean, log_variance = (F.relu(x @ m[0][:-1] + m[0][-1]) @ m[1][:-1] + m[1][-1]).chunk(2, dim=1)
    posterior = torch.distributions.Normal(mean, (log_variance / 2).exp())
    noise = torch.tensor(np.random.default_rng(1).standard_normal((5, 3), np.float32))
    logits = F.relu((mean + posterior.scale * noise) @ m[2][:-1] + m[2][-1]) @ m[3][:-1] + m[3][-1]
    prior = torch.distributions.Normal(torch.tensor(centres), 1)
    each = F.binary_cross_entropy_with_logits(logits, x, reduction="none").sum(dim=1)
    each = each + torch.distributions.kl_divergence(posterior, prior).sum(dim=1)
    expected = (each * torch.tensor(weights)).mean()
    expected.backward()
    assert loss == pytest.approx(expected.item(), rel=1e-5)
    np.testing.assert_allclose(vae.gradient, torch.cat([p.grad.flatten() for p in m]), atol=1e-5)
