"""Pre-training: fit the encoder, train the CNN, and split it into trunk and last layers."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from edge_cl.host.network import Cnn, architecture, trunk_length
from edge_cl.host.quantise import quantised_trunk
from edge_cl.nn.blueprint import Blueprint
from edge_cl.pretrained import Pretrained
from edge_cl.radar import encoders
from edge_cl.radar.encoder import Encoder, Maps, Sketch
from edge_cl.radar.take import Take
from edge_cl.trunk import Trunk
from firmware_bridge.errors import UserError

Progress = Callable[[float, float], None]
Minibatch = tuple[Maps, NDArray[np.int64]]

BATCH = 128
RATE = 4e-3
EPOCHS = 120
MOST_STEPS = 1200
LEAST_STEPS = 100
CALIBRATION_TAKES = 512


def pretrain(
    takes: Sequence[Take],
    labels: Sequence[object],
    seed: int = 0,
    *,
    steps: int | None = None,
    depth: int = 1,
    hidden: int = 0,
    encoder: Encoder | None = None,
    progress: Progress | None = None,
) -> Pretrained:
    """Train on labelled takes. The last `depth` convolutions and `hidden` units stay trainable."""
    trunk_length(depth)
    names, numbers = np.unique(np.array([str(label) for label in labels]), return_inverse=True)
    if len(names) < 2:
        raise UserError("Pre-training needs two classes or more; give each its own subfolder.")
    encoder = encoder or encoders.fit(takes)
    sketches = [encoder.sketch(take) for take in takes]
    steps = steps or default_steps(len(takes))
    rng = np.random.default_rng(seed)
    batches = varied_batches(encoder, sketches, numbers, encoder.mirrors, rng)
    classes = len(names) * encoder.mirrors
    network = trained(encoder, batches, classes, steps, seed, hidden=hidden, progress=progress)
    return Pretrained(encoder, *frozen(network, encoder, sketches, rng, depth))


def default_steps(takes: int) -> int:
    return min(max(EPOCHS * takes // BATCH, LEAST_STEPS), MOST_STEPS)


def varied_batches(
    encoder: Encoder,
    sketches: Sequence[Sketch],
    labels: NDArray[np.intp],
    mirrors: int,
    rng: np.random.Generator,
) -> Iterator[Minibatch]:
    """Varied takes without end. Each mirror image of a class is a class of its own.

    A trunk that must tell many classes apart keeps what later, unknown ones will need.
    """
    while True:
        rows = rng.integers(len(sketches), size=BATCH)
        mirror = rng.integers(mirrors, size=BATCH)
        maps = encoder.draw([sketches[row] for row in rows], rng, mirror.tolist())
        yield maps, labels[rows] * mirrors + mirror


def trained(
    encoder: Encoder,
    batches: Iterator[Minibatch],
    classes: int,
    steps: int,
    seed: int,
    *,
    hidden: int = 0,
    progress: Progress | None = None,
) -> Cnn:
    """The whole network after `steps` minibatches, on a GPU if there is one."""
    device = torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    # bfloat16 is much faster on the CPUs that have it, and much slower on the others.
    halved = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    torch.manual_seed(seed)
    network = Cnn(encoder.shape, architecture(encoder.shape, hidden), classes)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=0.05, fused=True)
    for step, (maps, labels) in zip(range(steps), batches, strict=False):
        done = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = RATE * min(done / 0.1, (1 - done) / 0.9)
        with torch.autocast("cpu", enabled=halved):
            logits = network(torch.from_numpy(maps).to(device)).float()
        targets = torch.from_numpy(labels).to(device)
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(logits, targets, label_smoothing=0.1)
        torch.autograd.backward(loss)
        optimiser.step()
        for block in network.blocks:
            block.keep_gain_positive()
        if progress:
            progress(step + 1, steps)
    return network.cpu().eval()


@torch.no_grad()
def frozen(
    network: Cnn, encoder: Encoder, sketches: Sequence[Sketch], rng: np.random.Generator, depth: int
) -> tuple[Trunk, Blueprint]:
    """The int8 trunk, with its ranges set on varied takes, and the float layers after it."""
    cut = trunk_length(depth)
    maps = encoder.draw(
        [sketches[i] for i in rng.permutation(len(sketches))[:CALIBRATION_TAKES]], rng
    )
    layers = [block.folded() for block in network.blocks]
    outputs = network.activations(torch.from_numpy(maps))[:cut]
    # The typical take's peak would clip the liveliest ones; the highest would waste steps.
    steps = [max(float(out.amax((1, 2, 3)).quantile(0.95)), 1e-3) / 255 for out in outputs]
    weights: dict[str, NDArray[np.float32]] = {}
    for index, layer in enumerate(layers[cut:]):
        weights |= {f"{index}/weight": layer.weight, f"{index}/bias": layer.bias}
    specs = tuple(layer.spec for layer in layers[cut:])
    blueprint = Blueprint(network.blocks[cut - 1].shape, steps[-1], specs, weights)
    return quantised_trunk(encoder.shape, layers[:cut], steps), blueprint
