import numpy as np
import pytest

from edge_cl.radar import encoders
from edge_cl.radar.take import Take

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.host


def moving(speeds_mps, start_s=0.0):
    rows = [(start_s + 0.1 * i, 0, 2, 0, speed, 5) for i, speed in enumerate(speeds_mps)]
    return Take("points", np.repeat(np.array(rows, np.float32).reshape(-1, 6), 4, axis=0))


def first_labels(takes, labels, **options):
    from edge_cl.host.minibatches import Minibatches

    rng = np.random.default_rng(0)
    batches = Minibatches(encoders.fit(takes), takes, np.array(labels), rng, **options)
    return batches.classes, next(iter(batches))[1]


def test_spliced_takes_get_classes_that_no_real_take_has():
    classes, labels = first_labels([moving([1] * 9), moving([-1] * 9)], [0, 1])
    assert classes == 2 * 16 + 4 * 4
    assert labels[32:].max() < 32 <= labels[:32].min()
    assert labels.max() < classes


def test_a_full_retrain_sees_only_the_real_classes():
    classes, labels = first_labels([moving([1] * 9), moving([-1] * 9)], [0, 1], invented=False)
    assert (classes, set(labels)) == (2, {0, 1})


def test_many_classes_do_not_square_the_output_layer():
    classes, labels = first_labels([moving([1] * 9)] * 200, range(200))
    assert labels.max() < classes < 200 * 20


def test_takes_with_nothing_moving_can_be_trained_on():
    _, labels = first_labels([moving([]), moving([0] * 5), moving([1])], range(3), invented=False)
    assert set(labels) == {0, 1, 2}


def test_trimming_drops_faint_ends_and_keeps_a_pause():
    from edge_cl.host.stream_views import trimmed

    kept = trimmed(moving([0.2, 1, 1, 0, -1, 0.2, 0]), peak_share=0.1)
    assert kept.values[::4, 4].tolist() == [1, 1, 0, -1]


@pytest.mark.parametrize("seed", range(5))
def test_a_bystander_moves_near_the_take_and_during_it(seed):
    from edge_cl.host.stream_views import beside

    take, other = moving([2] * 10, start_s=50), moving([0.3] * 40)
    before = other.values.copy()
    both = beside(take, other, np.random.default_rng(seed)).values
    own, extra = both[both[:, 4] == 2], both[both[:, 4] < 2]
    assert np.array_equal(own, take.values)
    assert np.array_equal(other.values, before)
    assert (np.diff(both[:, 0]) >= 0).all()
    assert 50 <= extra[:, 0].min() <= extra[:, 0].max() < 50.91
    assert 0.3 <= np.linalg.norm(extra[0, 1:4] - (0, 2, 0)) <= 1.3


def test_muon_keeps_the_directions_of_a_gradient_and_evens_out_their_sizes():
    from edge_cl.host.muon import orthogonalised

    left, _, right = np.linalg.svd(np.random.default_rng(0).normal(size=(8, 30)), False)
    gradient = left * np.geomspace(1, 50, 8) @ right
    sizes = left.T @ orthogonalised(torch.from_numpy(gradient)).numpy() @ right.T
    assert np.allclose(sizes, np.diag(sizes.diagonal()), atol=1e-6)
    assert 0.6 < sizes.diagonal().min() <= sizes.diagonal().max() < 1.25
