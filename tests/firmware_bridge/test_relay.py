import socket
from contextlib import closing
from itertools import islice

import pytest

from firmware_bridge import UserError, open_source, record, relay, summarise
from firmware_bridge.sidecar import read_sidecar
from firmware_bridge.virtual import VirtualBoard


@pytest.fixture
def held():
    """A board, whose holder lends it but never takes a frame itself."""
    with (
        VirtualBoard(speed=5) as board,
        open_source(board.source, "gesture-xwr6843") as source,
        closing(relay.lend(board.source, source)),
    ):
        yield board


def test_a_held_board_is_recorded_with_its_settings(held, tmp_path):
    record(held.source, out := tmp_path / "lent.dat", 2)
    summary = summarise(out)
    assert 20 <= summary["frames"] < 30
    assert summary["damaged"] == 0
    assert "frameCfg" in read_sidecar(out).settings
    with pytest.raises(UserError, match=r"did not start it with this \.cfg"):
        record(held.source, tmp_path / "other.dat", 2, cfg="gesture-xwr1843")


def test_a_borrower_hears_that_the_board_is_lost(held, monkeypatch):
    monkeypatch.setattr(relay, "IDLE_S", 0.05)  # heard before a retry finds another problem
    with relay.borrow(held.source) as borrowed:
        frames = borrowed.frames_or_idle()
        assert next(filter(None, frames)).time_s == 0
        held.unplug()
        assert any(not borrowed.health.connected for _ in islice(frames, 100))
        assert "check the cable" in borrowed.health.problem


def test_a_holder_that_is_suspended_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(relay, "PATIENCE_S", 0.05)
    address = relay.address_of(spec := f"ti:{tmp_path / 'port'}")
    with socket.socket(socket.AF_UNIX) as holder:
        holder.bind(str(address))
        holder.listen()
        with pytest.raises(UserError, match="does not answer"):
            relay.borrow(spec)
    address.unlink()
