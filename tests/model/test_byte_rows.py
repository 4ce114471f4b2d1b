import numpy as np

from edge_cl.model.byte_rows import BLOCK_ROWS, ByteRows


def test_rows_and_their_products_are_those_of_the_floats_within_the_rounding():
    rng = np.random.default_rng(0)
    count = 2 * BLOCK_ROWS + 5
    floats = (rng.normal(size=(count, 40)) * rng.uniform(1e-3, 1e3, (count, 1))).astype("f4")
    floats[3] = 0
    rows = ByteRows(*floats.shape)
    rows[:] = floats
    rounded = rows[:]
    assert (np.abs(rounded - floats) <= np.abs(floats).max(axis=1, keepdims=True) / 253).all()
    left, right = rng.normal(size=(3, count)).astype("f4"), rng.normal(size=(3, 40)).astype("f4")
    np.testing.assert_allclose(left @ rows, left @ rounded, atol=0.05)
    np.testing.assert_allclose(right @ rows.T, right @ rounded.T, atol=0.05)
