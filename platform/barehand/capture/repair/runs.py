"""Stretches of consecutive frames."""

import numpy as np
from jaxtyping import Bool, Int


def runs(mask: Bool[np.ndarray, " frames"]) -> Int[np.ndarray, "runs 2"]:
    """The start and the stop of each stretch of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)
