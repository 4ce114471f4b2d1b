"""The AR1* rule: a rate for each weight that falls as the weight proves important.

    step t of update k:   v ← μv + η(k, t) · (1 − F/maxF) · (g + decay · θ);   θ ← θ − v
                          ω ← ω + g · v
    after the update:     S ← γS + max(0, ω) / ((θ − θ_start)² + ξ);   F = min(S, maxF)
    η(k, t) = η₀ · max(floor, between^k · within^(t / steps))

The head has no importance. Importances have no natural scale, so maxF is taken from the first ones
seen. It rises only to keep half of the weights free, and γ < 1 lets old importance fade.

Maltoni and Lomonaco, Continuous learning in single-incremental-task scenarios, 2019;
Pellegrini et al., Latent replay for real-time continual learning, 2020.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from edge_cl.nn.kernels import Floats
from edge_cl.nn.network import Backprop, Network
from edge_cl.nn.optimisers import Sgd
from edge_cl.nn.training import Batch, train
from edge_cl.strategies.base import State

PLASTICITY_DEFAULTS: dict[str, float] = {
    "rate": 0.01,  # η₀
    "head_rate": 1.0,  # the head's η as a multiple of the hidden layers'
    "momentum": 0.9,
    "weight_decay": 0.0005,
    "decay": 1,  # 0 keeps η at η₀
    "decay_within": 0.3,
    "decay_between": 0.9,
    "rate_floor": 0.1,
    "si": 1,  # 0 gives every weight the full rate
    "damping": 0.001,  # ξ
    "importance_decay": 0.98,  # γ
    "saturated": 0.1,  # the share of the first importances that lie above maxF
}
MOST_FROZEN = 0.5


def path_importance(path: Floats, moved: Floats, damping: float) -> Floats:
    """Synaptic Intelligence: each weight's part in the fall of the loss, by its squared move."""
    return (path / (np.square(moved) + max(damping, 1e-20))).astype(np.float32, copy=False)


@dataclass(frozen=True, eq=False)
class Plasticity:
    """What AR1* carries from one update to the next."""

    importance: Floats
    """S, one value for each parameter of the hidden layers."""
    cap: float = 0.0
    """maxF; zero until some weight has proved important."""
    updates: int = 0

    @classmethod
    def start(cls, network: Network) -> "Plasticity":
        return cls(np.zeros(network.shared, np.float32))

    @property
    def saturated(self) -> float:
        """The share of the hidden layers' weights that no longer move."""
        return float(np.mean(self.importance >= self.cap)) if self.cap else 0.0

    def rate(self, settings: Mapping[str, float], progress: float) -> float:
        """η when `progress`, from 0 to 1, of the next update is done."""
        if not settings["decay"]:
            return settings["rate"]
        left: float = settings["decay_between"] ** self.updates
        left *= settings["decay_within"] ** progress
        return settings["rate"] * max(settings["rate_floor"], left)

    def scales(self, network: Network, settings: Mapping[str, float]) -> Floats:
        """Each parameter's rate as a multiple of η."""
        scales = np.ones(len(network.parameters), np.float32)
        if settings["si"] and self.cap:
            scales[: network.shared] -= np.minimum(self.importance / np.float32(self.cap), 1)
        scales[network.shared :] = settings["head_rate"]
        return scales

    def train(
        self,
        network: Network,
        batches: Iterable[Batch],
        steps: int,
        settings: Mapping[str, float],
        *,
        scales: Floats | None = None,
    ) -> "Plasticity":
        """Train `network` in place for the `steps` planned, and return what follows this."""
        start = network.parameters[: network.shared].copy()
        path = np.zeros_like(network.parameters)
        optimiser = Sgd(
            len(path),
            lambda step: self.rate(settings, step / steps),
            momentum=settings["momentum"],
            weight_decay=settings["weight_decay"],
            scales=self.scales(network, settings) if scales is None else scales,
            path=path,
        )
        train(Backprop(network), batches, optimiser)
        moved = network.parameters[: network.shared] - start
        gained = path_importance(path[: network.shared], moved, settings["damping"])
        return self._consolidated(np.maximum(gained, 0), settings)

    def _consolidated(self, gained: Floats, settings: Mapping[str, float]) -> "Plasticity":
        importance = np.float32(settings["importance_decay"]) * self.importance + gained
        cap = self.cap
        if not cap and importance.any():
            cap = float(np.quantile(importance[importance > 0], 1 - min(settings["saturated"], 1)))
        if cap and np.mean(importance >= cap) > MOST_FROZEN:
            cap = float(np.quantile(importance, 1 - MOST_FROZEN))
        return Plasticity(importance, cap, self.updates + 1)

    def state(self) -> State:
        return {"importance": self.importance, "plasticity": np.array([self.cap, self.updates])}

    @classmethod
    def restored(cls, state: State) -> "Plasticity":
        cap, updates = state["plasticity"]
        return cls(state["importance"], float(cap), int(updates))
