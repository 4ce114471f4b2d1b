"""Energy in the other commands."""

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
