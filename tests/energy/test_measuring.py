from datetime import datetime, timezone

import numpy as np
import pytest

from edge_cl import UserError
from edge_cl.energy import Meter, Span, Trace, Watch, find_meter, read_power_log, repeated

START_S = 1_800_000_000


def test_gross_and_above_idle_joules_of_one_run():
    times_s = np.arange(0, 20.1, 0.1)
    trace = Trace.of_watts("in", 0.1, times_s, np.where(times_s < 10.15, 3.0, 8.0))  # it lags
    energy = trace.energy(Span(10, 20), 0.05, idle=Span(0, 10))
    assert (energy.gross_j, energy.above_idle_j) == pytest.approx((0.4, 0.25))
    assert energy.origin == "measured on in"


def test_a_span_that_is_not_resolved_gives_no_figure():
    trace = Trace.of_watts("in", 0.5, np.arange(0, 10, 0.1), np.ones(100))
    assert trace.energy(Span(2, 3), 1) is None
    assert trace.energy(Span(8, 12), 1) is None
    assert trace.energy(Span(2, 6), 1).gross_j == pytest.approx(1)


def test_a_slow_meter_gets_a_longer_span():
    assert Watch(Meter("slow", "in", 0.43, float)).span_s == pytest.approx(8.6)


def test_a_meter_that_fails_does_not_stop_the_work(four_watts):
    with Watch(find_meter()) as watch:
        (four_watts / "power1_input").unlink()
    assert watch.trace is None
    assert "ina226" in watch.problem


def test_work_is_repeated_with_its_tidying():
    calls = []
    _, runs_s, _ = repeated(lambda: calls.append("work"), 0, 3, lambda: calls.append("tidy"))
    assert (calls, len(runs_s)) == (["work", "tidy"] * 3, 3)


def iso(second):
    return datetime.fromtimestamp(second, timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("time,power_w\n", lambda t: f"{t}.5,2.5\n"),
        ("Timestamp (ms)\tPower [mW]\n", lambda t: f"{t}500\t2500\n"),
        ("\ufeffTime;Voltage (V);Current (mA)\r\n", lambda t: f"{t},5;5,0;500\r\n"),
        ("time,energy_wh,watts\n", lambda t: f"{iso(t)}.5Z,0.1,2.5\n"),
        ("date,time,power\n", lambda t: f"{datetime.fromtimestamp(t):%Y-%m-%d,%H:%M:%S}.50,2.5\n"),
    ],
)
def test_logs_as_meters_and_spreadsheets_write_them(tmp_path, header, row):
    path = tmp_path / "log.csv"
    path.write_bytes((header + "".join(row(START_S + n) for n in range(11)) + "18000").encode())
    trace = read_power_log(path, offset_s=100)
    assert (trace.times_s[0], trace.interval_s) == (START_S + 100.5, 1)
    assert trace.joules[-1] == pytest.approx(25)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no columns"),
        ("time,volts\n1,5\n", "no columns"),
        ("time,power\n1,5\n2,nan\n", "Line 3"),
        ("time,power\nnoon,5\n", "Line 2"),
        ("time,power\n1,5\n", "under two readings"),
    ],
)
def test_bad_logs_are_refused(tmp_path, text, cause):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        read_power_log(tmp_path / "log.csv")
