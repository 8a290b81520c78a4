"""Pose errors. A joint whose label is NaN counts in none of them."""

import numpy as np
from jaxtyping import Float

Distances = Float[np.ndarray, "hands 21"]


def distances(predicted: np.ndarray, true: np.ndarray) -> Distances:
    return np.linalg.norm(predicted - true, axis=-1)


def mpjae(predicted_deg: np.ndarray, true_deg: np.ndarray) -> float:
    """Mean joint angle error in degrees, the short way round."""
    return float(np.nanmean(np.abs((predicted_deg - true_deg + 180) % 360 - 180)))


def pck(errors: Distances, thresholds: Float[np.ndarray, " steps"]) -> Float[np.ndarray, " steps"]:
    """The share of joints within each threshold."""
    labelled = np.sort(errors[np.isfinite(errors)])
    return np.searchsorted(labelled, thresholds, side="right") / len(labelled)


def auc(errors: Distances, low: float, high: float) -> float:
    """The area under PCK between two thresholds, as a share of the most that it can be."""
    thresholds = np.linspace(low, high, 100)
    return float(np.trapezoid(pck(errors, thresholds), thresholds) / (high - low))


def epe(errors: Distances) -> tuple[float, float]:
    """Mean and median end-point error, each taken per joint and then averaged."""
    labelled = errors[:, np.isfinite(errors).any(axis=0)]
    return float(np.nanmean(labelled, axis=0).mean()), float(np.nanmedian(labelled, axis=0).mean())
