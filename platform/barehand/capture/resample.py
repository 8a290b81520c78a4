"""Signals at other times than those they were sampled at."""

import numpy as np
from jaxtyping import Float, UInt8

from barehand_models.geometry.skeleton import MISSING

_ON_A_ROW = 1e-3


def neighbours(rows: Float[np.ndarray, "*times"], count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For fractional row numbers: the row before, the row after, and the latter's weight (NaN outside).

    A time on a row uses that row alone, so that it survives beside a gap.
    """
    rows = np.where(abs(rows - rows.round()) < _ON_A_ROW, rows.round(), rows)
    inside = (rows >= 0) & (rows <= count - 1)
    rows = np.where(inside, rows, 0)
    return np.floor(rows).astype(int), np.ceil(rows).astype(int), np.where(inside, rows % 1, np.nan)


def interpolate(values: Float[np.ndarray, "count ..."], rows: Float[np.ndarray, "*times"]) -> np.ndarray:
    """Linear, and NaN outside the signal or where either neighbour is missing: no gap is bridged."""
    before, after, weight = neighbours(rows, len(values))
    weight = weight.reshape(weight.shape + (1,) * (values.ndim - 1)).astype(values.dtype)
    return values[before] * (1 - weight) + values[after] * weight


def interpolate_state(
    state: UInt8[np.ndarray, "count points"], rows: Float[np.ndarray, " times"]
) -> np.ndarray:
    """Measured between two measured samples, missing beside a missing one, and otherwise filled."""
    before, after, weight = neighbours(rows, len(state))
    known = (state[before] != MISSING) & (state[after] != MISSING) & np.isfinite(weight)[:, None]
    return np.where(known, np.maximum(state[before], state[after]), MISSING).astype(np.uint8)
