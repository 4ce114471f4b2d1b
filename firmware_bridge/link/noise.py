"""What a bad line does to bytes."""

import math
import random


class Noise:
    """Corrupts, loses and repeats bytes at the given rates per byte, from a seed."""

    def __init__(
        self, corrupt: float = 0.0, lose: float = 0.0, repeat: float = 0.0, seed: int = 0
    ) -> None:
        self._rates = {"corrupt": corrupt, "lose": lose, "repeat": repeat}
        self._random = random.Random(seed)
        self._sound_bytes = self._next_gap()
        self.faults = 0

    def spoil(self, data: bytes) -> bytes:
        spoiled = bytearray()
        while self._sound_bytes < len(data):
            at = int(self._sound_bytes)
            spoiled += data[: at + 1]
            data = data[at + 1 :]
            (fault,) = self._random.choices(list(self._rates), list(self._rates.values()))
            if fault == "corrupt":
                spoiled[-1] ^= self._random.randrange(1, 256)
            elif fault == "lose":
                del spoiled[-self._run_bytes() :]
            else:
                spoiled += spoiled[-self._run_bytes() :]
            self.faults += 1
            self._sound_bytes = self._next_gap()
        self._sound_bytes -= len(data)
        return bytes(spoiled + data)

    def _run_bytes(self) -> int:
        """One byte, or a burst that may hold whole packets."""
        return self._random.choice((1, self._random.randrange(1, 600)))

    def _next_gap(self) -> float:
        rate = sum(self._rates.values())
        return self._random.expovariate(rate) if rate else math.inf
