import numpy as np
import pytest

from edge_cl.dataset import as_take
from edge_cl.model.detector import DEFAULT_THRESHOLD, confidence
from edge_cl.model.reference import Reference
from edge_cl.starters import starter
from firmware_bridge.simulator import perform
from tools.recordings import recordings


def margins(model, takes, task="default"):
    return next(v.margins for v in model.detector.verdicts(model.latents(takes)) if v.task == task)


@pytest.fixture(scope="module")
def knowing(simulated):
    data = simulated(["circle", "push"])
    return starter("ti-points", empty=True).taught(data.takes, data.labels)[0]


def test_confidence_rises_with_the_margin_through_the_default_threshold():
    values = [confidence(margin) for margin in (-1e3, -0.1, 0, 0.1, 1e3)]
    assert values == sorted(values)
    assert (values[0], values[2], values[4]) == (0, pytest.approx(DEFAULT_THRESHOLD), 1)


def test_what_varies_much_in_life_counts_for_little():
    rng = np.random.default_rng(0)
    life, gestures = rng.normal(size=(2, 400, 120)).astype(np.float32)
    life[:, 0] *= 100
    reference = Reference.fit(np.vstack([life, gestures]).__getitem__, 400, np.arange(400) % 4)
    probe = reference.centre + np.float32(np.arange(120) < 2)
    ((varying, steady, *_),) = reference.whitened(probe[None])
    assert abs(varying) < steady / 4
    restored = Reference.restored(reference.fitted())
    assert restored.whitened(probe[None])[0, :2] == pytest.approx([varying, steady], abs=0.02)


def test_forgetting_a_class_restores_every_margin(knowing, simulated):
    takes = simulated(["circle", "push", "wave"], count=3, seed=1).takes
    more = knowing.taught(simulated(["wave"]).takes, "wave")[0]
    assert margins(more, takes)[6:].min() > 0 > margins(knowing, takes)[6:].max()
    assert margins(more.without("wave"), takes) == pytest.approx(margins(knowing, takes), abs=1e-3)


def test_a_gesture_that_the_trunk_knows_does_not_count_against_itself(shared_data):
    root = shared_data("mtranssee").parent
    files = [file for file in recordings(root, "mtranssee", "train") if file.label == "push"]
    model = starter("ti-points", empty=True).taught(files[0].takes()[:10], "mine")[0]
    others = [take for file in files[10::10] for take in file.takes()]
    assert np.mean(margins(model, others) > 0) > 0.8


def test_another_tasks_classes_are_no_rivals(knowing, simulated):
    takes = simulated(["circle", "push"], count=3, seed=1).takes
    both = knowing.taught(simulated(["push"], seed=2).takes, "straight", task="shape")[0]
    assert margins(both, takes) == pytest.approx(margins(knowing, takes), abs=1e-3)


def test_background_silences_every_task(knowing, simulated):
    both = knowing.taught(simulated(["wave"]).takes, "hello", task="greeting")[0]
    waves = [as_take(perform("wave", 0, seed)) for seed in range(50, 60)]
    told = both.taught(waves, "background", task="default", force=True)[0]
    before, after = margins(both, waves, "greeting"), margins(told, waves, "greeting")
    assert np.median(after) < 0 < before.min()
