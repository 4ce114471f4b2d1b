"""`push` and `pull` from the command line, over paced pseudo-terminals."""

import shutil

import pytest

from benchmarks import push_faults
from edge_cl import Learner
from edge_cl.sync import Listener
from firmware_bridge.link.cable import Cable

BAUD = 4_000_000


@pytest.fixture
def link(model_path, tmp_path):
    """The options that reach a listening device, whose model is a copy of `model_path`."""
    key = tmp_path / "push.key"
    key.write_text("sixteen letters or more\n")
    device = shutil.copy(model_path, tmp_path / "device.ecl")
    with Cable(tmp_path, BAUD) as cable, Listener(device, cable.device, key):
        yield "--port", cable.host, "--key", key


def test_push_status_pull_and_undo(cli, link, model_path, simulated, tmp_path):
    Learner.open(model_path).learn(simulated(["wave"]).takes, "[red]wave")
    assert "version 2, which knows circle, push, swipe_left, [red]wave." in (
        cli("push", model_path, *link).out
    )
    assert cli("push", model_path, *link, "--json").json["changed"] is False
    assert cli("push", "--status", *link, "--json").json["version"]["action"] == "push"
    out = tmp_path / "backup.ecl"
    assert cli("pull", "--out", out, *link, "--json").json["classes"] == Learner.open(out).classes
    assert "already exists" in cli("pull", "--out", out, *link).refusal
    assert cli("push", model_path, "--undo", *link).out.startswith("Undid 'push [red]wave'.")
    assert "[red]wave" not in cli("push", "--status", *link, "--json").json["classes"]


def test_mistakes_get_one_line(cli, link, model_path, tmp_path):
    assert "give a MODEL" in cli("push", *link).refusal
    assert "give one" in cli("push", "--status", "--undo", *link).refusal
    assert "does not exist" in cli("push", tmp_path / "absent.ecl", *link).refusal
    for command in (["push", model_path], ["push", "--undo"], ["pull", "--out", tmp_path / "x"]):
        assert "asks for a key" in cli(*command, *link[:2]).refusal


def test_faults_leave_the_old_model_or_the_new(tmp_path):
    scenario = push_faults.Scenario(tmp_path, "plain")
    notes = [
        note for seed in range(25) for note in push_faults.SimulatedTrial(scenario, seed).run()
    ]
    assert push_faults.BROKEN not in notes
    assert notes.count("confirmed") == 25
    assert set(notes) >= {*push_faults.FAULTS, "device killed before answering"}


@pytest.mark.process
def test_a_running_device_outlives_a_killed_push(tmp_path):
    notes = push_faults.process_trial(push_faults.Scenario(tmp_path, "ti-points"), seed=2)
    assert (notes[0], notes[-1]) == ("host killed", "confirmed")
    assert push_faults.BROKEN not in notes
