"""Carrying a model to another trunk, and getting its takes back."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge_cl import Learner, Model, Take, UserError, evaluate
from edge_cl.dataset import read_folder
from edge_cl.dataset.saving import save_takes
from edge_cl.model.upgrading import upgrade
from edge_cl.starters import starter
from edge_cl.strategies.gaussian_head import PLAIN_LDA

FORMATS = Path(__file__).parents[1] / "storage" / "formats"
NOTHING = Take("points", np.zeros((0, 6), np.float32))


@pytest.fixture(scope="module")
def target(simulated):
    """A trunk that came with push and clap."""
    data = simulated(["push", "clap"], seed=7)
    blank = Model.create(starter("ti-points").pretrained)
    return blank.taught(data.takes, data.labels, pretraining=True)[0]


def test_classes_and_settings_are_carried_as_one_change(cli, model_path, simulated, target):
    learner = Learner.open(model_path)
    learner.configure(threshold=0.4, scene={"tilt_deg": 20})
    learner.learn(simulated(["wave"]), kind="state", strategy="lda", memory=200, force=True)
    learner.learn([NOTHING, *simulated(["knock"], 4).takes], "background", force=True)
    learner.learn(simulated(["up"]).takes, ["a", "b"] * 5, task="who", force=True)
    old, other = learner.model, Learner.create(model_path.with_name("other.ecl"), target).path

    report = cli("upgrade", model_path, "--to", other, "--json").json
    new = Learner.open(model_path).model
    assert new.pretrained.fingerprint == target.pretrained.fingerprint == report["trunk"]
    assert {replace(k, movement=0) for k in new.classes} == {
        replace(k, movement=0) for k in old.classes
    }
    assert (new.settings, new.method, new.capacity) == (old.settings, "lda", 200)
    assert new.steps[:-1] == old.steps and new.steps[-1].action == "upgrade"
    push = next(carried for carried in report["carried"] if carried["name"] == "push")
    assert (
        push["takes"] == 12 and not push["from_target"] and min(push["before"], push["after"]) > 0.8
    )
    np.testing.assert_equal(new.takes_of("push")[0].values, old.takes_of("push")[0].values)
    assert evaluate(new, simulated(["circle", "push", "swipe_left"], seed=9)).accuracy >= 0.9

    assert "upgrade" in cli("undo", model_path).out
    np.testing.assert_equal(Learner.open(model_path).model.state, old.state)


def test_an_upgrade_is_a_lesson_on_the_stored_takes(model, target):
    tilted = model.configured(scene={"tilt_deg": 30})
    afresh = target.without("clap").without("push").switched(**model.method_settings)
    takes = [take for name in model.names for take in model.takes_of(name)]
    afresh, _ = afresh.taught(takes, np.repeat(model.names, 12))
    np.testing.assert_equal(upgrade(tilted, target)[0].state, afresh.state)


def test_the_head_s_settings_follow_the_trunk_unless_they_were_chosen(model, target):
    released = model.switched(**PLAIN_LDA | {"shrinkage": 0.2})
    settings = upgrade(released, target)[0].method_settings
    assert [settings[name] for name in PLAIN_LDA] == [0.2, 0.7, 0.9, 0.3]
    cautious = model.switched(boundary_shift=0)
    assert upgrade(cautious, target)[0].method_settings["boundary_shift"] == 0


def test_a_class_that_came_with_both_trunks_is_the_target_s(simulated, target):
    data = simulated(["push", "wave"], seed=2)
    names = ["push"] * 10 + ["clap"] * 10  # this clap is another gesture than the target's
    old, _ = starter("plain").taught(data.takes, names, pretraining=True)
    old, _ = old.renamed("push", "shove").taught(simulated(["push"], 3).takes, "shove")
    new, report = upgrade(old, target)
    assert {c.name: (c.from_target, c.takes) for c in report.classes} == {
        "shove": (True, 3),
        "clap": (False, 10),
    }
    answers = new.predict(simulated(["push", "wave"], 1, seed=9).takes)
    assert [answer.label for answer in answers] == ["shove", "clap"]
    assert not any(carried.adaptation_lost for carried in report.classes)
    _, report = upgrade(old.switched(memory=0), target)
    assert [carried.name for carried in report.classes if carried.adaptation_lost] == ["shove"]


def test_a_class_without_takes_is_named_and_dropped_only_by_force(cli, tmp_path):
    path = Path(shutil.copy(FORMATS / "format-1-plain.ecl", tmp_path))
    saved = path.read_bytes()
    assert "no takes of circle, swipe_left" in cli("upgrade", path, "--to", "ti-points").refusal
    assert path.read_bytes() == saved
    assert "circle, swipe_left" in cli("upgrade", path, "--to", "ti-points", "--force").out
    learner = Learner.open(path)
    assert learner.classes == ["wave"]
    learner.undo()
    assert len(learner.classes) == 3 and len(learner.model.takes_of("wave")) == 4


def test_the_classes_of_a_format_1_trunk_come_from_the_target(cli, tmp_path):
    path = shutil.copy(FORMATS / "format-1-starter.ecl", tmp_path)
    report = cli("upgrade", path, "--to", "ti-points", "--force", "--json").json
    assert [(c["name"], c["from_target"]) for c in report["carried"]] == [
        ("circle", True),
        ("wave", False),
    ]
    assert report["dropped"] == ["swipe_left"]


def test_a_target_for_another_sensor_is_refused(model):
    images = np.random.default_rng(0).integers(0, 255, (4, 40, 40), np.uint8)
    other, _ = starter("plain").taught([Take("image", i) for i in images], "a", force=True)
    with pytest.raises(UserError, match="reads points data and the target image"):
        upgrade(model, other)


def test_stored_takes_come_back_as_data(cli, model_path, simulated, tmp_path):
    learner, out = Learner.open(model_path), tmp_path / "new" / "takes"
    learner.rename("push", "../up")
    learner.learn([NOTHING, *simulated(["knock"], 4).takes], "background", force=True)
    record = cli("takes", model_path, "--out", out, "--json").json
    assert record["folders"]["../up"] == "class-1"
    assert [entry.name for entry in out.parent.iterdir()] == ["takes"]
    fresh = Learner.create(tmp_path / "fresh.ecl", starter("plain"))
    fresh.learn(out, force=True)
    assert {k.name: k.takes for k in fresh.model.classes} == {
        "background": 5, "circle": 12, "class-1": 12, "swipe_left": 12
    }  # fmt: skip
    assert "already exists" in cli("takes", model_path, "--out", out).refusal


@pytest.mark.parametrize(
    "signal, shape", [("gates", (20, 2, 9)), ("range-doppler", (12, 3, 8, 4)), ("image", (30, 6))]
)
def test_takes_of_any_signal_read_back_exactly(tmp_path, signal, shape):
    arrays = np.random.default_rng(0).integers(0, 99, (3, *shape), np.uint8)
    model, _ = starter("plain").taught([Take(signal, a) for a in arrays], "a", force=True)
    save_takes(model, tmp_path)
    for read, stored in zip(read_folder(tmp_path).takes, model.takes_of("a"), strict=True):
        assert read.signal == signal
        np.testing.assert_array_equal(read.values, stored.values, strict=True)


def test_points_read_back_as_the_same_maps(model, tmp_path):
    save_takes(model, tmp_path)
    stored = [take for name in model.names for take in model.takes_of(name)]
    difference = model.maps(read_folder(tmp_path).takes) - model.maps(stored).astype(int)
    assert np.abs(difference).max() <= 1
