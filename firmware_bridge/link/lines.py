"""Real lines: a serial port or a TCP connection that comes back by itself after a cut."""

import socket
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from urllib.parse import urlsplit

from serial import Serial

from firmware_bridge.errors import UserError
from firmware_bridge.link.packets import MAX_FRAME_BYTES
from firmware_bridge.link.responder import WINDOW_PACKETS
from firmware_bridge.ports import UNPLUGGED, open_port

BAUD = 115_200
BITS_PER_BYTE = 10  # 8N1
HOST_TICK_S = 0.01
SOCKET_TIMEOUT_S = 3.0
REOPEN_S = 0.1
_CUT: tuple[type[Exception], ...] = (*UNPLUGGED, UserError)


class RealLine(ABC):
    """A `Line` that loses what is sent while it is cut, as a cable does."""

    def __init__(self, name: str, baud: int, tick_s: float) -> None:
        if baud <= 0:
            raise UserError(f"{baud} is not a baud rate; try {BAUD}.")
        self.name = name
        self.bytes_per_s = baud / BITS_PER_BYTE
        self._baud = baud
        self._tick_s = tick_s
        self._open()
        self._connected = True

    def now_s(self) -> float:
        return time.monotonic()

    def send(self, data: bytes) -> None:
        try:
            if self._connected:
                self._write(data)
        except UNPLUGGED:
            self.close()

    def receive(self) -> bytes:
        try:
            if not self._connected:
                self._open()
                self._connected = True
            return self._read()
        except _CUT:
            self.close()
            time.sleep(REOPEN_S)
            return b""

    def close(self) -> None:
        if self._connected:
            self._connected = False
            with suppress(*UNPLUGGED):
                self._close()

    @abstractmethod
    def _open(self) -> None: ...

    @abstractmethod
    def _read(self) -> bytes: ...

    @abstractmethod
    def _write(self, data: bytes) -> None: ...

    @abstractmethod
    def _close(self) -> None: ...


class SerialLine(RealLine):
    _port: Serial

    def _open(self) -> None:
        self._port = open_port(self.name, self._baud, self._tick_s)
        self._port.write_timeout = 1 + WINDOW_PACKETS * MAX_FRAME_BYTES / self.bytes_per_s

    def _read(self) -> bytes:
        return self._port.read(self._port.in_waiting or 1)

    def _write(self, data: bytes) -> None:
        self._port.write(data)

    def _close(self) -> None:
        self._port.close()


class SocketLine(RealLine):
    def _open(self) -> None:
        try:
            self._socket = socket.create_connection(address_of(self.name), SOCKET_TIMEOUT_S)
        except OSError as error:
            raise UserError(
                f"Cannot reach {self.name} ({error.strerror or error}); check the address, and "
                "that the device runs with --listen."
            ) from error

    def _read(self) -> bytes:
        return read_socket(self._socket, self._tick_s)

    def _write(self, data: bytes) -> None:
        write_socket(self._socket, data)

    def _close(self) -> None:
        self._socket.close()


def open_line(port: str, key: bytes, baud: int = BAUD) -> RealLine:
    """The host's end of a serial port or of socket://HOST:PORT."""
    return (SocketLine if is_network(port, key) else SerialLine)(port, baud, HOST_TICK_S)


def is_network(port: str, key: bytes) -> bool:
    """Whether a port is a URL, which is refused without a key."""
    if "://" in port and not key:
        raise UserError(f"Anyone on the network could use {port}; give both ends --key FILE.")
    return "://" in port


def address_of(url: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme == "socket" and parts.hostname and parts.port:
            return parts.hostname.encode("idna").decode(), parts.port
    raise UserError(f"Cannot use {url}; give a serial port, or socket://HOST:PORT.")


def read_socket(connection: socket.socket, timeout_s: float) -> bytes:
    """Whatever arrives in time. Raises `OSError` once the other end has gone."""
    connection.settimeout(timeout_s)
    try:
        data = connection.recv(1 << 16)
    except TimeoutError:
        return b""
    if not data:
        raise ConnectionResetError
    return data


def write_socket(connection: socket.socket, data: bytes) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    connection.settimeout(SOCKET_TIMEOUT_S)
    connection.sendall(data)
