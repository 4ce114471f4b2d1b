from dataclasses import replace

import numpy as np
import pytest

from edge_cl import Learner, evaluate, starters
from edge_cl.dataset import Dataset, as_take
from edge_cl.model import Model
from edge_cl.model.bank import POINT_BANK
from edge_cl.model.pretrained import Pretrained
from edge_cl.radar.image import ChipEncoder
from edge_cl.radar.presence import GateEncoder
from edge_cl.radar.take import Take
from firmware_bridge.simulator import Radar, perform

BOARDS = {
    "no height": Radar(elevation=False),
    "fine speeds, 25 frames a second": Radar(doppler_step_mps=0.06, frame_period_s=0.04),
    "5 frames a second": Radar(frame_period_s=0.2),
    "a hand at 30 cm": Radar(distance_m=0.3, doppler_step_mps=0.12, range_step_m=0.04),
    "a body at 3 m in a busy room": Radar(distance_m=3.0, clutter=65),
}


def performed(radar, seeds):
    plan = [(g, s) for g in ("circle", "knock", "swipe_left", "swipe_right", "wave") for s in seeds]
    takes = [as_take(perform(gesture, seed % 2, seed, radar)) for gesture, seed in plan]
    return Dataset(takes, [gesture for gesture, _ in plan])


@pytest.mark.parametrize("board", BOARDS)
def test_the_starter_learns_on_other_boards(board):
    model, lesson = starters.starter("ti-points", empty=True), performed(BOARDS[board], range(10))
    model, _ = model.taught(lesson.takes, lesson.labels)
    assert evaluate(model, performed(BOARDS[board], range(10, 20))).accuracy >= 0.9


def test_the_starter_is_small_and_knows_people_it_has_not_seen(shared_data):
    assert starters.TI_POINTS.stat().st_size + POINT_BANK.stat().st_size < 8e6
    assert evaluate(starters.starter("ti-points"), shared_data("mhomeges") / "test").accuracy > 0.86


def test_long_training_has_not_shrunk_what_the_last_layers_learn_from():
    model = starters.starter("ti-points")
    features = model.strategy.frozen.features(model.latents(performed(Radar(), range(3)).takes))
    assert np.sqrt(np.mean(features**2)) > 0.18


def test_init_makes_a_model_and_overwrites_nothing(cli, tmp_path):
    path = tmp_path / "model.ecl"
    assert len(cli("init", "ti-points", "--out", path, "--json").json["classes"]) == 10
    assert "--overwrite" in cli("init", "plain", "--out", path).refusal
    assert "ti-points or plain" in cli("init", "ti", "--out", path, "--overwrite").refusal
    assert len(Learner.open(path).classes) == 10
    assert cli("init", "ti-points", "--empty", "--out", path, "--overwrite").status == 0
    assert Learner.open(path).classes == []


@pytest.mark.parametrize(("takes", "variants"), [(10, 4), (101, 0)])
def test_only_small_lessons_of_chips_get_variants(takes, variants):
    chip = Take("image", np.random.default_rng(0).integers(0, 255, (64, 64), np.uint8))
    pretrained = Pretrained.plain(ChipEncoder(side_px=48))
    assert pretrained.lesson_latents([chip] * takes, 0)[1].shape[:2] == (takes, variants)


def test_pictures_and_trunks_of_maps_get_plain_lda():
    points = starters.starter("ti-points").pretrained
    chips = replace(points, encoder=ChipEncoder(side_px=48))
    assert [Model.create(p).method_settings["angular"] for p in (points, chips)] == [0.9, 0]
    assert [Model.create(p).method_settings["boundary_shift"] for p in (points, chips)] == [0.3, 0]
    maps = replace(points, encoder=GateEncoder()), Pretrained.plain(GateEncoder())
    assert [Model.create(p).method_settings["angular"] for p in maps] == [0, 0.9]
    takes = [Take("image", v) for v in np.random.default_rng(0).integers(0, 255, (3, 9, 9), "u1")]
    assert starters.starter("plain").taught(takes, "noise")[0].method_settings["angular"] == 0


def test_the_starter_needs_no_variants_but_for_a_new_task(simulated):
    model, takes = starters.starter("ti-points"), simulated(["wave"], 3).takes
    changes = [model.taught(takes, "wave", task=t, force=True)[1].change for t in (None, "who")]
    assert [change.arrays["variants"].shape[1] for change in changes] == [0, 4]
