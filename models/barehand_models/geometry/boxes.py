"""Square hand boxes: centre x, centre y and side."""

import numpy as np
from jaxtyping import Float

FOUND_SCORE = 0.45  # a locator's score from which a box counts as a hand
SAME_HAND_OVERLAP = 0.4


def overlap(first: Float[np.ndarray, "n 3"], second: Float[np.ndarray, "m 3"]) -> Float[np.ndarray, "n m"]:
    """Intersection over union."""
    a, b = first[:, None], second[None]
    high = np.minimum(a[..., :2] + a[..., 2:3] / 2, b[..., :2] + b[..., 2:3] / 2)
    low = np.maximum(a[..., :2] - a[..., 2:3] / 2, b[..., :2] - b[..., 2:3] / 2)
    shared = (high - low).clip(0).prod(axis=-1)
    return shared / (a[..., 2] ** 2 + b[..., 2] ** 2 - shared)


def match(first: np.ndarray, second: np.ndarray, least: float = SAME_HAND_OVERLAP) -> list[tuple[int, int]]:
    """Pairs of boxes, best overlap first, each box used once."""
    overlaps, pairs = overlap(first, second), []
    while overlaps.size and overlaps.max() >= least:
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        pairs.append((int(row), int(column)))
        overlaps[row], overlaps[:, column] = -1, -1
    return pairs


def found_hands(
    candidates: Float[np.ndarray, "candidates 5"], least: float = FOUND_SCORE
) -> Float[np.ndarray, "hands 5"]:
    """The locator's candidates (box, right, score; best first) that are hands, less repeats of one hand."""
    hands = candidates[candidates[:, 4] >= least]
    return hands[~np.tril(overlap(hands, hands) > 0.5, k=-1).any(axis=1)]
