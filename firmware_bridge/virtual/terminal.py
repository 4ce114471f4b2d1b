"""A pseudo-terminal behind a link of fixed name, which can be unplugged."""

import os
import struct
import sys
from contextlib import suppress
from pathlib import Path

from firmware_bridge.errors import UserError


class Terminal:
    """The device's end of a serial port. The host opens `link`. It starts unplugged."""

    def __init__(self, link: str | Path) -> None:
        self.link = Path(link)
        self._ends: tuple[int, int] | None = None

    @property
    def plugged(self) -> bool:
        return self._ends is not None

    def plug(self) -> None:
        if sys.platform == "win32":
            raise UserError("Windows has no pseudo-terminals; use the source `sim` instead.")
        import tty

        if not self.plugged:
            # The host's end stays open here too, or the device's would fail between two hosts.
            device, host = os.openpty()
            tty.setraw(host)
            os.set_blocking(device, False)
            self._ends = device, host
            self.link.symlink_to(os.ttyname(host))

    def unplug(self) -> None:
        if self._ends is not None:
            self.link.unlink(missing_ok=True)
            for end in self._ends:
                os.close(end)
            self._ends = None

    def fileno(self) -> int:
        assert self._ends is not None, "unplugged"
        return self._ends[0]

    def read(self) -> bytes:
        """What the host has written, without waiting."""
        with suppress(BlockingIOError):
            return os.read(self.fileno(), 1 << 16)
        return b""

    def write(self, data: bytes) -> int:
        """How many bytes the host's buffer took. The rest are lost, as on a UART."""
        with suppress(BlockingIOError):
            return os.write(self.fileno(), data)
        return 0

    @property
    def baud(self) -> int | None:
        """The rate that the host has set, where the system tells."""
        if sys.platform == "linux":
            import fcntl

            from serial.serialposix import TCGETS2

            with suppress(OSError):
                rate: int = struct.unpack("40xI", fcntl.ioctl(self.fileno(), TCGETS2, bytes(44)))[0]
                return rate
        return None
