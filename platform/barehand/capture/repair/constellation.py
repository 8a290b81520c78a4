"""Recognises a hand that comes back into view with none of its labels."""

import numpy as np
from jaxtyping import Float
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from barehand_models.geometry.kinematics import fit_rigid

STEPS = 5
CLOSE_SPACINGS = 0.3


def match_constellation(
    poses_mm: Float[np.ndarray, "poses labels 3"], points_mm: Float[np.ndarray, "points 3"], spacing_mm: float
) -> dict[int, int]:
    """The label of each point that one of the known poses, moved rigidly, can explain.

    Each pose starts with its most central marker on each point in turn, and is drawn to the nearest points.
    """
    from_centre = np.linalg.norm(poses_mm - np.nanmean(poses_mm, axis=1, keepdims=True), axis=-1)
    central = poses_mm[np.arange(len(poses_mm)), np.nanargmin(from_centre, axis=1)]
    trials = (poses_mm - central[:, None] + points_mm[:, None, None]).reshape(-1, *poses_mm.shape[1:])
    for step in range(STEPS + 1):
        distances = np.nan_to_num(cdist(trials.reshape(-1, 3), points_mm), nan=1e9).reshape(
            *trials.shape[:2], -1
        )
        closeness = 1 / (1 + (distances / (CLOSE_SPACINGS * spacing_mm)) ** 2)
        if step < STEPS:
            trials = fit_rigid(
                trials, points_mm[closeness.argmax(axis=2)], np.sqrt(closeness.max(axis=2))
            ).apply(trials)
    best = closeness.max(axis=1).sum(axis=1).argmax()
    labels, points = linear_sum_assignment(closeness[best], maximize=True)
    near = distances[best, labels, points] < spacing_mm
    return dict(zip(points[near].tolist(), labels[near].tolist(), strict=True))
