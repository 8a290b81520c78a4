"""Procedural pictures for walls, floors, cloth and clutter. Values are display RGB from 0 to 1."""

import cv2
import numpy as np

from barehand.studio.curves import noise, smoothstep


def any_colour(rng: np.random.Generator) -> np.ndarray:
    """Mostly muted, as rooms and clothes are, and often as warm as wood or skin."""
    hue = rng.uniform(10, 45) if rng.random() < 0.35 else rng.uniform(0, 360)
    colour = np.array([[[hue, rng.beta(1, 2.2), rng.uniform(0.08, 1)]]], np.float32)
    return cv2.cvtColor(colour, cv2.COLOR_HSV2RGB)[0, 0]


def pattern(rng: np.random.Generator, shape: tuple[int, int], plainness: float = 0.25) -> np.ndarray:
    """One material: plain, or grained, striped, checked or blotched."""
    first, second = any_colour(rng), any_colour(rng)
    rows, columns = np.ogrid[: shape[0], : shape[1]]
    heading, period = rng.uniform(0, np.pi), np.exp(rng.uniform(1.6, 4))
    cos, sin = 2 * np.pi / period * np.array([np.cos(heading), np.sin(heading)])
    along = (columns * cos).astype(np.float32) + (rows * sin).astype(np.float32)
    match -1 if rng.random() < plainness else rng.integers(4):
        case 0:
            share = 0.5 + 0.3 * np.sin(along + 1.5 * noise(rng, shape, 50)) + 0.12 * noise(rng, shape, 2, 15)
            second = first * rng.uniform(0.55, 0.85)
        case 1:
            share = smoothstep(np.sin(along) - rng.uniform(-0.7, 0.7), -0.3, 0.3)
        case 2:
            crosswise = (rows * cos).astype(np.float32) - (columns * sin).astype(np.float32)
            share = (smoothstep(np.sin(along), 0, 0.5) + smoothstep(np.sin(crosswise), 0, 0.5)) / 2
        case 3:
            share = smoothstep(noise(rng, shape, period) + 0.4 * noise(rng, shape, period / 3), -0.6, 0.6)
        case _:
            share = 0.08 + 0.04 * noise(rng, shape, 60)
    grain = 1 + rng.uniform(0, 0.06) * noise(rng, shape, rng.uniform(1.2, 4))
    channels = [(start + (end - start) * share) * grain for start, end in zip(first, second, strict=True)]
    return cv2.merge([channel.astype(np.float32) for channel in channels]).clip(0, 1)


def clutter(rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
    """Things of all sizes that hide each other, unevenly lit and perhaps out of focus."""
    image = (pattern(rng, shape) * 255).astype(np.uint8)
    size, upright = max(shape), rng.uniform(0, 180)
    palette = [any_colour(rng) * 255 for _ in range(6)]
    if rng.random() < 0.6:
        outline = cv2.boxPoints(
            (rng.uniform(0, shape[::-1]).tolist(), (rng.uniform(0.3, 1.5, 2) * size).tolist(), upright)
        )
        inside = cv2.fillConvexPoly(np.zeros(shape, np.uint8), outline.astype(np.int32), (1,))
        cv2.copyTo((pattern(rng, shape) * 255).astype(np.uint8), inside, image)
    for radius in np.sort(size * 0.02 / rng.uniform(0.003, 1, int(rng.uniform(0, 9) ** 2)) ** 0.6)[::-1]:
        colour = (palette[rng.integers(len(palette))] * rng.uniform(0.6, 1.3)).tolist()
        centre, kind = rng.uniform(0, shape[::-1]).tolist(), rng.random()
        sides = (radius * 6, radius / 5 + 1) if kind > 0.75 else (2 * radius, radius * rng.uniform(0.6, 3))
        box = centre, sides, upright + (90 * rng.integers(2) if rng.random() < 0.6 else rng.uniform(0, 180))
        if kind < 0.3:
            cv2.ellipse(image, box, colour, -1, cv2.LINE_AA)
        else:
            cv2.fillConvexPoly(image, cv2.boxPoints(box).astype(np.int32), colour, cv2.LINE_AA)
    light = (
        1 + rng.uniform(0.03, 0.2) * (noise(rng, shape, size / 2) + 0.3 * noise(rng, shape, size / 12))
    ) / 255
    blurred = cv2.GaussianBlur(image, (0, 0), 0.3 + rng.exponential(0.7))
    return (blurred * cv2.merge([light] * 3)).clip(0, 1)
