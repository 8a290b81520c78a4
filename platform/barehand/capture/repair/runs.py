"""Choosing frames."""

import numpy as np
from jaxtyping import Bool, Int


def runs(mask: Bool[np.ndarray, " frames"]) -> Int[np.ndarray, "runs 2"]:
    """The start and the stop of each stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def spread(rows: np.ndarray, at_most: int) -> np.ndarray:
    """Evenly spaced rows, with the first and the last."""
    count = min(len(rows), at_most)
    return rows[np.arange(count) * (len(rows) - 1) // max(count - 1, 1)]
