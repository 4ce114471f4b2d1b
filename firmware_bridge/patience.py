"""Time limits for the other end of a line."""

from time import monotonic


class Patience:
    """Lasts for `limit_s` of listening, in reads that each wait about `read_s` at most.

    Any more time between two checks is not counted. It is this process's own pause, as when it is
    swapped out or suspended, and the other end's answer may be waiting.
    """

    def __init__(self, limit_s: float, read_s: float) -> None:
        self.limit_s, self._read_s = limit_s, read_s
        self.renew()

    def renew(self) -> None:
        self._waited_s, self._checked_s = 0.0, monotonic()

    def is_spent(self) -> bool:
        before_s, self._checked_s = self._checked_s, monotonic()
        self._waited_s += min(self._checked_s - before_s, self._read_s)
        return self._waited_s > self.limit_s
