"""The default learner's two systems, against plain references."""

from dataclasses import replace

import numpy as np
import pytest

from edge_cl.strategies import Lesson, named, scatter
from edge_cl.strategies.gaussian_head import GaussianHead

ONE_TASK = np.zeros(3, np.int64)


def gaussians(counts, width, seed=0, gap=1.0):
    """Features (N, 1, width) and labels. Most of the variance lies in ten directions."""
    world, rng = np.random.default_rng(99), np.random.default_rng(seed)
    means, mixing = gap * world.normal(size=(3, width)), world.normal(size=(10, width))
    labels = np.repeat(np.arange(len(counts)), counts)
    noise = rng.normal(size=(len(labels), 10)) @ mixing + rng.normal(size=(len(labels), width))
    return (means[labels] + noise).astype(np.float32)[:, None], labels


def rows_of(scatter):
    return np.vstack([scatter.leading, scatter.recent]) * scatter.steps[:, None]


def taught(features, labels, noise_credit=0.0):
    """One class a lesson."""
    head = GaussianHead.empty(features.shape[2], 0.3, noise_credit)
    for label in np.unique(labels):
        own = labels == label
        head = head.taught(features[own], labels[own], ONE_TASK[: label + 1], 0.6)
    return head


@pytest.mark.parametrize("count", [20, 50], ids=["as they came", "folded"])
def test_the_head_equals_lda_with_the_whole_matrix(count):
    features, labels = gaussians([count] * 3, 60)
    flat, halves = features[:, 0].astype(float), 2 * labels + np.arange(len(labels)) % 2
    deviations = flat - np.array([flat[halves == half].mean(0) for half in halves])
    pooled = deviations.T @ deviations / len(flat)
    inverse = np.linalg.inv(0.7 * pooled + 0.3 * np.trace(pooled) / 60 * np.eye(60))
    probes = gaussians([5] * 3, 60, seed=1)[0][:, 0]
    offsets = probes[:, None] - np.array([flat[labels == k].mean(0) for k in range(3)])
    expected = -0.5 * np.einsum("nkd,de,nke->nk", offsets, inverse, offsets)
    scores = taught(features, labels).scores(probes)
    np.testing.assert_allclose(scores - scores[:, :1], expected - expected[:, :1], atol=0.02)


def test_a_large_scatter_keeps_its_trace_and_leading_directions():
    rows = gaussians([700], 300)[0][:, 0]
    kept = scatter.Scatter.empty(300).added(rows, 700)
    assert len(kept.leading) == scatter.RANK
    assert kept.trace == pytest.approx(np.square(rows).sum(), rel=1e-4)
    leading = [np.linalg.svd(matrix, compute_uv=False)[:50] for matrix in (rows_of(kept), rows)]
    np.testing.assert_allclose(*leading, rtol=0.01)


def test_the_noise_credit_lets_few_takes_compete_with_many():
    lesson = gaussians([200, 200, 8], 400, gap=0.25)
    probes, truth = gaussians([200] * 3, 400, seed=1, gap=0.25)
    plain, repaid = (taught(*lesson, m).scores(probes[:, 0]).argmax(1) == truth for m in (0, 1))
    assert repaid[truth == 2].mean() > plain[truth == 2].mean() + 0.3
    assert repaid[truth < 2].mean() > 0.85


def test_three_new_takes_move_a_mean_of_hundreds():
    head = taught(*gaussians([300] * 3, 60))
    shifted = np.tile(head.means[1] + 10, (3, 1, 1))
    moved = head.taught(shifted, np.ones(3, np.int64), ONE_TASK, 0.6).means - head.means
    np.testing.assert_allclose(moved, np.outer([0, 10 * 0.6 * 3 / 5, 0], np.ones(60)), atol=1e-4)


def test_one_correction_moves_a_mean_little():
    head = taught(*gaussians([300] * 3, 60))
    moved = head.taught(head.means[None, 1:2] + 10, np.ones(1, np.int64), ONE_TASK, 0.6)
    np.testing.assert_allclose(moved.means[1] - head.means[1], 10 * 0.6 / 7, atol=1e-4)


def around(means, count, seed):
    labels = np.repeat(np.arange(len(means)), count)
    noise = np.random.default_rng(seed).normal(size=(len(labels), 1, len(means[0])))
    return (np.array(means)[labels, None] + noise).astype(np.float32), labels


