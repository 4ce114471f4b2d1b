import numpy as np
import pytest

from edge_cl.nn.blueprint import Blueprint, LayerSpec
from edge_cl.nn.network import BATCHED
from edge_cl.strategies import Lesson, named
from edge_cl.strategies.fused import fusable


@pytest.mark.parametrize("layer", [LayerSpec("conv", 7), LayerSpec("conv", 5, (1, 3), (2, 2))])
@pytest.mark.parametrize("method", [("lda", {}), ("ar1-replay", {"doubt": 0, "alpha": 3})])
def test_a_few_takes_score_as_they_do_among_many(layer, method):
    rng, blueprint = np.random.default_rng(0), Blueprint((4, 5, 6), 0.02, (layer,))
    latents = rng.integers(-200, 256, (BATCHED, 4, 5, 6)).clip(0).astype(np.uint8)
    latents[0] = 0
    strategy = named(method[0])(blueprint, **method[1])
    strategy.learn(Lesson(latents, np.arange(BATCHED) % 3, np.zeros(3, np.int64), 0))
    assert fusable(blueprint)
    np.testing.assert_allclose(
        strategy.scores(latents[:5]), strategy.scores(latents)[:5], atol=1e-4
    )
