"""The scores of a few takes, in one call for each of the default learner's two systems.

The trunk has just pushed Python out of the cache, so a dozen calls to numpy would take longer
than the arithmetic.
"""

import numpy as np

from edge_cl._util.jit import kernel
from edge_cl.nn.blueprint import Blueprint
from edge_cl.nn.kernels import ZERO, Floats, sparse_layer
from edge_cl.nn.network import SparseLayer
from edge_cl.strategies.features import scale_parts


def fusable(blueprint: Blueprint) -> bool:
    """Whether the last layers are one convolution, as they are by default."""
    return len(blueprint.layers) == 1 and blueprint.layers[0].kind == "conv"


@kernel
def fused_scores(
    latents: Floats, layer: SparseLayer, weights: Floats, biases: Floats, gain: float
) -> Floats:
    """(N, classes): gain · (weights · features + biases)."""
    outputs = sparse_layer(latents, *layer)
    scores = np.empty((len(latents), len(biases)), np.float32)
    features = np.empty((1, weights.shape[1]), np.float32)
    for n in range(len(latents)):
        latent, output = latents[n].ravel(), outputs[n].ravel()
        for part, target in ((latent, features[0]), (output, features[0, len(latent) :])):
            for i in range(len(part)):
                target[i] = part[i]
        scale_parts(features, len(latent))
        for k in range(len(biases)):
            total = ZERO
            for i in range(features.shape[1]):
                total += features[0, i] * weights[k, i]
            scores[n, k] = gain * (total + biases[k])
    return scores


@kernel
def add_logits(
    latents: Floats, layer: SparseLayer, head: Floats, gains: Floats, scores: Floats
) -> None:
    """(N, classes) scores += gains · the logits of a network with this layer and `Network.head`."""
    outputs = sparse_layer(latents, *layer)
    for n in range(len(latents)):
        output = outputs[n].ravel()
        for k in range(len(head)):
            total = ZERO
            for i in range(len(output)):
                total += output[i] * head[k, i]
            scores[n, k] += gains[k] * (total + head[k, -1])
