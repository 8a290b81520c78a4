"""Which markers move together, learnt from the distances between them."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Bool, Float, Int

SAMPLE_FRAMES = 300
# Nothing is trusted to be stiffer than this: cameras are noisy, and skin stretches.
MIN_SLACK_MM, MIN_SLACK_AT_100_MM = 0.2, 1.4
# What is assumed of a pair that was seen together only for a moment.
UNKNOWN_SLACK_SHARE, UNKNOWN_FRAMES = 0.15, 10
LONE_SPACING_MM = 50
REACH_SPACINGS = 6


@dataclass(frozen=True)
class Neighbours:
    distance_mm: Float[np.ndarray, "markers markers"]  # NaN if never seen together
    slack_mm: Float[np.ndarray, "markers markers"]  # how much it varies; infinite for those, and for itself
    tightest: Int[np.ndarray, "markers markers"]  # for each marker, all of them in order of slack
    spacing_mm: Float[np.ndarray, " markers"]  # to the nearest marker: the scale of a finger, or of a thigh

    def together(self) -> Bool[np.ndarray, "markers markers"]:
        """Which markers ride on the same hand, or limb, as each one."""
        spacing = self.spacing_mm[:, None]
        tied = (self.slack_mm < spacing) & (self.distance_mm < REACH_SPACINGS * spacing)
        return tied | np.eye(len(spacing), dtype=bool)


def find_neighbours(sample_mm: Float[np.ndarray, "frames markers 3"]) -> Neighbours:
    """Uses medians, so that swapped stretches do not spoil the distances by which they are found."""
    count = sample_mm.shape[1]
    distance, slack = np.full((count, count), np.nan), np.full((count, count), np.inf)
    for marker in range(1, count):
        distances = np.linalg.norm(sample_mm[:, :marker] - sample_mm[:, marker, None], axis=-1)
        seen = np.isfinite(distances).sum(axis=0)
        usual = _median(distances, seen)
        share = UNKNOWN_SLACK_SHARE * UNKNOWN_FRAMES / (UNKNOWN_FRAMES + seen**2)
        spread = 1.48 * _median(np.abs(distances - usual), seen) + share * usual
        spread += MIN_SLACK_MM + MIN_SLACK_AT_100_MM * np.sqrt(usual / 100)
        distance[marker, :marker] = distance[:marker, marker] = usual
        slack[marker, :marker] = slack[:marker, marker] = np.where(seen, spread, np.inf)
    spacing = np.nan_to_num(np.fmin.reduce(distance, axis=1), nan=LONE_SPACING_MM)
    # Some files hold a marker twice, which says nothing of the scale.
    spacing = np.maximum(spacing, max(np.median(spacing) / 2, 5))
    return Neighbours(distance, slack, np.argsort(slack, axis=1), spacing)


def _median(values: np.ndarray, seen: np.ndarray) -> np.ndarray:
    return np.take_along_axis(np.sort(values, axis=0), seen[None] // 2, axis=0)[0]
