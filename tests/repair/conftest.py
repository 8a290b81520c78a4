import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from barehand.capture.markers import Markers


@pytest.fixture(scope="session")
def wave():
    """Makes takes of a waving hand: four markers on its back, then three on each of four fingers."""

    def make(seed=0, seconds=8, rate_hz=120):
        rng = np.random.default_rng(seed)
        times = np.arange(seconds * rate_hz) / rate_hz

        def sway():
            return np.sin(2 * np.pi * rng.uniform(0.2, 1.8, 4) * times[:, None] + rng.uniform(0, 7, 4)).mean(
                1
            )

        points = [np.tile(at, (len(times), 1)) for at in ([-25, 0, 0], [28, 3, 0], [-12, 45, 6], [18, 38, 5])]
        for finger, size in enumerate([0.95, 1.1, 1.0, 0.8]):
            point, curl = np.array([22.0 * finger - 33, 75 * size, 0]), 0.35 + 0.3 * sway()
            for bone, length in enumerate([30, 34, 25], 1):
                point = point + size * length * np.column_stack(
                    [0 * curl, np.cos(bone * curl), -np.sin(bone * curl)]
                )
                points.append(point)
        turn = Rotation.from_rotvec(0.5 * np.column_stack([sway(), sway(), sway()])).as_matrix()
        shift = 120 * np.column_stack([sway(), sway(), sway()]) + [300, -200, 800]
        positions = rng.normal(np.stack(points, axis=1) @ turn + shift[:, None], 0.05)
        names = (*(f"back{i}" for i in range(4)), *(f"{finger}{i}" for finger in "BCDE" for i in (1, 2, 3)))
        return Markers(names, positions, float(rate_hz))

    return make
