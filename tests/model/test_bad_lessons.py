"""Lessons that must be refused, and their neighbours that must not."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.harm import share_reported
from edge_cl import Learner, LessonRefused, Take, UserError
from edge_cl.model.regression import recall


@pytest.fixture
def refusal(model_path):
    """The message for a lesson that fails, having changed neither the file nor the model."""

    def message(*lesson, **options):
        learner, saved = Learner.open(model_path), model_path.read_bytes()
        before = learner.model
        with pytest.raises(UserError) as caught:
            learner.learn(*lesson, **options)
        assert learner.model is before and model_path.read_bytes() == saved
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return message


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_values_that_are_not_numbers(refusal, model, simulated, value):
    takes = simulated(["wave"]).takes
    takes[3] = replace(takes[3], origin="fourth.csv")
    takes[3].values[2, 1] = value
    assert "fourth.csv" in refusal(takes, "wave", force=True)
    with pytest.raises(UserError, match=r"fourth\.csv holds NaN"):
        model.taught(takes, "wave", force=True)
    with pytest.raises(UserError, match=r"fourth\.csv holds NaN"):
        model.predict(takes)


@pytest.mark.parametrize(
    "take, cause",
    [
        (np.zeros((0, 6)), "empty"),
        (np.zeros((30, 6)), "constant"),
        (np.column_stack([np.arange(30), np.ones((30, 5))]), "constant"),
        (np.ones((8, 16, 16)), "not points"),
        (Take("image", np.eye(64, dtype=np.uint8)), "image data"),
    ],
)
def test_a_take_without_usable_content(refusal, simulated, take, cause):
    assert cause in refusal([*simulated(["wave"]).takes, take], "wave", force=True)


def test_an_empty_room_can_be_a_state_or_the_background(model):
    nothing = [Take("points", np.zeros((0, 6), np.float32))] * 6
    for name, kind in (("empty", "state"), ("background", None)):
        taught, _ = model.taught(nothing, name, kind=kind)
        assert taught.predict(nothing[:1])[0].label == name


def test_no_takes_or_the_wrong_labels(refusal, simulated):
    assert "no takes" in refusal([], "wave")
    assert "2 labels" in refusal(simulated(["wave"]).takes, ["a", "b"])
    assert "need labels" in refusal(simulated(["wave"]).takes)


def test_one_take_can_adapt_a_class_but_not_make_one(refusal, model, simulated):
    one = simulated(["wave"], 1).takes
    assert "single take" in refusal(one, "wave")
    assert "exactly alike" in refusal(one * 10, "wave")
    assert np.isfinite(model.taught(one, "wave", force=True)[0].scores(one)).all()
    assert model.taught(simulated(["push"], 1, seed=4).takes, "push")[1].adapted == ("push",)


def test_a_known_class_under_a_new_name(refusal, model, simulated):
    takes = simulated(["push"]).takes
    assert "'shove' cannot be told from those of 'push'" in refusal(takes, "shove")
    forced, report = model.taught(takes, "shove", force=True)
    assert "shove" in forced.names and "Forced" in report.lines()[-1]


def test_fresh_takes_of_a_known_class_are_caught_even_without_a_trunk(model, simulated):
    lessons = (simulated(["push"], seed=seed).takes for seed in range(1, 12))
    assert sum(bool(model.taught(takes, "shove", force=True)[1].faults) for takes in lessons) >= 10


def test_two_new_classes_of_the_same_takes(refusal, simulated):
    assert "cannot be told" in refusal(simulated(["wave"]).takes * 2, ["a"] * 10 + ["b"] * 10)


def test_a_mislabelled_batch(refusal, simulated):
    data = simulated(["circle", "push", "swipe_left"], seed=5)
    assert "'circle'" in refusal(data.takes[10:20], "circle")
    assert "refused" in refusal(data.takes, data.labels[10:] + data.labels[:10])
    assert "cannot be told" in refusal(data.takes, ["circle", "push", "swipe_left"] * 10)


def test_background_is_never_refused_for_its_likeness(model, simulated):
    takes = simulated(["push"], seed=5).takes
    assert not any("told" in f for f in model.taught(takes, "Background", force=True)[1].faults)


@pytest.mark.parametrize("memory", [800, 16])  # 4 takes a class are what 200 classes leave
def test_the_harm_of_a_double_is_that_on_takes_never_seen(model, simulated, memory):
    model, _ = model.switched(memory=memory).taught(simulated(["knock"]).takes, "knock")
    taught, report = model.taught(simulated(["knock"], seed=1).takes, "rap", force=True)
    fresh = model.latents(simulated(["knock"], 60, seed=2).takes)
    truth = share_reported(model, "knock", fresh) - share_reported(taught, "knock", fresh)
    assert report.faults and report.regression.harmed == ["knock"]
    assert truth > 0.2 and report.regression.per_class["knock"].drop == pytest.approx(
        truth, abs=0.25
    )
    assert any(line.startswith("Expect knock to fall") for line in report.lines())


def test_a_background_that_holds_a_gesture_shows_its_harm(model, simulated):
    takes = simulated(["push"], seed=5).takes + simulated(["wave"], 4).takes
    assert (
        "push" in model.taught(takes, "background", force=True)[1].record()["regression"]["harmed"]
    )


def test_a_take_that_is_left_out_fares_as_if_it_had_never_been_taught(model, simulated):
    takes = simulated(["wave"]).takes
    whole, rest = (model.taught(some, "wave")[0] for some in (takes, takes[1:]))
    first = model.latents(takes[:1])
    matches = whole.detector.left_out(model.pretrained.features(first), 3)
    (never_taught,), (learned,) = (m.detector.verdicts(first)[0].margins for m in (rest, whole))
    (left_out,), _ = whole.detector.margins(matches)
    assert left_out == pytest.approx(never_taught, abs=0.01) and learned > left_out + 0.02


def test_recall_is_at_the_model_s_threshold(model):
    latents = model.strategy.stored_of(0)
    assert recall(model, "circle", latents) > 0.9
    assert recall(model.configured(threshold=1.0), "circle", latents) == 0


def test_a_lesson_that_wrecks_an_old_class(model, simulated):
    with pytest.raises(LessonRefused, match="wrecks 'circle'") as caught:
        model.taught(simulated(["wave"], 200).takes, "circle")
    check = caught.value.report.regression
    assert check.per_class["circle"].after < 0.5 < check.per_class["circle"].before


def test_a_double_is_refused_where_no_takes_are_stored(model, simulated):
    with pytest.raises(LessonRefused, match="cannot be told from those of 'push'"):
        model.switched(memory=0).taught(simulated(["push"], seed=1).takes, "shove")


def test_ordinary_lessons_pass_and_are_checked(model, simulated):
    for gesture in ("swipe_right", "pull", "up", "down", "knock", "wave", "clap"):
        model, report = model.taught(simulated([gesture]).takes, gesture)
        assert report.regression.after >= 0.9
        assert not report.regression.harmed and not report.faults


def test_without_stored_takes_nothing_is_checked(model, simulated):
    for forgetful in (model.switched("finetune"), model.switched(memory=0)):
        _, report = forgetful.taught(simulated(["wave"]).takes, "wave")
        assert report.record()["regression"] is None
        assert "not checked" in report.lines()[1]
