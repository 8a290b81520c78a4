"""Light as a few distant sources: several close together make one soft lamp, and the rest are the room."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from barehand_models.geometry.angles import across, unit

KEY_SOURCES = 4  # the first sources are the main lamp
SHADOW_TILE = 3  # the first SHADOW_TILE² sources lie overhead and cast shadows on the background
_SKY = np.array([(0.1, 1, 0.1), (-0.7, 0.7, 0.35), (0.65, 0.7, -0.4)])
_WALLS = np.array(
    [(1, 0.15, 0.5), (-1, 0.15, -0.5), (0.4, 0.1, -1), (-0.4, 0.1, 1), (0.5, -1, 0), (-0.5, -1, 0)]
)


@dataclass(frozen=True)
class Lighting:
    directions: Float[np.ndarray, "sources 3"]  # towards each source
    colours: Float[np.ndarray, "sources 3"]  # linear
    bounce: Float[np.ndarray, " 3"]  # the light that reaches even a crevice

    @property
    def key_direction(self) -> np.ndarray:
        return unit(self.directions[:KEY_SOURCES].sum(axis=0))

    @property
    def key_colour(self) -> np.ndarray:
        return self.colours[:KEY_SOURCES].sum(axis=0)

    @property
    def key_share(self) -> float:
        """How much of the light from overhead is the main lamp's."""
        return float(self.key_colour.sum() / self.colours[: SHADOW_TILE**2].sum())

    def falling_on(self, normals: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
        """With no shadows."""
        return np.maximum(normals @ self.directions.T, 0) @ self.colours + self.bounce


def draw_lighting(rng: np.random.Generator, warmth: float, spread: float, front: np.ndarray) -> Lighting:
    """Lamps within about `spread` of the direction `front`, exposed for a surface that faces it."""
    corners = np.array([(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)])
    key, fill = (
        unit(front + spread * rng.uniform(0.2, 1) * across(rng.normal(size=3), front)) for _ in range(2)
    )
    lamps = [key + rng.uniform(0.04, 0.2) * corners, fill + 0.15 * corners[:2]]
    directions = unit(np.concatenate([*lamps, _SKY, _WALLS]))
    room = rng.uniform(0.15, 0.85)
    powers = np.repeat(
        [1 / 4, rng.uniform(0, 0.25), room / 5, room / 6], [KEY_SOURCES, 2, len(_SKY), len(_WALLS)]
    )
    warmths = warmth + np.repeat(rng.normal(0, 0.07, 3), [KEY_SOURCES, 2, len(_SKY) + len(_WALLS)])
    colours = powers[:, None] * np.exp(np.outer(warmths, (1, 0, -1.2)) + rng.normal(0, 0.025, 3))
    bounce = colours.sum(axis=0) * 0.04
    gain = rng.uniform(0.8, 1.45) / Lighting(directions, colours, bounce).falling_on(front).max()
    return Lighting(*(part.astype(np.float32) for part in (directions, colours * gain, bounce * gain)))


def develop(light: np.ndarray) -> np.ndarray:
    """Linear light as display values from 0 to 255, with a soft shoulder in place of clipping."""
    light = np.maximum(light, 0)
    return 255 * np.sqrt(light / np.sqrt(np.sqrt(1 + np.square(np.square(light)))))
