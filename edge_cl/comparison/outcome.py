"""How one method fared over a stream. R[i, j] is the accuracy on lesson j after lesson i.

    forgetting         = mean over earlier lessons j of (max_(i < last) R[i, j] − R[last, j])
    backward transfer  = mean over earlier lessons j of (R[last, j] − R[j, j])

Lopez-Paz and Ranzato, Gradient episodic memory, 2017; Chaudhry et al., Riemannian walk, 2018.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge_cl.energy import Energy


@dataclass(frozen=True, eq=False)
class Outcome:
    """Accuracies run from 0 to 1, and every figure is a mean over the seeds."""

    matrices: NDArray[np.float64]
    """(seeds, lessons, lessons) R; zero where lesson j is still to come."""
    test_counts: NDArray[np.int64]
    """(lessons,) takes."""
    seconds: float
    """A lesson after the first, from latents to a trained method."""
    state_bytes: int
    energy: Energy | None = None
    """Of such a lesson, where there is a meter."""

    @property
    def curves(self) -> NDArray[np.float64]:
        """(seeds, lessons): the accuracy on the test takes of all lessons so far."""
        return np.asarray(self.matrices @ self.test_counts / self.test_counts.cumsum())

    @property
    def accuracy(self) -> float:
        """After the last lesson."""
        return float(self.curves[:, -1].mean())

    @property
    def average_accuracy(self) -> float:
        return float(self.curves.mean())

    @property
    def forgetting(self) -> float:
        return float(np.mean(self.matrices[:, :-1, :-1].max(axis=1) - self.matrices[:, -1, :-1]))

    @property
    def backward_transfer(self) -> float:
        at_first = self.matrices.diagonal(axis1=1, axis2=2)
        return float(np.mean((self.matrices[:, -1] - at_first)[:, :-1]))

    def record(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "accuracy": self.accuracy,
            "accuracy_by_seed": self.curves[:, -1].tolist(),
            "accuracy_by_lesson": self.curves.mean(axis=0).tolist(),
            "average_accuracy": self.average_accuracy,
            "forgetting": self.forgetting,
            "backward_transfer": self.backward_transfer,
            "seconds": self.seconds,
            "state_bytes": self.state_bytes,
            "energy": self.energy and asdict(self.energy),
        }
