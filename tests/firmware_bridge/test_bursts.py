"""Reading a frame that a port or socket hands on in lumps."""

import socket
from types import SimpleNamespace

import pytest

from firmware_bridge import ports
from firmware_bridge.socket_port import open_socket
from firmware_bridge.virtual.terminal import Terminal

BAUD = 921_600


@pytest.fixture(params=["port", "socket"])
def line(request, tmp_path):
    """The host's end, and a way to send to it."""
    if request.param == "port":
        (terminal := Terminal(tmp_path / "port")).plug()
        with ports.open_port(str(terminal.link), BAUD, timeout_s=30) as port:
            yield port, terminal.write
        terminal.unplug()
        return
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        open_socket(f"socket://127.0.0.1:{server.getsockname()[1]}", BAUD) as port,
        server.accept()[0] as sender,
    ):
        port.timeout = 30
        yield port, sender.sendall


def test_a_lump_that_comes_late_is_part_of_the_same_burst(line, monkeypatch):
    (port, send), lumps = line, [b"ab", b"cd", b"ef"]
    select = ports.select.select

    def sent_once_awaited(*arguments):
        send(lumps.pop(0))
        return select(*arguments)

    monkeypatch.setattr(ports, "_LATE_S", 30)
    monkeypatch.setattr(ports, "select", SimpleNamespace(select=sent_once_awaited))
    assert ports.read_burst(port, lambda data: 6) == b"abcdef"


def test_a_frame_that_stops_short_gives_what_came(line):
    port, send = line
    send(b"abc")
    assert ports.read_burst(port, lambda data: 6) == b"abc"
