"""Tracks cut wherever they might pass to another marker: at jumps, and at all but the briefest gaps."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy.ndimage import median_filter

UNLABELLED = -1
BRIDGED_S = 0.05
JUMP_NOISES, JUMP_SPACINGS = 10, (0.15, 0.5)


class Piece(NamedTuple):
    column: int
    frames: Int[np.ndarray, " samples"]
    label: int  # the one it came with, or UNLABELLED


def cut(track_mm: Float[np.ndarray, "frames 3"], spacing_mm: float, rate_hz: float) -> list[np.ndarray]:
    """The frames of each piece. A needless cut costs only time, since a piece prefers its own label."""
    frames = np.flatnonzero(np.isfinite(track_mm[:, 0]))
    if len(frames) < 2:
        return [frames] if len(frames) else []
    elapsed, steps = np.diff(frames), np.diff(track_mm[frames], axis=0).T
    # A median of five is blind to a jump there and back, and follows real motion however fast.
    velocity = np.array([median_filter(axis, 5, mode="constant") for axis in steps / elapsed])
    surprise = np.linalg.norm(steps - velocity * elapsed, axis=0)
    limit = np.clip(JUMP_NOISES * np.median(surprise), *np.multiply(JUMP_SPACINGS, spacing_mm))
    breaks = (surprise > limit) | (elapsed > 1 + BRIDGED_S * rate_hz)
    return np.split(frames, np.flatnonzero(breaks) + 1)
