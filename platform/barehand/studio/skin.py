"""Paint one person's skin, nails and sleeves."""

import cv2
import numpy as np

from barehand.studio.backgrounds import any_colour, pattern
from barehand.studio.curves import bell, look_up, noise, resample, smoothstep
from barehand.studio.hand_shapes import SKIN_LAYERS, HandShapes

CLOTH_ROWS = 96  # the sleeve's strip, below the skin
# The back of the hand in even white light, from the lightest skin to the darkest.
_TONES = np.array(
    [(212, 176, 162), (200, 157, 134), (178, 133, 104), (144, 102, 75), (104, 70, 53), (64, 45, 38)]
)


def skin_colour(tone: float) -> np.ndarray:
    """Linear albedo. Throughout the studio, linear light is the square of the value in a picture."""
    colour = resample(np.array(tone), np.linspace(0, 1, len(_TONES)), _TONES) / 255
    return np.square(colour).astype(np.float32)


def paint(shapes: HandShapes, rng: np.random.Generator, tone: float, jewellery: bool) -> list[np.ndarray]:
    """Textures of albedo and gloss for two hands, alike but for their moles and jewellery."""
    layer = dict(zip(SKIN_LAYERS, shapes.skin_layers, strict=True))
    albedo = _skin(shapes, layer, rng, tone)
    _paint_nails(albedo, layer, rng, tone)
    size = albedo.shape[:2]
    gloss = rng.uniform(0.4, 1.2) * (1 + 0.22 * noise(rng, size, 1.6)) * (1 - 0.7 * layer["crease"])
    cloth = np.square(pattern(rng, (CLOTH_ROWS, size[1]), plainness=0.6)) * 0.8
    texture = np.vstack(
        [np.dstack([albedo, gloss + 1.5 * layer["nail"]]), np.pad(cloth, ((0, 0), (0, 0), (0, 1)))],
        dtype=np.float32,
    )
    textures = [texture, texture.copy()]
    for skin in (texture[: size[0]] for texture in textures):
        _paint_moles(skin, layer["palm"] + layer["nail"], rng)
        if jewellery and rng.random() < 0.2:
            _cover(skin, layer["ring"], np.array([0.7, *[(0.5, 0.2), (0.7, 0.7)][rng.integers(2)], 4]))
        if jewellery and rng.random() < 0.15:
            strap = smoothstep(abs(shapes.texel_points_mm[..., 2] - 28) - rng.uniform(3, 11), 1, 0)
            _cover(skin, strap, np.append(any_colour(rng) ** 4, 1))
    return textures


def _skin(
    shapes: HandShapes, layer: dict[str, np.ndarray], rng: np.random.Generator, tone: float
) -> np.ndarray:
    size, age = layer["palm"].shape, rng.uniform(0.25, 1)
    back = 1 - layer["palm"]
    # Noise is laid on the resting hand, not on the texture, so that it runs across the texture's seams.
    x, y, z = np.moveaxis(shapes.texel_points_mm, -1, 0)
    places = np.stack([x + 0.7 * y + 128, z + 200], axis=-1).reshape(-1, 2)
    grains = [(22, 1), (5, 1), (13, 3.5), (11, 1)]
    fields = look_up(np.dstack([noise(rng, (400, 256), *grain) for grain in grains]), places)
    blotches, mottle, streams, flush = fields.T.reshape(-1, *size)
    veins = bell(streams, 0.2) * back * smoothstep(z, -85, -55) * smoothstep(blotches, -1.2, 0.6) * age
    relief = cv2.GaussianBlur(veins + age * layer["tendon"], (0, 0), 1.2)
    freckles = smoothstep(noise(rng, size, 2.2), 1.5, 2.6) * back * max(0, rng.normal(0, 0.35))

    # Each feature absorbs light as its pigment does: blood takes green and blue, melanin mostly blue.
    blood, melanin, shade = (0.08, 0.75, 0.65), (0.75, 1.0, 1.2), (1, 1, 1)
    features = [
        (layer["knuckle"], blood, rng.uniform(0.08, 0.35) * (1 - tone)),
        (layer["knuckle"], melanin, rng.uniform(0.06, 0.22) + 0.4 * tone),
        (layer["fingertip"], blood, rng.uniform(0.05, 0.28)),
        (layer["crease"], (0.75, 1.1, 1.15), 0.14 + 0.34 * age),
        (layer["palm"] * (1 + 0.7 * flush + 0.4 * mottle), blood, rng.uniform(0.04, 0.13)),
        (flush + 0.6 * mottle, blood, rng.uniform(0.03, 0.08)),
        (blotches + 0.4 * mottle, melanin, rng.uniform(0.03, 0.08)),
        (freckles, melanin, 1.0),
        (veins, (1.0, 0.55, 0.25), rng.uniform(0.08, 0.3)),
        (np.roll(relief, (1, 1), (0, 1)) - np.roll(relief, (-1, -1), (0, 1)) - 0.25 * relief, shade, 0.32),
        (noise(rng, size, 1.3), shade, 0.02 + 0.035 * age),
    ]
    absorbed = np.stack([where for where, _, _ in features], axis=-1) @ np.array(
        [np.multiply(pigment, amount) for _, pigment, amount in features], np.float32
    )
    albedo = np.tile(skin_colour(tone), (*size, 1))
    _cover(albedo, layer["palm"], skin_colour(0.04 + 0.52 * tone))
    return albedo * np.exp(rng.normal(0, (0.02, 0.025, 0.06)).astype(np.float32) - absorbed)


def _paint_nails(
    albedo: np.ndarray, layer: dict[str, np.ndarray], rng: np.random.Generator, tone: float
) -> None:
    nail = layer["nail"]
    rim = 4 * (blurred := cv2.GaussianBlur(nail, (0, 0), 0.8)) * (1 - blurred)
    if rng.random() < 0.1:
        _cover(albedo, nail, np.square(any_colour(rng)) * (1, 0.4, 0.5))
    else:
        _cover(albedo, nail, skin_colour(0.05 + 0.45 * tone) * (0.95, 0.86, 0.98))
        _cover(albedo, layer["nail_edge"] * rng.uniform(0.3, 0.9), np.array([0.68, 0.58, 0.5]))
    albedo *= 1 - rim[..., None] * np.array([0.16, 0.27, 0.27], np.float32)


def _paint_moles(skin: np.ndarray, spared: np.ndarray, rng: np.random.Generator) -> None:
    offsets = np.hypot(*np.mgrid[-5:6, -5:6])
    for _ in range(rng.poisson(14)):
        row, column = rng.integers(5, np.array(spared.shape) - 5)
        if spared[row, column] < 0.3:
            spot = smoothstep(offsets - rng.uniform(0.6, 2.4), 0.8, -0.8) * rng.uniform(0.4, 1)
            skin[row - 5 : row + 6, column - 5 : column + 6, :3] *= 1 - spot[..., None] * (0.68, 0.78, 0.8)


def _cover(image: np.ndarray, where: np.ndarray, colour: np.ndarray) -> None:
    chosen = where > 0
    image[chosen] += where[chosen, None] * (colour - image[chosen])
