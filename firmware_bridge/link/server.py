"""The device's end on a real line: one thread answers packets while another does the work."""

import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial

from firmware_bridge.errors import UserError
from firmware_bridge.link.lines import (
    BAUD,
    SerialLine,
    address_of,
    is_network,
    read_socket,
    write_socket,
)
from firmware_bridge.link.responder import Responder

TICK_S = 0.2
IDLE_S = 3.0
"""A connection that has not shown the key for so long makes way for the next."""


class Server:
    """Gives each request that arrives on `port` to `handle`, which must not raise.

    The port is open, and served in the background, from creation until `close`.
    """

    def __init__(
        self, port: str, handle: Callable[[bytes], bytes], key: bytes = b"", baud: int = BAUD
    ) -> None:
        if is_network(port, key):
            serve = partial(self._serve_socket, _bind(port))
        else:
            serve = partial(self._serve_serial, SerialLine(port, baud, TICK_S))
        self._worker = ThreadPoolExecutor(1, "link-work")
        self._responder = Responder(lambda request: self._worker.submit(handle, request), key)
        self._stop = threading.Event()
        self._thread = threading.Thread(target=serve, name="link", daemon=True)
        self._thread.start()

    def close(self) -> None:
        """Stop listening, and let a request that has begun finish."""
        self._stop.set()
        self._thread.join()
        self._worker.shutdown()

    def _serve_serial(self, line: SerialLine) -> None:
        with closing(line):
            while not self._stop.is_set():
                if answers := self._responder.feed(line.receive()):
                    line.send(answers)

    def _serve_socket(self, listener: socket.socket) -> None:
        with listener:
            while not self._stop.is_set():
                with suppress(OSError), listener.accept()[0] as connection:
                    self._serve_connection(connection)
                self._responder.hang_up()

    def _serve_connection(self, connection: socket.socket) -> None:
        trusted_s = time.monotonic()
        while not self._stop.is_set() and time.monotonic() - trusted_s < IDLE_S:
            before = self._responder.trusted_packets
            write_socket(connection, self._responder.feed(read_socket(connection, TICK_S)))
            if self._responder.trusted_packets > before:
                trusted_s = time.monotonic()


def _bind(url: str) -> socket.socket:
    host, port = address_of(url)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {url} ({error.strerror}); give an address of this machine and a "
            "free port."
        ) from error
    listener.settimeout(TICK_S)
    return listener
