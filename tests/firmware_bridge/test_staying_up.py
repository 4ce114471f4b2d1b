"""A live source through busy consumers, unplugging, power cuts and silence."""

import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from firmware_bridge import connection, live, open_source, ports
from firmware_bridge.simulator import Radar
from tests.firmware_bridge import wire

CFG = "gesture-xwr6843"


def test_frames_wait_for_a_busy_consumer(virtual, take, wait_until):
    with open_source(virtual().source, CFG) as source:
        wait_until(lambda: source.health.frames > 60)
        assert set(np.diff([frame.number for frame in take(source, 60)])) == {1}
        assert source.health.frames_per_s > 0
        assert source.health.dropped == source.health.damaged == 0


def test_a_full_queue_drops_the_oldest_and_counts_them(virtual, take, wait_until, monkeypatch):
    monkeypatch.setattr(live, "QUEUE_FRAMES", 8)
    with open_source(virtual().source, CFG) as source:
        wait_until(lambda: source.health.dropped > 10)
        assert take(source, 1)[0].time_s > 1


def test_the_simulated_person_performs_on_request(virtual):
    board = virtual(gestures=(), speed=20)
    with open_source(board.source, CFG) as source:
        board.perform("push")
        next(frame for frame in source if (frame.points[:, 3] < -0.3).sum() > 5)
    assert [performance.label for performance in board.simulation.truth] == ["push"]


def test_it_reconnects_after_an_unplug_and_leaves_a_gap_in_time(virtual, take, wait_until):
    board = virtual()
    with open_source(board.source) as source:
        board.unplug()
        wait_until(lambda: not source.health.connected)
        assert board.data_port in source.health.problem
        before = take(source, source.health.frames)
        board.plug()
        assert take(source, 1)[0].time_s - before[-1].time_s >= 0.5
        assert source.health.connected
        assert source.health.reconnects == 1


def test_it_follows_a_board_to_its_new_port_number(virtual, wait_until, monkeypatch):
    board, other = virtual(board="ld2450"), virtual(board="ld2450")
    monkeypatch.setattr(ports, "STABLE_NAMES", Path(board.data_port).parent)
    number = Path(board.data_port).resolve()
    with open_source(f"ld2450:{number}") as source:
        board.unplug()
        other.unplug()
        wait_until(lambda: not source.health.connected)
        other.plug()
        board.plug()
        wait_until(lambda: source.health.reconnects)
        open_source(other.source).close()  # not the one that is held


def test_a_board_that_falls_silent_is_started_again(virtual, wait_until, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_S", 1.0)
    board = virtual()
    with open_source(board.source, CFG) as source:
        board.reset()
        wait_until(lambda: source.health.reconnects)
        assert board.firmware.running


def test_a_board_that_a_killed_run_left_running_is_started_after_a_replug(virtual, wait_until):
    board = virtual()
    board.firmware.running = True
    with open_source(board.source) as source:
        board.unplug()
        wait_until(lambda: not source.health.connected)
        board.plug()
        wait_until(lambda: source.health.reconnects)
        assert source.sensor.max_speed_mps == pytest.approx(5.7, abs=0.01)


def test_a_board_whose_settings_were_lost_is_not_given_others(virtual, wait_until, monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_S", 1.0)
    board = virtual(running=True, radar=Radar(frame_period_s=0.05))
    with open_source(board.source) as source:
        board.firmware.running = False
        wait_until(lambda: "pass --cfg" in (source.health.problem or ""))
    assert not board.firmware.running


def test_a_board_that_states_no_frame_rate_is_timed(virtual, monkeypatch):
    board = virtual(board="ld2410", speed=2, radar=Radar(frame_period_s=0.125))
    sent, send = [], board._player.next_packet
    board._player.next_packet = lambda firmware: (send(firmware), sent.append(1))[0]
    # By the board's own clock, as a virtual one loses time on a busy machine.
    monkeypatch.setattr(connection, "time", SimpleNamespace(monotonic=lambda: 0.125 * len(sent)))
    with open_source(board.source) as source:
        assert source.sensor.frame_period_s == 0.125


def test_ld2410_engineering_mode_is_switched_on_again_after_a_power_cut(virtual, take, wait_until):
    board = virtual(board="ld2410", speed=1)
    with open_source(board.source, needs="gates") as source:
        board.reset()
        wait_until(lambda: source.health.reconnects)
        assert all(frame.gates is not None for frame in take(source, source.health.frames + 2))


def test_damage_on_the_line_is_counted_and_leaves_gaps(virtual, take, tmp_path):
    packets = [wire.cloud(n, cycles=n * 20_000_000) for n in range(30)]
    packets[10] = packets[10][:-5]
    (tmp_path / "a.dat").write_bytes(b"".join(packets))
    with open_source(virtual(tmp_path / "a.dat", running=False).source, CFG) as source:
        times_s = [round(frame.time_s, 1) for frame in take(source, 12)]
        assert (times_s[9:], source.health.damaged) == ([0.9, 1.1, 1.2], 1)


def test_closing_from_another_thread_ends_a_blocked_iteration(virtual, wait_until):
    board = virtual()
    source = open_source(board.source, CFG)
    board.unplug()
    consumer = threading.Thread(target=list, args=[source], daemon=True)
    consumer.start()
    wait_until(lambda: not source.health.connected)
    source.close()
    consumer.join(30)
    assert not consumer.is_alive()


def test_the_virtual_board_keeps_to_the_baud_rate_and_drops_what_overflows(virtual, wait_until):
    board = virtual(running=True, speed=1, radar=Radar(clutter=900))
    with ports.open_port(board.data_port, 921_600) as port:
        start_s = time.monotonic()
        port.reset_input_buffer()
        heard = ports.listen(port, 1)
        assert 0 < len(heard) < 92_160 * (time.monotonic() - start_s + 0.15)
        wait_until(lambda: board.dropped_bytes)


def test_frames_that_are_not_due_come_with_one_that_is(virtual, take):
    with open_source(virtual(gestures=()).source, CFG) as source:
        batches = []
        source.tap = lambda data, frames: batches.append(len(frames))
        frames = take(source, 1)
        while len(frames) < 40:
            source.due_s = frames[-1].time_s + 0.35
            frames += take(source, 1)
        assert set(np.diff([frame.number for frame in frames])) == {1}
        assert max(batches) >= 4
        assert source.health.damaged == 0


def test_frames_that_wait_are_given_when_the_board_is_lost(virtual, wait_until):
    board = virtual(gestures=())
    with open_source(board.source, CFG) as source:
        sent, send = [], board._player.next_packet
        board._player.next_packet = lambda firmware: sent.append(1) or send(firmware)
        before = source.health.frames
        source.due_s = 1e9
        wait_until(lambda: len(sent) > 8)
        board.unplug()
        wait_until(lambda: not source.health.connected)
        assert source.health.frames >= before + 6
