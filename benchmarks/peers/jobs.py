"""Work that runs inside a contender's process, on that contender's `Trainer`."""

from collections.abc import Callable
from types import ModuleType

import numpy as np

from benchmarks.peers.common import Net, balanced, falling


def forms(module: ModuleType) -> tuple[str, ...]:
    return module.FORMS


def stepping(
    module: ModuleType, form: str, net: Net, scales: Net, data: tuple, rates: list[float]
) -> Callable[[], None]:
    """AR1* steps on `data`: inputs, labels and draws."""
    trainer = module.Trainer(net, form, scales)
    pool = trainer.prepared(data[0])
    return lambda: trainer.fit(pool, *data[1:], rates)


def stepped(
    module: ModuleType, form: str, net: Net, scales: Net, data: tuple, rates: list[float]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The weights and path integrals after those steps."""
    trainer = module.Trainer(net, form, scales)
    trainer.fit(trainer.prepared(data[0]), *data[1:], rates)
    return trainer.result()


def replaying(
    module: ModuleType, form: str, net: Net, memory: tuple, steps: int, rate: float
) -> Callable[[], None]:
    """A lesson's training. Building the graph and converting the stored takes come free."""
    trainer, rng = module.Trainer(net, form, None), np.random.default_rng(0)
    pool, labels = trainer.prepared(memory[0]), memory[1]
    return lambda: trainer.fit(pool, labels, balanced(labels, steps, rng), falling(rate, steps))
