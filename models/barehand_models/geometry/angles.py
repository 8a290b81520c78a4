"""Joint angles in the hand's own frame. Zero is a bone in line with the one before it.

Flexion is positive towards the palm (for the thumb, across it). A finger's abduction is positive towards the
thumb, and the thumb's is positive out of the palm. The bone before a knuckle is the line from the wrist.
"""

import numpy as np
from jaxtyping import Bool, Float

from barehand_models.geometry.skeleton import FINGER_JOINTS, FINGERS, from_wrist

ANGLES: tuple[tuple[str, str, str], ...] = tuple(
    (finger, joint, axis)
    for finger in FINGERS
    for base, middle, last in [("cmc", "mcp", "ip") if finger == "thumb" else ("mcp", "pip", "dip")]
    for joint, axis in [(base, "flexion"), (base, "abduction"), (middle, "flexion"), (last, "flexion")]
)

# How far a resting thumb is turned about its own length, from lying as the fingers do.
THUMB_ROLL = np.radians(60)
# The squared sine of the bend at which a thumb's own plane counts as much as the resting one.
_RESTING_WEIGHT = 0.05


def unit(vectors: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
    """Zero stays zero, and NaN stays NaN."""
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None]


def across(vectors: Float[np.ndarray, "*batch 3"], axis: Float[np.ndarray, "*batch 3"]) -> np.ndarray:
    """The unit direction of `vectors` at right angles to the unit `axis`."""
    return unit(vectors - np.vecdot(vectors, axis)[..., None] * axis)


def joint_angles(
    joints_mm: Float[np.ndarray, "*batch 21 3"], is_right: bool | Bool[np.ndarray, "*batch"]
) -> Float[np.ndarray, "*batch 20"]:
    """Degrees, in the order of ANGLES. Each needs its own bones, the wrist and any two knuckles."""
    # Turning space inside out makes a left hand a right one.
    joints = from_wrist(np.asarray(joints_mm, float)) * np.where(is_right, 1, -1)[..., None, None]
    fingers = joints[..., FINGER_JOINTS, :]
    ray, first, second, third = np.moveaxis(unit(np.diff(fingers, axis=-2, prepend=0)), -2, 0)
    palmar = across(_palm_normal(fingers[..., 1:, 0, :])[..., None, :], ray)
    radial = np.cross(ray, palmar)

    # Flexion comes first and abduction leaves its plane, so neither is singular in a fist.
    is_thumb = (np.arange(5) == 0)[:, None]
    towards, aside = np.where(is_thumb, -radial, palmar), np.where(is_thumb, palmar, radial)
    flexion = np.arctan2(np.vecdot(first, towards), np.vecdot(first, ray))
    abduction = np.arcsin(np.clip(np.vecdot(first, aside), -1, 1))

    hinge = across(
        np.where(is_thumb, np.cos(THUMB_ROLL) * radial + np.sin(THUMB_ROLL) * palmar, radial), first
    )
    hinge = np.where(is_thumb, _own_hinge(hinge, first, second, third), hinge)
    angles = np.stack([flexion, abduction, _bend(first, second, hinge), _bend(second, third, hinge)], axis=-1)
    return np.degrees(angles).reshape(*angles.shape[:-2], len(ANGLES))


def _palm_normal(knuckles: Float[np.ndarray, "*batch 4 3"]) -> Float[np.ndarray, "*batch 3"]:
    inner, outer = np.triu_indices(4, 1)
    normals = np.cross(knuckles[..., inner, :], knuckles[..., outer, :])
    return np.where(np.isnan(normals).all(axis=-2), np.nan, np.nansum(normals, axis=-2))


def _own_hinge(resting: np.ndarray, first: np.ndarray, second: np.ndarray, third: np.ndarray) -> np.ndarray:
    """A thumb rolls as it opposes, so its hinge is drawn smoothly to the plane in which it bends."""
    bends = np.nan_to_num([np.cross(first, second), np.cross(second, third)])
    return unit(_RESTING_WEIGHT * resting + (bends * np.vecdot(bends, resting)[..., None]).sum(axis=0))


def _bend(before: np.ndarray, after: np.ndarray, hinge: np.ndarray) -> np.ndarray:
    """Measured about the hinge, so that sideways noise does not read as flexion."""
    before, after = across(before, hinge), across(after, hinge)
    return np.arctan2(np.vecdot(np.cross(before, after), hinge), np.vecdot(before, after))
