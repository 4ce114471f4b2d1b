"""The kernels for few vectors against numpy in float64, at sizes that fill no block."""

import numpy as np
import pytest

from edge_cl.nn.products import FEW_VECTORS, products, squares, subtract_product

SIZES = [(0, 5), (3, 0), (1, 1), (2, 7), (4, 4), (7, 10), (FEW_VECTORS + 1, 6)]


def drawn(vectors, rows, dtype):
    rng = np.random.default_rng(0)
    return (
        rng.normal(size=(vectors, 37)).astype(np.float32),
        rng.integers(-32767, 32768, (rows, 37)).astype(dtype),
    )


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_products_and_squares_are_numpy_s(dtype):
    for size in SIZES:
        vectors, rows = drawn(*size, dtype)
        exact = rows.astype(float)
        np.testing.assert_allclose(products(vectors, rows), vectors @ exact.T, atol=0.1, rtol=1e-5)
        np.testing.assert_allclose(squares(rows), np.square(exact).sum(axis=1), rtol=1e-5)


@pytest.mark.parametrize("dtype", [np.float32, np.int16])
def test_a_product_is_subtracted_in_place(dtype):
    for size in SIZES:
        vectors, rows = drawn(*size, dtype)
        shares = vectors[:, : len(rows)] / np.float32(1e4)
        expected = vectors - shares @ rows.astype(float)
        subtract_product(vectors, shares, rows)
        np.testing.assert_allclose(vectors, expected, atol=1e-4)
