import numpy as np
import pytest
from PIL import Image

from edge_cl.comparison import Outcome, by_classes, compare, held_out
from edge_cl.learner import Learner
from edge_cl.starters import starter
from firmware_bridge.simulator import write_folder

GESTURES = ["circle", "down", "knock", "pull", "push", "up", "wave"]


@pytest.fixture(scope="module")
def whole(simulated):
    return held_out(simulated(GESTURES, count=10))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("compared")
    write_folder(path / "a", GESTURES[:4], people=(0,), takes=6)
    write_folder(path / "b", GESTURES[:4], people=(1,), takes=6)
    return path


@pytest.fixture
def plain(tmp_path):
    return Learner.create(tmp_path / "plain.ecl", starter("plain")).path


def test_metrics_of_a_known_matrix():
    matrix = [[0.8, 0, 0], [0.9, 1.0, 0], [0.5, 0.7, 0.6]]
    outcome = Outcome(np.array([matrix]), np.array([20, 10, 10]), 0.0, 0)
    assert outcome.curves[0] == pytest.approx([0.8, 28 / 30, 23 / 40])
    assert outcome.accuracy == pytest.approx(23 / 40)
    assert outcome.average_accuracy == pytest.approx((0.8 + 28 / 30 + 23 / 40) / 3)
    assert outcome.forgetting == pytest.approx((0.4 + 0.3) / 2)
    assert outcome.backward_transfer == pytest.approx(-0.3)


def test_no_test_take_is_learned(whole):
    assert (len(whole.train.takes), len(whole.test.takes)) == (49, 21)
    assert not set(map(id, whole.train.takes)) & set(map(id, whole.test.takes))


def test_streams(whole):
    def shape(stream):
        return [(len(stage.train.classes), stage.task) for stage in stream]

    assert shape(by_classes(whole)) == [(4, 0), (1, 0), (1, 0), (1, 0)]
    assert shape(by_classes(whole, per_lesson=2)) == [(4, 0), (2, 0), (1, 0)]
    assert shape(by_classes(whole, tasks=True)) == [(4, 0), (3, 1)]


def test_it_tells_forgetting_from_keeping_and_repeats_exactly(whole, model):
    methods = ["finetune:rate=0.01", "replay", "lda"]
    first, again = (
        compare(by_classes(whole), model.pretrained, order, seeds=(0, 1), takes=5)
        for order in (methods, methods[::-1])
    )
    assert first["lda"].accuracy > 0.8
    assert first["replay"].forgetting < 0.2 < first[methods[0]].forgetting
    for method in methods:
        np.testing.assert_array_equal(first[method].matrices, again[method].matrices)


def test_the_command_with_tasks(cli, folder, plain):
    arguments = "compare", folder / "a", "--model", plain, "--scenario", "task"
    record = cli(*arguments, "--strategy", "progressive,lda", "--strategy", "si", "--json").json
    assert record["lessons"] == [GESTURES[:2], GESTURES[2:4]]
    assert list(record["strategies"]) == ["progressive", "lda", "si"]
    assert record["strategies"]["progressive"]["backward_transfer"] == 0
    assert record["strategies"]["lda"]["accuracy"] > 0.8
    assert cli(*arguments, "--strategy", "lda").out.splitlines()[1].startswith("lda ")


@pytest.mark.host
def test_the_command_with_domains_and_a_picture(cli, folder, plain, tmp_path):
    pytest.importorskip("matplotlib")
    picture = tmp_path / "curves.png"
    arguments = "compare", folder, "--model", plain, "--scenario", "domain", "--picture", picture
    assert cli(*arguments, "--strategy", "lda", "--json").json["lessons"] == [GESTURES[:4]] * 2
    with Image.open(picture) as image:
        assert len(image.getcolors(1 << 20)) > 10
    assert "already exists" in cli(*arguments).refusal


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--strategy", "ewk"], "no strategy 'ewk'"),
        (["--strategy", "ewc:online"], "Cannot read"),
        (["--strategy", "ewc:speed=2"], "no setting 'speed'"),
        (["--strategy", "replay:batch=0"], "batch cannot be 0"),
        (["--strategy", "pathnet"], "--scenario task"),
        (["--scenario", "task", "--per-lesson", 1], "2 or more classes"),
        (["--scenario", "domain"], "people or rooms"),
        (["--picture", "curves.jpg"], ".png"),
    ],
)
def test_mistakes(cli, folder, plain, arguments, cause):
    assert cause in cli("compare", folder / "a", "--model", plain, *arguments).refusal
