"""One AR1* training step with SI, batch 32, against this core's sgemm rate.

Run with OPENBLAS_NUM_THREADS=1. The step's operations are counted as a framework's products would
be: forward, weight gradient and, above the first layer, input gradient, padding included.
"""

import time
from collections.abc import Callable
from math import prod

import numpy as np

from benchmarks.results import print_table
from edge_cl.nn.blueprint import Blueprint, LayerSpec
from edge_cl.nn.network import Backprop, Network
from edge_cl.nn.optimisers import Sgd
from edge_cl.nn.training import train
from edge_cl.strategies.sampling import labelled

BATCH, CLASSES, STEPS, ROUNDS, SQUARE = 32, 10, 40, 40, 1024
NETWORKS = {
    "4×4×128, 3×3 to 64, 10": Blueprint((4, 4, 128), 1 / 255, (LayerSpec("conv", 64),)),
    "784-100-10": Blueprint((1, 1, 784), 1 / 255, (LayerSpec("dense", 100),)),
}


def step_flops(network: Network) -> int:
    sizes = [prod(g.inputs[:2]) * (g.matrix[0] - 1) * g.channels for g in network.geometries]
    return 2 * BATCH * (3 * sum(sizes) - sizes[0])


def stepper(network: Network) -> Callable[[], object]:
    """A function that takes `STEPS` steps on random latents."""
    rng, size = np.random.default_rng(0), len(network.parameters)
    latents = rng.integers(
        256, size=(STEPS, BATCH, *network.blueprint.latent_shape), dtype=np.uint8
    )
    labels, tasks = rng.integers(CLASSES, size=(STEPS, BATCH)), np.zeros(CLASSES, np.int64)
    batches = [labelled(x, y, tasks) for x, y in zip(latents, labels, strict=True)]
    scales, path = rng.random(size, np.float32), np.zeros(size, np.float32)
    optimiser = Sgd(size, lambda _: 1e-3, weight_decay=5e-4, scales=scales, path=path)
    model = Backprop(network)
    return lambda: train(model, batches, optimiser)


def median_seconds(work: dict[str, Callable[[], object]]) -> dict[str, float]:
    """CPU time, taking turns so that all see the same machine."""
    times: dict[str, list[float]] = {name: [] for name in work}
    for _ in range(ROUNDS):
        for name, run in work.items():
            start = time.process_time()
            run()
            times[name].append(time.process_time() - start)
    return {name: float(np.median(seconds)) for name, seconds in times.items()}


def main() -> None:
    a, b, product = np.random.default_rng(0).random((3, SQUARE, SQUARE), np.float32)
    networks = {name: Network(plan).grown(CLASSES) for name, plan in NETWORKS.items()}
    work = {name: stepper(network) for name, network in networks.items()}
    seconds = median_seconds(work | {"sgemm": lambda: np.matmul(a, b, out=product)})
    peak = 2 * SQUARE**3 / seconds["sgemm"]
    rows = []
    for name, network in networks.items():
        step_s = seconds[name] / STEPS
        rate = step_flops(network) / step_s
        rows.append([name, f"{step_s * 1e6:.0f}", f"{rate / 1e9:.0f}", f"{rate / peak:.0%}"])
    print_table(["Network", "µs a step", "GFLOP/s", f"Of sgemm's {peak / 1e9:.0f}"], rows)


if __name__ == "__main__":
    main()
