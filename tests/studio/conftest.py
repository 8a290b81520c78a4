import numpy as np
import pytest

from barehand.studio.hand import make_hands
from barehand.studio.hand_shapes import load_shapes


@pytest.fixture(scope="session")
def people(hand_shapes):
    shapes = load_shapes(hand_shapes)
    return [make_hands(shapes, np.random.default_rng(seed), seed / 3, jewellery=False) for seed in range(4)]
