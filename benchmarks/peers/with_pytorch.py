"""PyTorch eager, tuned: functional calls, `autograd.grad`, multi-tensor updates, no modules."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.peers.common import MOMENTUM, WEIGHT_DECAY, Net, balanced, falling

FORMS = ("channels last", "columns")
torch.set_num_threads(1)
torch.set_flush_denormal(True)


def tensors(net: Net, form: str = FORMS[0]) -> list[Tensor]:
    """Weights as (outputs, inputs), or (outputs, inputs, kh, kw) with channels last in memory."""
    moved = [torch.tensor(array).movedim(-1, 0).contiguous() for array in net.arrays]
    if form == "columns":
        return [t.flatten(1) if t.ndim == 4 else t for t in moved]
    return [t.permute(0, 3, 1, 2) if t.ndim == 4 else t for t in moved]


def forward(net: Net, weights: list[Tensor], x: Tensor, linear_end: bool = True) -> Tensor:
    """`x` is (N, channels, H, W) with channels last in memory."""
    for index, layer in enumerate(net.layers):
        weight, bias = weights[2 * index : 2 * index + 2]
        if layer.weight.ndim == 2:
            x = functional.linear(flat(x), weight, bias)
        elif weight.ndim == 4:
            padding = [side // 2 for side in weight.shape[2:]]
            x = torch.conv2d(x, weight, bias, 1, padding)
        else:
            kh, kw = layer.weight.shape[:2]
            padded = functional.pad(x.permute(0, 2, 3, 1), (0, 0, *[kw // 2] * 2, *[kh // 2] * 2))
            columns = padded.unfold(1, kh, 1).unfold(2, kw, 1).permute(0, 1, 2, 4, 5, 3).flatten(3)
            x = functional.linear(columns, weight, bias).permute(0, 3, 1, 2)
        if layer.pool != (1, 1):
            x = torch.max_pool2d(x, layer.pool)
        if index < len(net.layers) - linear_end:
            x = torch.relu_(x)
    return x


def flat(x: Tensor) -> Tensor:
    return x.permute(0, 2, 3, 1).flatten(1) if x.ndim == 4 else x


class Trainer:
    def __init__(self, net: Net, form: str, scales: Net | None) -> None:
        self.net = net
        self.weights = [torch.nn.Parameter(weight) for weight in tensors(net, form)]
        self.scales = tensors(scales, form) if scales else None
        self.velocities = [torch.zeros_like(weight) for weight in self.weights]
        self.paths = [torch.zeros_like(weight) for weight in self.weights]

    def prepared(self, inputs: np.ndarray) -> Tensor:
        return torch.from_numpy(inputs * np.float32(self.net.scale)).reshape(-1, *self.net.shape)

    def logits(self, x: Tensor) -> Tensor:
        return forward(self.net, self.weights, x.permute(0, 3, 1, 2))

    def fit(self, pool: Tensor, labels: np.ndarray, draws: np.ndarray, rates: list[float]) -> None:
        batches = zip(torch.from_numpy(draws), torch.from_numpy(labels[draws]), rates, strict=True)
        for rows, targets, rate in batches:
            loss = self.loss(pool.index_select(0, rows), targets)
            self.update(torch.autograd.grad(loss, self.weights), rate)

    def loss(self, x: Tensor, targets: Tensor) -> Tensor:
        return functional.cross_entropy(self.logits(x), targets)

    @torch.no_grad()
    def update(self, gradients: list[Tensor], rate: float) -> None:
        weights, velocities = self.weights, self.velocities
        if self.scales is None:
            options = {"dampening": 0, "nesterov": False, "maximize": False, "is_first_step": False}
            options |= {"weight_decay": WEIGHT_DECAY, "momentum": MOMENTUM, "lr": rate}
            torch._fused_sgd_(weights, gradients, velocities, **options)
            return
        pushes = torch._foreach_add(gradients, weights, alpha=WEIGHT_DECAY)
        torch._foreach_mul_(velocities, MOMENTUM)
        torch._foreach_addcmul_(velocities, pushes, self.scales, value=rate)
        torch._foreach_sub_(weights, velocities)
        torch._foreach_addcmul_(self.paths, gradients, velocities)

    def result(self) -> tuple[list[np.ndarray], list[np.ndarray]]:
        def laid_out(tensor: Tensor, like: np.ndarray) -> np.ndarray:
            tensor = tensor.permute(0, 2, 3, 1) if tensor.ndim == 4 else tensor
            return tensor.detach().movedim(0, -1).reshape(like.shape).numpy().copy()

        return tuple(list(map(laid_out, t, self.net.arrays)) for t in (self.weights, self.paths))


class Regularised(Trainer):
    """With the input dropout and label smoothing of edge-cl's slow system."""

    def loss(self, x: Tensor, targets: Tensor) -> Tensor:
        logits = self.logits(x * (torch.rand_like(x) >= 0.2))
        return functional.cross_entropy(logits, targets, label_smoothing=0.1)


def retrained(
    net: Net, memories: list[tuple], regularised: bool, steps: int, rate: float, seed: int
) -> Net:
    """The network after a lesson on each memory of inputs and sorted labels."""
    rng, kind = np.random.default_rng(seed), Regularised if regularised else Trainer
    torch.manual_seed(seed)
    for inputs, labels in memories:
        trainer = kind(net := net.grown(labels[-1] + 1), FORMS[0], None)
        trainer.fit(
            trainer.prepared(inputs), labels, balanced(labels, steps, rng), falling(rate, steps)
        )
        net = net.holding(trainer.result()[0])
    return net


@torch.inference_mode()
def outputs(net: Net, inputs: np.ndarray, linear_end: bool = True) -> np.ndarray:
    x = torch.from_numpy(inputs * np.float32(net.scale)).reshape(-1, *net.shape)
    return flat(forward(net, tensors(net), x.permute(0, 3, 1, 2), linear_end)).numpy()


def retrained_outputs(
    net: Net, memories: list[tuple], inputs: np.ndarray, *settings: float
) -> np.ndarray:
    return outputs(retrained(net, memories, *settings), inputs)


class Whole(torch.nn.Module):
    """The default model in floats, from uint8 maps to scores. Either system may be left out."""

    def __init__(self, trunk: Net, slow: Net | None, fast: Net | None) -> None:
        super().__init__()
        self.nets = trunk, slow, fast
        self.weights = [tensors(net) if net else None for net in self.nets]

    def forward(self, maps: Tensor) -> Tensor:
        (trunk, slow, fast), weights = self.nets, self.weights
        latents = forward(trunk, weights[0], maps.permute(0, 3, 1, 2) * trunk.scale, False)
        scores = [forward(slow, weights[1], latents)] if slow else []
        if fast:
            hidden = Net(fast.shape, fast.scale, fast.layers[:-1])
            parts = latents, forward(hidden, weights[2], latents, False)
            features = torch.cat([functional.normalize(flat(part)) for part in parts], 1)
            scores.append(functional.linear(features, *weights[2][-2:]))
        return sum(scores[1:], scores[0])


def predicting(nets: tuple, maps: np.ndarray) -> Callable[[], object]:
    whole = Whole(*nets)

    @torch.inference_mode()
    def predict() -> list[int]:
        return [int(whole.forward(torch.from_numpy(one[None])).argmax()) for one in maps]

    return predict


def predicted(nets: tuple, maps: np.ndarray) -> list[int]:
    return predicting(nets, maps)()
