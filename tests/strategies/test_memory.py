import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from edge_cl.strategies.memory import ReplayMemory
from edge_cl.strategies.sampling import balanced_draws, shuffled_draws, varied


def added(memory, label, count, mark=0):
    """Each take holds its label, a mark for its lesson and its own number."""
    latents = np.array([[label, mark, i % 256] for i in range(count)], np.uint8)[:, None, None]
    return memory.added(latents, np.full(count, label), np.random.default_rng(mark))


@settings(deadline=None, derandomize=True, max_examples=40)
@given(st.integers(0, 60), st.lists(st.tuples(st.integers(0, 5), st.integers(1, 40)), min_size=1))
def test_it_is_bounded_balanced_and_only_cuts_untaught_classes_short(capacity, lessons):
    memory, offered = ReplayMemory(capacity), 0
    for wanted, count in lessons:
        label = min(wanted, len(memory.takes))
        before, memory, offered = memory, added(memory, label, count), offered + count
        assert len(memory) == min(capacity, offered)
        for c, takes in enumerate(memory.takes):
            assert (takes[..., 0] == c).all()
            if c != label:
                np.testing.assert_array_equal(takes, before.takes[c][: len(takes)])
                if len(takes) < len(before.takes[c]):
                    assert len(takes) >= max(map(len, memory.takes)) - 1


def test_lessons_on_a_class_share_its_slots_also_after_it_shrinks():
    memory = ReplayMemory(60)
    for mark in range(3):
        memory = added(memory, 0, 100, mark)
    assert np.bincount(memory.takes[0][:, 0, 0, 1]).tolist() == [20, 20, 20]
    memory = added(memory, 1, 100)
    assert np.bincount(memory.takes[0][:, 0, 0, 1]).tolist() == [10, 10, 10]


def test_the_200th_lesson_on_a_class_still_gets_in():
    memory = ReplayMemory(40)
    for mark in range(200):
        memory = added(memory, 0, 10, mark)
    assert np.sum(memory.takes[0][..., 1] == 199) >= 5


def test_no_capacity_stores_nothing_and_a_smaller_one_trims():
    assert added(ReplayMemory(0), 0, 5).stored is None
    state = added(added(ReplayMemory(50), 0, 30), 1, 4).state()
    assert [len(takes) for takes in ReplayMemory(10).restored(state).takes] == [6, 4]
    assert ReplayMemory(0).restored(state).stored is None


def test_draws():
    rng = np.random.default_rng(0)
    assert np.bincount(shuffled_draws(7, 7, 3, rng).ravel()).tolist() == [3] * 7
    labels = rng.permutation(np.repeat([0, 2, 5], [100, 1, 9]))
    draws = balanced_draws(labels, 50, 6, rng)
    assert all(sorted(row) == [0, 0, 2, 2, 5, 5] for row in labels[draws].tolist())
    assert set(np.flatnonzero(labels == 5)) <= set(draws.ravel())


def test_a_take_comes_as_itself_or_any_of_its_variants(world):
    lesson = world.lesson([0], [0])
    drawn = varied(lesson, np.full(50, 3), np.random.default_rng(0))
    forms = [lesson.latents[3], *lesson.variants[3]]
    assert {take.tobytes() for take in drawn} == {form.tobytes() for form in forms}
