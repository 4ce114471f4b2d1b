"""Starting boards through real pyserial, and the ways in which that goes wrong in the field."""

import errno
from types import SimpleNamespace

import pytest
import serial

from firmware_bridge import UserError, connection, open_source, ports
from firmware_bridge.boards.ti import console
from firmware_bridge.boards.ti.config import Config
from firmware_bridge.simulator import Radar
from firmware_bridge.virtual.firmware import Firmware
from tests.firmware_bridge import wire

CFG = "gesture-xwr6843"


@pytest.fixture
def cfg(tmp_path):
    def write(text=None, **lines):
        (tmp_path / "my.cfg").write_text(text or wire.cfg(**lines))
        return tmp_path / "my.cfg"

    return write


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(connection, "PATIENCE_S", 0.8)


def alias(path, folder):
    """The port under a name that does not lead to its sibling."""
    (folder / "port").symlink_to(path)
    return folder / "port"


def test_the_cfg_is_sent_in_order_past_boot_junk_and_the_sensor_stopped_after(virtual, take):
    board = virtual()
    with open_source(board.source, CFG) as source:
        assert source.sensor.max_speed_mps == pytest.approx(5.7, abs=0.01)
        assert [round(frame.time_s, 3) for frame in take(source, 3)] == [0, 0.1, 0.2]
    sent = [line for line in board.firmware.lines if line and line.isascii()]
    assert sent == [*map(str, Config.read(CFG).commands), "sensorStop"]
    assert not board.firmware.running


@pytest.mark.parametrize(
    ("platform", "name"),
    [("xWR68xx", CFG), ("xWR18xx", "xwr1843"), ("xWR64xx", CFG), ("xWR68xx_AOP", "xwr6843aop")],
)
def test_a_silent_board_gets_the_shipped_cfg_for_its_chip(virtual, caplog, platform, name):
    board = virtual()
    board.firmware.platform = platform
    open_source(board.source).close()
    assert f"{name};" in caplog.text


def test_a_chip_with_no_shipped_cfg_is_named(virtual):
    board = virtual()
    board.firmware.platform = "xWR16xx"
    with pytest.raises(UserError, match=r"xWR16xx; pass --cfg"):
        open_source(board.source)


def test_a_running_board_is_only_listened_to(virtual):
    board = virtual(running=True)
    open_source(board.source).close()
    assert board.firmware.running
    assert board.firmware.lines == []


def test_a_cfg_without_start_and_stop_still_starts(virtual, cfg):
    text = wire.GESTURE_CFG.replace("sensorStop\n", "").replace("sensorStart\n", "")
    with open_source(virtual(running=True).source, cfg(text)) as source:
        assert source.health.connected


def test_a_line_that_arrives_garbled_is_sent_again(virtual):
    board = virtual()
    receive, garble = board.firmware.receive, [b"\xffadcCfg"]
    board.firmware.receive = lambda data: receive(
        data.replace(b"adcCfg", garble.pop()) if b"adcCfg" in data and garble else data
    )
    open_source(board.source, CFG).close()
    assert not garble


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (wire.cfg(adcbufCfg="0 1 0 1"), r"line 11 of .*`adcbufCfg 0 1 0 1` \(Error: Invalid usage"),
        ("trackingCfg 1\n" + wire.GESTURE_CFG, "line 1 .*not recognized.*demo that are flashed"),
    ],
    ids=["other SDK", "other demo"],
)
def test_the_refused_line_is_shown(virtual, cfg, text, cause):
    with pytest.raises(UserError, match=cause):
        open_source(virtual().source, cfg(text))


def test_a_change_that_halts_the_firmware_asks_for_a_reset(virtual, cfg):
    board = virtual()
    open_source(board.source, CFG).close()
    with pytest.raises(UserError, match=r"halted.*reset button"):
        open_source(board.source, cfg(channelCfg="15 5 0"))