def test_a_faint_take_of_an_emphatic_class_is_named_by_its_direction():
    head = taught(*around(np.diag([8, 8, 30]), 100, 0))
    faint = around([[0, 0, 12]], 50, 1)[0][:, 0]
    plain, angular = (replace(head, angular=w).scores(faint).argmax(1) == 2 for w in (0, 0.9))
    assert plain.mean() < 0.1 and angular.mean() > 0.9


def test_a_class_between_two_others_is_still_found():
    means = [[-12, 0], [0, 0], [12, 0]]
    head, (probes, truth) = (
        replace(taught(*around(means, 100, 0)), angular=0.9),
        around(means, 99, 1),
    )
    assert np.mean(head.scores(probes[:, 0]).argmax(1) == truth) > 0.97


def test_a_boundary_moves_away_from_the_class_of_fewer_takes():
    means, line = np.array([[-10.0, 0], [10, 0]]), np.linspace([-10, 0], [10, 0], 201, dtype="f4")

    def boundary(counts, shift):
        features, labels = around(means, max(counts), 0)
        rows = np.concatenate([np.flatnonzero(labels == k)[:n] for k, n in enumerate(counts)])
        head = replace(taught(features[rows], labels[rows]), angular=0.9, boundary_shift=shift)
        return line[head.scores(line).argmax(axis=1) == 1][0, 0]

    assert boundary((300, 10), 0.4) - boundary((300, 10), 0) == pytest.approx(-2.6, abs=0.3)
    assert boundary((10, 10), 0.4) == pytest.approx(boundary((10, 10), 0), abs=0.15)


@pytest.mark.parametrize("angular", [0, 0.9])
def test_a_shifted_boundary_leaves_each_class_its_own_mean(angular):
    """The class of two takes is far longer than the others, or close to one of them."""
    for new in ([0, 0, 200], [8, 0, 3]):
        features, labels = around([[8, 0, 0], [0, 8, 0], new], 300, 0)
        head = replace(taught(features[:602], labels[:602]), angular=angular, boundary_shift=0.99)
        assert head.scores(head.means).argmax(axis=1).tolist() == [0, 1, 2]


def test_the_scores_at_the_means_are_those_that_the_means_get():
    head = replace(taught(*gaussians([40, 20, 5], 60), 1.0), angular=0.9, boundary_shift=0.3)
    np.testing.assert_allclose(head.solution.at_means[0], head.scores(head.means), atol=1e-3)


def test_a_second_task_leaves_the_first_one_s_scores_alone():
    head = taught(*gaussians([20] * 3, 60))
    features, labels = gaussians([20, 20], 60, seed=2)
    probes = features[:, 0].copy()
    both = head.taught(features, labels + 3, np.array([0, 0, 0, 1, 1]), 0.6)
    np.testing.assert_allclose(both.scores(probes)[:, :3], head.scores(probes), atol=1e-3)


def two_forms(world, classes, count, seed):
    """Each class is a pattern or its negative, so all have the same mean."""
    latents, labels = world.takes(classes, count, seed)
    latents[::2] = 180 - np.minimum(latents[::2], 180)
    return latents, labels


def test_the_slow_system_learns_what_class_means_cannot(world):
    lesson = Lesson(*two_forms(world, [0, 1], 200, 0), np.zeros(2, np.int64), 0)
    probes, truth = two_forms(world, [0, 1], 200, 1)
    fast, both = (world.taught(name, [lesson]).scores(probes) for name in ("lda", "ar1-replay"))
    assert np.mean(fast.argmax(1) == truth) < 0.85
    assert np.mean(both.argmax(1) == truth) > 0.97


def test_the_slow_system_s_weight_does_not_depend_on_a_lesson_s_size(world):
    lessons = [
        Lesson(*two_forms(world, classes, count, seed), ONE_TASK[:known], seed)
        for seed, (classes, count, known) in enumerate(
            [([0, 1], 600, 2), ([2], 10, 3), ([0], 4, 3)]
        )
    ]
    strategy = world.taught("ar1-replay", [], memory=40, epochs=1)
    for lesson in lessons:
        strategy.learn(lesson)
        assert strategy.slow_weights.tolist() == [1] * len(lesson.class_tasks)


