"""The interface of an encoder, which turns takes into the maps that the trunk reads."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from edge_cl.radar.take import Signal, Take
from firmware_bridge.errors import UserError

Maps = NDArray[np.uint8]


@dataclass(frozen=True)
class Encoder(ABC):
    """An encoder's fields are its settings. They are stored in the model."""

    signal: ClassVar[Signal]
    mirrors: ClassVar[int] = 1
    """How many mirror images of a take look like other classes, counting the take itself."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int, int]:
        """Height, width and channels of one take's maps."""

    @abstractmethod
    def draw(self, take: Take, maps: Maps, rng: np.random.Generator | None, mirror: int) -> None:
        """Fill one take's `maps`."""

    def encode(
        self,
        takes: Sequence[Take],
        rng: np.random.Generator | None = None,
        mirrors: Sequence[int] | None = None,
    ) -> Maps:
        """(N, H, W, channels) maps. With `rng`, each take varies as another performance might."""
        maps = np.empty((len(takes), *self.shape), np.uint8)
        for index, take in enumerate(takes):
            if take.signal != self.signal:
                raise UserError(
                    f"{take.origin or 'A take'} holds {take.signal} data but the model reads "
                    f"{self.signal}; use a model made for this sensor."
                )
            self.draw(take, maps[index], rng, 0 if mirrors is None else mirrors[index])
        return maps

    def settings(self) -> dict[str, Any]:
        """The JSON form that `encoders.from_settings` reads."""
        return {"signal": self.signal, **asdict(self)}