@pytest.mark.parametrize(
    ("monitor", "needs", "cause"),
    [
        ("-1 0 1 0 0 0 0", "points", "switches off the points"),
        ("-1 1 0 0 0 0 0", "range-doppler", "switches off the range-doppler"),
        ("-1 1 0 0 1 1 0", "points", "asks for 144 kB/s, but 921600 baud carries 89"),
        ("-1 1 0 0 0 1 0", "points", "leaves no time to send a frame"),
    ],
)
def test_a_cfg_that_cannot_serve_is_refused_before_it_is_sent(virtual, cfg, monitor, needs, cause):
    board = virtual()
    with pytest.raises(UserError, match=cause):
        open_source(board.source, cfg(guiMonitor=monitor), needs=needs)
    assert board.firmware.lines == []


def test_maps_arrive_at_the_rate_that_the_cfg_sets(virtual, cfg, take):
    text = wire.cfg(guiMonitor="-1 1 0 0 0 1 0").replace(
        "calibData", "configDataPort 1843200 0\ncalibData"
    )
    with open_source(virtual(speed=1).source, cfg(text), needs="range-doppler") as source:
        assert take(source, 1)[0].range_doppler.shape == (1, 128, 32)


LOW_POWER_CFG = (
    "chirpComnCfg 8 0 0 256 4 28 0\nframeCfg 2 0 250 32 50 0\nbaudRate 1250000\n"
    "sigProcChainCfg 32 2 1 0 4 4 0 0\nsensorStart 0"
)


@pytest.fixture
def low_power(virtual, tmp_path):
    packets = (wire.cloud(n, version=wire.LOW_POWER_SDK, platform=0xA6432) for n in range(99))
    (tmp_path / "l.dat").write_bytes(b"".join(packets))
    return virtual(tmp_path / "l.dat", running=False, baud=115_200)


def test_the_low_power_sdk_shares_one_port_and_changes_its_rate(low_power, cfg):
    with open_source(f"ti:{low_power.data_port}", cfg(LOW_POWER_CFG)) as source:
        assert (source.sensor.chip, source.sensor.frame_period_s) == ("xWRL6432", 0.05)
    assert (low_power.firmware.baud, low_power.firmware.running) == (1_250_000, False)
    paced = ["sigProcChainCfg 32 2 1 0 4 4 0 0", "sensorStart 0", "sensorStop 0"]
    assert low_power.firmware.lines[-3:] == paced


def test_the_virtual_low_power_board_drops_characters_that_are_not_paced(low_power):
    low_power.firmware.command_baud = console.FAST_COMMAND_BAUD
    with ports.open_port(low_power.data_port, console.FAST_COMMAND_BAUD) as port:
        assert console.Console(port).answers()
        port.write(b"x" * 2000)
        assert console.Console(port).answers()
    assert 0 < max(map(len, low_power.firmware.lines[1:])) < 2000


@pytest.mark.parametrize(("named", "with_cfg"), [("if00", False), ("if03", False), ("if03", True)])
def test_the_low_power_sdk_is_pointed_to_its_first_port(low_power, cfg, named, with_cfg):
    source = "ti:" + low_power.data_port.replace("if00", named)
    with pytest.raises(UserError, match=r"XWRL6432 .* one port; use --source ti:\S*if00, with"):
        open_source(source, cfg(LOW_POWER_CFG) if with_cfg else None)


def test_a_cfg_that_lets_points_overrun_a_frame_is_pointed_out(virtual, cfg, caplog, wait_until):
    open_source(virtual().source, CFG).close()
    assert "halt" not in caplog.text
    board = virtual(radar=Radar(clutter=400))
    with open_source(board.source, cfg(wire.GESTURE_CFG.replace("12 1", "12 0"))):
        assert "leaves time for 373 points a frame" in caplog.text
        wait_until(lambda: "come close to the 373 points" in caplog.text)
        board.perform("walking", seconds=60)
        wait_until(lambda: not board.firmware.running)


