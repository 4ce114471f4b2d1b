"""A pause of this process is not blamed on the board, and a board's silence still is."""

import time
from itertools import count

import pytest

from firmware_bridge import connection, open_source, patience, ports
from firmware_bridge.boards.ti import console
from firmware_bridge.patience import Patience

CFG = "gesture-xwr6843"


@pytest.fixture
def pause_at_read(monkeypatch):
    """`pause_at_read(module, n)`: its nth read finds nothing, and then a minute passes."""

    def arrange(module, nth):
        read, reads, pauses_s = module.read_burst, count(1), []

        def read_burst(*arguments):
            if next(reads) != nth:
                return read(*arguments)
            pauses_s.append(60)
            return b""

        monkeypatch.setattr(module, "read_burst", read_burst)
        monkeypatch.setattr(patience, "monotonic", lambda: time.monotonic() + sum(pauses_s))
        return pauses_s

    return arrange


def test_only_time_spent_listening_counts(monkeypatch):
    times_s = iter([0, 0.125, 60, 60.25, 60.5, 60.75, 70, 70.25])
    monkeypatch.setattr(patience, "monotonic", lambda: next(times_s))
    waiting = Patience(limit_s=1, read_s=0.25)
    assert [waiting.is_spent() for _ in range(5)] == [False] * 4 + [True]
    waiting.renew()
    assert not waiting.is_spent()


@pytest.mark.parametrize("nth", [1, 20], ids=["starting", "running"])
def test_a_pause_does_not_lose_the_board(virtual, take, pause_at_read, nth):
    pauses_s = pause_at_read(connection, nth)
    with open_source(virtual().source, CFG) as source:
        while not pauses_s:
            take(source, 1)
        take(source, source.health.frames + 2)
        assert (source.health.reconnects, source.health.problem) == (0, None)


def test_a_pause_does_not_make_a_running_board_seem_silent(virtual, pause_at_read):
    board, pauses_s = virtual(running=True), pause_at_read(ports, 1)
    open_source(board.source).close()
    assert pauses_s
    assert board.firmware.lines == []


def test_a_pause_does_not_send_a_command_twice(virtual, pause_at_read, monkeypatch):
    board, pauses_s = virtual(), pause_at_read(console, 1)
    monkeypatch.setattr(console, "listen", lambda *_, **__: b"")  # would catch a late reply
    with ports.open_port(board.command_port, console.COMMAND_BAUD) as port:
        board.firmware.receive(b"\n")  # the junk from its boot
        assert "Done" in console.Console(port).ask("flushCfg")
    assert pauses_s
    assert board.firmware.lines.count("flushCfg") == 1