def test_the_slow_system_rests_for_a_task_of_which_the_head_is_sure(world):
    sure = world.lesson([0, 1], [0, 0])
    strategy = world.taught("ar1-replay", [sure], sharpness=0.2)
    assert strategy.slow_weights is None
    assert not strategy.plasticity.updates
    strategy.learn(Lesson(*two_forms(world, [2, 3], 100, 0), np.array([0, 0, 1, 1]), 0))
    assert strategy.slow_weights.tolist() == [0, 0, 1, 1]
    alone = world.taught("lda", [sure], sharpness=0.2).scores(sure.latents)
    np.testing.assert_allclose(strategy.scores(sure.latents)[:, :2], alone, atol=1e-3)


def test_after_a_rest_the_slow_system_learns_the_stored_takes_too(world):
    """The first class alone leaves no doubt, and the second brings only eight takes."""
    lessons = [
        Lesson(*two_forms(world, [label], count, label), ONE_TASK[: label + 1], 0)
        for label, count in enumerate([300, 8])
    ]
    probes, truth = two_forms(world, [0, 1], 100, 9)
    assert (
        np.mean(world.taught("ar1-replay", lessons).network.logits(probes).argmax(1) == truth) > 0.9
    )


def test_class_means_leave_out_the_varied_copies(world):
    lesson = world.lesson([0], [0])
    strategy = world.taught("lda", [lesson])
    expected = strategy.features(lesson.latents).mean(axis=0, keepdims=True)
    np.testing.assert_allclose(strategy.class_means(strategy.features, 1), expected, atol=1e-6)


@pytest.mark.parametrize("switch", ["si", "decay"])
def test_importances_and_decay_each_hold_the_layers_back(world, switch):
    base = world.taught("ar1-replay", [world.lesson([0, 1], [0, 0])], doubt=0)
    lesson, moves = replace(world.lesson([2], [0, 0, 0]), seed=1), []
    for on in (1, 0):
        strategy = named("ar1-replay")(world.blueprint, doubt=0, **{switch: on})
        strategy.restore(base.state())
        strategy.learn(lesson)
        shared = slice(base.network.shared)
        moved = strategy.network.parameters[shared] - base.network.parameters[shared]
        moves.append(np.sum(base.plasticity.importance * moved**2))
    assert moves[0] < 0.8 * moves[1]


def test_with_no_stored_takes_the_default_answers_as_lda(world):
    lessons = [world.lesson([0, 1], [0, 0]), world.lesson([2], [0, 0, 0])]
    probes = world.takes([0, 1, 2], 5, 7)[0]
    default = world.taught("ar1-replay", lessons, memory=0, doubt=0)
    assert default.stored_takes() is None
    np.testing.assert_array_equal(
        default.scores(probes), world.taught("lda", lessons).scores(probes)
    )


def test_a_large_lesson_of_identical_takes_gives_finite_scores():
    labels = np.repeat(np.arange(2), 600)
    features = np.eye(2, 30, dtype=np.float32)[labels, None]
    assert taught(features, labels).scores(np.eye(2, 30, dtype=np.float32)).argmax(1).tolist() == [
        0,
        1,
    ]


def test_a_lesson_in_blocks_gives_the_head_of_the_whole(monkeypatch):
    rng = np.random.default_rng(0)
    labels = np.repeat([0, 1], [150, 90])
    features = (rng.normal(size=(240, 2, 16)) + labels[:, None, None]).astype(np.float32)
    empty, tasks = GaussianHead.empty(16, 0.3, 1.0), np.zeros(2, np.int64)
    monkeypatch.setattr("edge_cl.strategies.gaussian_head.BLOCK_ROWS", 999)
    whole = empty.taught(features, labels, tasks, 0.6)
    monkeypatch.setattr("edge_cl.strategies.gaussian_head.BLOCK_ROWS", 64)
    blocks = empty.taught(features, labels, tasks, 0.6)
    np.testing.assert_allclose(blocks.means, whole.means, atol=1e-5)
    assert blocks.scatters[0].weight == pytest.approx(whole.scatters[0].weight)
    covariances = [
        rows.T @ rows / 100 for rows in (rows_of(head.scatters[0]) for head in (whole, blocks))
    ]
    np.testing.assert_allclose(*covariances, atol=0.1)
