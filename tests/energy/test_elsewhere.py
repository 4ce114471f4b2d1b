"""Energy in the other commands."""

import time

import pytest

from edge_cl import Learner
from edge_cl.starters import starter
from firmware_bridge.simulator import write_folder


@pytest.fixture
def compared(cli, tmp_path):
    data = write_folder(tmp_path / "data", ["circle", "push", "wave"], people=(0,), takes=6)
    model = Learner.create(tmp_path / "plain.ecl", starter("plain")).path
    return lambda *more: cli("compare", data, "--model", model, "--strategy", "lda", *more)


def test_compare_gives_joules_where_there_is_a_meter(compared, four_watts):
    energy = compared("--json").json["strategies"]["lda"]["energy"]
    assert energy["gross_j"] > 0
    assert energy["above_idle_j"] == pytest.approx(0, abs=1e-6)
    assert "J/lesson" in compared().out


def test_compare_without_a_meter(compared):
    assert compared("--json").json["strategies"]["lda"]["energy"] is None
    assert "Energy: not measured" in compared().out


def test_a_lesson_reports_the_joules_that_a_meter_resolves(
    model_path, simulated, four_watts, monkeypatch
):
    update = Learner.update
    monkeypatch.setattr(Learner, "update", lambda *given: (time.sleep(0.3), update(*given)))
    report = Learner.open(model_path).learn(simulated(["wave"]))
    assert 4 * 0.3 <= report.record()["energy"]["gross_j"] <= 4 * report.seconds
    assert "J, measured on hwmon3" in report.lines()[1]


def test_a_lesson_too_short_for_the_meter_gets_no_figure(model_path, simulated, four_watts):
    (four_watts / "update_interval").write_text("60000")
    assert Learner.open(model_path).learn(simulated(["wave"])).energy is None


def test_doctor_lists_meters_and_why_one_is_silent(cli, four_watts):
    assert "Power meters: ina226 on hwmon3, 100 mΩ shunt" in cli("doctor").out
    (four_watts / "power1_input").write_text("")
    record = cli("doctor", "--json").json
    assert record["meters"] == []
    assert "ina226 meter cannot be read" in record["advice"][0]
