"""Avalanche's training loop, with no logging or evaluation, around the tuned PyTorch step.

Its own AR1 is tied to a MobileNet, and its SI has no effect on a CPU, so the rule is an optimiser.
"""

import numpy as np
import torch
from torch import Tensor

from benchmarks.peers import with_pytorch
from benchmarks.peers.common import BATCH, Net

for operator in ("nms", "qnms"):  # torchvision imports beside a CPU-only torch once these exist
    torch.library.define(
        f"torchvision::{operator}", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor"
    )

from avalanche.benchmarks import benchmark_from_datasets  # noqa: E402
from avalanche.benchmarks.utils import AvalancheDataset  # noqa: E402
from avalanche.training import Naive  # noqa: E402
from avalanche.training.plugins import EvaluationPlugin  # noqa: E402

FORMS = with_pytorch.FORMS[:1]


class Trainer(with_pytorch.Trainer):
    def __init__(self, net: Net, form: str, scales: Net | None) -> None:
        super().__init__(net, form, scales)
        model = torch.nn.Module()
        model.weights, model.forward = torch.nn.ParameterList(self.weights), self.logits
        optimiser = torch.optim.SGD(self.weights)
        optimiser.step = lambda: self.update([w.grad for w in self.weights], next(self.rates))
        self.strategy = Naive(
            model=model,
            optimizer=optimiser,
            criterion=torch.nn.CrossEntropyLoss(),
            train_mb_size=BATCH,
            evaluator=EvaluationPlugin(loggers=[]),
        )

    def fit(self, pool: Tensor, labels: np.ndarray, draws: np.ndarray, rates: list[float]) -> None:
        self.rates, rows = iter(rates), torch.from_numpy(draws.ravel())
        columns = pool[rows], torch.from_numpy(labels)[rows], torch.zeros_like(rows)
        data = AvalancheDataset([torch.utils.data.TensorDataset(*columns)])
        experience = benchmark_from_datasets(train=[data]).train_stream[0]
        self.strategy.train(experience, shuffle=False, pin_memory=False)
