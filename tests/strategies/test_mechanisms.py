"""Each method against itself with its mechanism switched off, or against fine-tuning."""

import numpy as np
import pytest

from edge_cl.nn.network import Network
from edge_cl.strategies.pathnet import modules_of

LONG = {"rate": 0.01, "min_steps": 150}


@pytest.fixture(scope="module")
def classes(world):
    return [world.lesson([2 * i, 2 * i + 1], [0] * (2 * i + 2), i) for i in range(3)]


@pytest.fixture(scope="module")
def tasks(world):
    return [world.lesson([2 * i, 2 * i + 1], np.arange(2 * i + 2) // 2, i) for i in range(3)]


def hidden(strategy):
    return strategy.network.parameters[: strategy.network.shared]


def drift(world, name, tasks, **settings):
    """How far later tasks move the first one's margins, as a share of their size."""
    latents, _ = world.takes([0, 1], 50, 9)
    before, after = (world.taught(name, given, **settings) for given in (tasks[:1], tasks))
    assert world.accuracy(after, [4, 5], among=[4, 5]) > 0.9
    old, new = (np.diff(strategy.scores(latents)[:, :2]) for strategy in (before, after))
    return np.abs(new - old).mean() / np.abs(old).mean()


def test_finetune_forgets(world, classes):
    strategy = world.taught("finetune", classes, **LONG)
    assert world.accuracy(strategy, [4, 5]) > 0.95
    assert world.accuracy(strategy, [0, 1, 2, 3]) < 0.6


@pytest.mark.parametrize("name", ["replay", "joint", "generative-replay"])
def test_replaying_keeps_old_classes(world, classes, name):
    assert world.accuracy(world.taught(name, classes, **LONG), range(6)) > 0.95


@pytest.mark.parametrize(
    ("name", "off"), [("replay", {"memory": 0}), ("generative-replay", {"generator_steps": 0})]
)
def test_nothing_to_replay_loses_them(world, classes, name, off):
    assert world.accuracy(world.taught(name, classes, **LONG, **off), range(6)) < 0.9


def test_generative_replay_stores_no_take_but_draws_each_class(world, classes):
    strategy = world.taught("generative-replay", classes)
    assert strategy.stored_takes() is None
    assert not any(array.dtype == np.uint8 for array in strategy.state().values())
    latents, labels = next(strategy.generated(200, np.random.default_rng(0)))
    distances = np.abs(latents[:, None] - 40 - world.patterns[:6]).sum(axis=(2, 3, 4))
    assert set(labels) == set(range(6))
    assert np.mean(distances.argmin(axis=1) == labels) > 0.9


@pytest.mark.parametrize(
    ("name", "on", "off"),
    [
        ("lwf", {}, {"old_weight": 0}),
        ("ewc", {"strength": 1e6}, {"strength": 0}),
        ("ewc", {"strength": 1e6, "online": 1}, {"strength": 0, "online": 1}),
        ("si", {}, {"strength": 0}),
    ],
)
def test_a_penalty_holds_the_old_task(world, tasks, name, on, off):
    assert drift(world, name, tasks, **LONG, **on) < drift(world, name, tasks, **LONG, **off) / 2


def test_lwf_warms_up_the_new_rows(world, tasks):
    brief = {"min_steps": 20, "epochs": 0}
    cold, warm = (world.taught("lwf", tasks[:2], warm_up=share, **brief) for share in (0, 1))
    start = world.taught("lwf", tasks[:2], rate=0, **brief).network.head[2:]
    moved = [np.linalg.norm(strategy.network.head[2:] - start) for strategy in (cold, warm)]
    assert moved[1] > 1.5 * moved[0]


def test_feature_extraction_changes_only_the_new_rows(world, classes):
    before, after = (world.taught("feature-extraction", classes[:n], **LONG) for n in (1, 3))
    old = before.network.parameters
    np.testing.assert_array_equal(after.network.parameters[: len(old)], old)
    assert world.accuracy(after, [4, 5], among=[4, 5]) > 0.9


@pytest.mark.parametrize("name", ["cwr", "ar1"])
def test_copied_rows_keep_old_classes(world, classes, name):
    before, after = (world.taught(name, classes[:n]) for n in (1, 3))
    np.testing.assert_array_equal(after.network.head[:2], before.network.head)
    assert world.accuracy(after, range(6)) > 0.5
    assert np.array_equal(hidden(after), hidden(before)) == (name == "cwr")


@pytest.mark.parametrize("si", [0, 1])
def test_ar1_stills_the_important_weights(world, classes, si):
    before, after = (world.taught("ar1", classes[:n], si=si) for n in (1, 2))
    saturated = before.plasticity.importance >= before.plasticity.cap
    moved = hidden(after) != hidden(before)
    assert before.plasticity.saturated == pytest.approx(0.1, abs=0.02)
    assert moved[~saturated].mean() > 0.9
    assert moved[saturated].any() == (not si)


@pytest.mark.parametrize(("name", "settings"), [("pathnet", {"modules": 3}), ("progressive", {})])
def test_isolated_tasks_stay_bit_identical(world, tasks, name, settings):
    latents, _ = world.takes(range(6), 10, 9)
    strategy = world.taught(name, tasks[:2], **settings)
    before = strategy.scores(latents)
    strategy.learn(tasks[2])
    np.testing.assert_array_equal(strategy.scores(latents)[:, :4], before)
    strategy.learn(world.lesson([0, 1, 6], [0, 0, 1, 1, 2, 2, 0]))
    np.testing.assert_array_equal(strategy.scores(latents)[:, 2:4], before[:, 2:])
    assert strategy.needs_task
    assert world.accuracy(strategy, [0, 1], among=[0, 1]) > 0.9


def test_tournaments_find_the_one_module_that_works(world, tasks):
    def found(seed, tournaments):
        sizes = {"layers": 1, "active": 1, "modules": 4, "population": 4, "tournament_steps": 3}
        strategy = world.taught("pathnet", [], tournaments=tournaments, rate=0.02, **sizes)
        rng = np.random.default_rng(seed)
        shape = Network(world.blueprint).feature_count + 1, 20
        bank = {(0, module): np.zeros(shape, np.float32) for module in range(4)}
        bank[0, 2] += rng.normal(0, 0.2, shape).astype(np.float32)  # the others pass no gradient
        path = strategy.evolve(tasks[0], bank, np.zeros((21, 2), np.float32), rng)
        return modules_of(path) == [(0, 2)]

    assert sum(found(seed, 20) for seed in range(8)) == 8
    assert sum(found(seed, 0) for seed in range(8)) <= 4


def test_a_new_column_leans_on_the_old_ones(world, tasks):
    strategy = world.taught("progressive", tasks[:2])
    latents, _ = world.takes([2, 3], 10, 9)
    before, state = strategy.scores(latents), strategy.state()
    strategy.restore(state | {"column/0": np.zeros_like(state["column/0"])})
    assert np.abs(strategy.scores(latents) - before)[:, 2:].mean() > 0.1
