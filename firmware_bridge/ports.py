"""Serial ports: opening them with plain explanations, and finding a board's other port."""

import errno
import os
import re
import select
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from serial import Serial, SerialException
from serial.tools import list_ports

from firmware_bridge.errors import UserError
from firmware_bridge.patience import Patience

STABLE_NAMES = Path("/dev/serial/by-id")
READ_TIMEOUT_S = 0.2
_GATHER_S = 0.01  # a USB adapter hands bytes on in lumps
_LATE_S = 0.02  # an FTDI adapter's may be 16 ms apart
_MOST_BYTES = 1 << 16
_BUFFER_BYTES, _FULL_BYTES = 3125, 4000  # of the 4,096 that Linux holds for a reader
_BITS_A_BYTE = 10
_INTERFACE = re.compile(r"-if\w\w(-port\d+)?$")

UNPLUGGED: tuple[type[Exception], ...] = (OSError,)
"""What using a port raises once its device has gone."""
if sys.platform != "win32":
    import termios

    UNPLUGGED += (termios.error,)


@dataclass(frozen=True)
class Wiring:
    """Where a board is plugged in."""

    port: str
    baud: int | None = None
    """None for the board's usual rate."""
    command_port: str | None = None


def open_port(path: str, baud: int, timeout_s: float = READ_TIMEOUT_S) -> Serial:
    """Open a port for this process alone, 8N1."""
    try:
        return Serial(path, baud, timeout=timeout_s, write_timeout=2, exclusive=True)
    except UNPLUGGED as error:
        raise UserError(_why_not_open(path, error)) from error
    except (ValueError, OverflowError) as error:
        raise UserError(
            f"{path} cannot run at {baud} baud; use another rate or adapter."
        ) from error


def _why_not_open(path: str, error: Exception) -> str:
    code = getattr(error, "errno", None)
    if code in (errno.ENOENT, errno.ENODEV, errno.ENXIO):
        return f"There is no port {path}; plug the board in, and list ports with `edge-cl doctor`."
    if code in (errno.EACCES, errno.EPERM):
        return (
            f"No permission to open {path}; run `sudo usermod -aG dialout $USER` and log in again."
        )
    if code in (errno.EBUSY, errno.EAGAIN):
        return f"{path} is busy; close the program that holds it, such as another `edge-cl run`."
    return f"{path} does not open as a serial port ({error}); list ports with `edge-cl doctor`."


def read_burst(
    port: Serial, size_of: Callable[[bytes], int] | None = None, period_s: float = 0
) -> bytes:
    """Whatever has arrived, after waiting a moment for it. Empty if the port is silent.

    Waking up costs more than decoding, so it sleeps until the rest can have come. `size_of` says
    from the first bytes how many to wait for, and is asked again when those are there. So many
    come every `period_s`.
    """
    data, read = _first_bytes(port)
    if size_of is None:
        time.sleep(_GATHER_S)
        return data + read()
    more, byte_s = data, _BITS_A_BYTE / port.baudrate
    longest_s = _BUFFER_BYTES * byte_s
    while data and (missing := min(size := size_of(data), _MOST_BYTES) - len(data)) > 0:
        if not more:  # to give up between two lumps would cost a decoding and end the batch
            if not (_arrives(port, _LATE_S) and (more := read())):
                break
            data += more
            missing -= len(more)
        # A last part that fits the buffer is safe there while the line rests.
        last_bytes = _FULL_BYTES if size * byte_s + 3 * _GATHER_S < period_s else 0
        while more and missing > 0:  # it runs cold after each sleep, so every step counts
            if len(more) < _FULL_BYTES:
                wait_s = missing * byte_s + _GATHER_S
                time.sleep(wait_s if wait_s < longest_s or missing < last_bytes else longest_s)
            data += (more := read())
            missing -= len(more)
    return data


def _first_bytes(port: Serial) -> tuple[bytes, Callable[[], bytes]]:
    """And a way to read on without waiting: one system call, where pyserial takes three."""
    if sys.platform == "win32":
        return port.read(port.in_waiting or 1), lambda: port.read(port.in_waiting)
    read = partial(_waiting_bytes, port.fileno())
    if not _arrives(port, port.timeout):
        return b"", read
    if not (data := read()):
        raise SerialException("The port is ready but empty, as when it is unplugged.")
    return data, read


def _arrives(port: Serial, within_s: float | None) -> bool:
    return sys.platform != "win32" and bool(select.select([port], [], [], within_s)[0])


def _waiting_bytes(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _MOST_BYTES)
    except BlockingIOError:  # a socket's way to say that no more has come
        return b""


def listen(port: Serial, seconds: float, until: bytes | None = None) -> bytes:
    """Read, without writing, for a time or until certain bytes have been heard."""
    heard, patience = b"", Patience(seconds, READ_TIMEOUT_S)
    while not (patience.is_spent() or (until and until in heard)):
        heard += read_burst(port)
    return heard


def stable_name(path: str) -> str:
    """The name that the same port will have after it is plugged in again, if udev gives one."""
    target = os.path.realpath(path)
    links = (link for link in STABLE_NAMES.glob("*") if os.path.realpath(link) == target)
    return path if Path(path).is_symlink() else str(next(links, path))


def siblings(path: str) -> list[str]:
    """The other ports of the same USB device, found without opening any."""
    named = Path(path)
    if _INTERFACE.search(named.name):  # udev's names differ only in the interface number
        device = _INTERFACE.sub("", named.name)
        others = (other for other in named.parent.glob("*-if*") if other.name != named.name)
        return sorted(str(other) for other in others if _INTERFACE.sub("", other.name) == device)
    devices = {
        port.device: (port.vid, port.pid, port.serial_number, (port.location or "").split(":")[0])
        for port in list_ports.comports()
        if port.vid is not None and (port.serial_number or port.location)
    }
    own = devices.pop(os.path.realpath(path) if named.is_symlink() else path, None)
    return sorted(other for other, device_id in devices.items() if device_id == own)
