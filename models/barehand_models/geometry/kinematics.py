"""Rigid motion of point sets."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float


class RigidMotion(NamedTuple):
    rotation: Float[np.ndarray, "*batch 3 3"]
    shift: Float[np.ndarray, "*batch 1 3"]

    def apply(self, points: Float[np.ndarray, "*batch n 3"]) -> Float[np.ndarray, "*batch n 3"]:
        return points @ self.rotation.mT + self.shift

    def undo(self, points: Float[np.ndarray, "*batch n 3"]) -> Float[np.ndarray, "*batch n 3"]:
        return (points - self.shift) @ self.rotation


def fit_rigid(
    source: Float[np.ndarray, "*batch n 3"],
    target: Float[np.ndarray, "*batch n 3"],
    weights: Float[np.ndarray, "*batch n"] | float = 1.0,
) -> RigidMotion:
    """The least-squares motion from `source` to `target` (Kabsch), from the points that are NaN in neither.

    Fewer than three such points do not fix the rotation; the caller decides whether that matters.
    """
    seen = np.isfinite(source[..., 0] + target[..., 0])
    share = (seen * weights)[..., None]
    share = share / np.maximum(share.sum(axis=-2, keepdims=True), 1e-30)
    source, target = np.where(seen[..., None], source, 0), np.where(seen[..., None], target, 0)
    source_centre, target_centre = share.mT @ source, share.mT @ target
    left, _, right = np.linalg.svd((share * (target - target_centre)).mT @ (source - source_centre))
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    rotation = left @ right
    return RigidMotion(rotation, target_centre - source_centre @ rotation.mT)