def test_swapped_ports_are_explained(virtual):
    board = virtual()
    with pytest.raises(UserError, match=f"swapped.*--source ti:{board.data_port} --command-port"):
        open_source(f"ti:{board.command_port}", CFG, board.data_port)


def test_a_command_port_that_cannot_be_found_is_asked_for(virtual, tmp_path):
    board = virtual()
    source = f"ti:{alias(board.data_port, tmp_path)}"
    with pytest.raises(UserError, match="name it with --command-port"):
        open_source(source, CFG)
    open_source(source, CFG, board.command_port).close()


def test_a_board_that_never_answers_does_not_hang_the_reader(virtual):
    board = virtual()
    board.firmware.receive = lambda data: b""
    with pytest.raises(UserError, match="does not answer commands; press the board's reset"):
        open_source(board.source, CFG)


@pytest.mark.parametrize("kind", ["ti", "ld2450"])
def test_a_wrong_baud_rate_is_explained_with_the_right_one(virtual, impatient, kind):
    board = virtual(board=kind, baud=115_200, running=True)
    with pytest.raises(UserError, match=f"sends at 115200 baud.*use {board.source}"):
        open_source(f"{kind}:{board.data_port}")


def test_the_wrong_kind_of_board_is_named(virtual, impatient):
    with pytest.raises(UserError, match="use ld2450:"):
        open_source(f"ld2410:{virtual(board='ld2450').data_port}")


def test_a_board_that_sends_text_is_not_taken_for_frames(virtual, impatient, monkeypatch):
    # Before it has power, or a real frame could be on its way.
    monkeypatch.setattr(Firmware, "packet", lambda self, frame: b"distance:120\r\n")
    board = virtual(board="ld2450")
    with pytest.raises(UserError, match="sends bytes, but no ld2450 frames"):
        open_source(board.source)


def test_other_firmware_is_named(virtual, tmp_path):
    (tmp_path / "lab.dat").write_bytes(wire.ti([(6, bytes(128))]) * 20)
    with pytest.raises(UserError, match="vital signs"):
        open_source(virtual(tmp_path / "lab.dat", repeat=True).source)


def test_zero_bytes_before_the_data_are_passed_over(virtual, tmp_path):
    packets = (wire.cloud(n, cycles=n * 20_000_000) for n in range(99))
    (tmp_path / "z.dat").write_bytes(bytes(4096) + b"".join(packets))
    with open_source(virtual(tmp_path / "z.dat", running=False).source, CFG) as source:
        assert source.health.damaged == 0


def test_a_busy_port_is_explained(virtual):
    board = virtual(board="ld2450")
    with open_source(board.source), pytest.raises(UserError, match="is busy"):
        open_source(board.source)


def test_a_missing_port_or_permission_is_explained(tmp_path, monkeypatch):
    with pytest.raises(UserError, match="There is no port"):
        open_source(f"ti:{tmp_path}/gone")

    def denied(*arguments, **options):  # root could open a port of any mode
        raise serial.SerialException(errno.EACCES, "Permission denied")

    monkeypatch.setattr(ports, "Serial", denied)
    with pytest.raises(UserError, match="usermod -aG dialout"):
        open_source(f"ti:{tmp_path}/gone")


def test_only_ports_of_the_same_usb_device_are_siblings(monkeypatch):
    def port(device, location):
        return SimpleNamespace(device=device, vid=1, pid=2, serial_number="S", location=location)

    listed = [port("a0", "1-1:1.0"), port("a1", "1-1:1.3"), port("b0", "1-2:1.0")]
    monkeypatch.setattr(ports.list_ports, "comports", lambda: listed)
    assert ports.siblings("a1") == ["a0"]
    assert ports.siblings("unlisted") == []


def test_an_ld2410_whose_commands_are_not_wired_is_explained(virtual):
    board = virtual(board="ld2410")
    board.firmware.receive = lambda data: b""
    with pytest.raises(UserError, match="wire the board's RX pin"):
        open_source(board.source, needs="gates")
