"""The paper's solver: each joint lies under its marker, by half the flat hand's thickness there."""

import numpy as np
from jaxtyping import Float

from barehand.capture.marker_set import NAIL, PLACES
from barehand.capture.solver.hand import FlatHand, MarkedHand, SolvedHand
from barehand_models.geometry.angles import across, unit
from barehand_models.geometry.kinematics import fit_rigid
from barehand_models.geometry.skeleton import (
    FILLED,
    FINGER_JOINTS,
    JOINT_COUNT,
    MEASURED,
    MISSING,
    WRIST,
    bone_lengths,
)

# A thumb on a table lies partly on its side.
FLAT_THUMB_ROLL = np.radians(45)
_TRIANGLE = ("wrist_radial", "wrist_ulnar", "wrist_back")
_OVER_JOINTS = [
    name for name, place in PLACES.items() if place.finger >= 0 and place.along in (0, 1, 2, NAIL)
]


def can_solve_by_offsets(hand: MarkedHand, flat: FlatHand) -> bool:
    in_both = {place.name for place, height in zip(hand.places, flat.heights_mm, strict=True) if height > 0}
    return in_both >= {*_TRIANGLE, *_OVER_JOINTS}


def depth_mm(height_mm: np.ndarray, radius_mm: float, roll: float = 0) -> np.ndarray:
    """From a marker's centre to the axis of a round finger that lies on the table, rolled by `roll`."""
    return (height_mm + radius_mm) / (1 + np.cos(roll))


def solve_by_offsets(hand: MarkedHand, flat: FlatHand) -> SolvedHand:
    markers = hand.positions_mm
    chains = np.array([hand.at(place) for place in _OVER_JOINTS]).reshape(5, 4)
    triangle = np.array([hand.at(place) for place in _TRIANGLE])
    # The triangle alone is small and slides with the wrist's skin, so the knuckles help to turn the frame.
    palm = np.flatnonzero(hand.on_palm)
    motion = fit_rigid(flat.positions_mm[palm], markers[:, palm])
    motion.rotation[(hand.state[:, palm] != MISSING).sum(axis=1) < 3] = np.nan

    joints = np.empty((len(markers), JOINT_COUNT, 3))
    flat_wrist = flat.positions_mm[triangle[:2]].mean(axis=0)
    wrist = markers[:, triangle[:2]].mean(axis=1)
    wrist = np.where(np.isnan(wrist), motion.apply(flat_wrist)[:, 0], wrist)
    joints[:, WRIST] = wrist - motion.rotation @ flat.up * depth_mm(
        flat.heights_mm[triangle[:2]].mean(), hand.radius_mm
    )
    for finger, chain in enumerate(chains):
        lying = flat.positions_mm[chain]
        forward = across(lying[-1] - lying[0], flat.up)
        roll = 0 if finger else FLAT_THUMB_ROLL
        back = np.cos(roll) * flat.up + np.sin(roll) * np.cross(flat.up, forward)
        offsets = -back * depth_mm(flat.heights_mm[chain], hand.radius_mm, roll)[:, None]
        hinge = np.cross(forward, back)
        local = np.matvec(_joint_frames(flat_wrist, lying, hinge), offsets)
        frames = _joint_frames(wrist, markers[:, chain], motion.rotation @ hinge)
        joints[:, FINGER_JOINTS[finger]] = markers[:, chain] + np.vecmat(local, frames)

    measured = hand.state == MEASURED
    own_measured = np.column_stack([measured[:, triangle[:2]].all(axis=1), measured[:, chains.ravel()]])
    state = np.where(np.isnan(joints[..., 0]), MISSING, np.where(own_measured, MEASURED, FILLED))
    lengths = bone_lengths(joints)
    residual = np.full(hand.state.shape, np.nan)
    residual[:, chains.ravel()] = np.abs(lengths - np.nanmedian(lengths, axis=0))
    return SolvedHand(joints, state.astype(np.uint8), residual)


def _joint_frames(
    wrist: Float[np.ndarray, "*frames 3"],
    chain: Float[np.ndarray, "*frames 4 3"],
    hinge: Float[np.ndarray, "*frames 3"],
) -> Float[np.ndarray, "*frames 4 3 3"]:
    """Rows: the hinge, forward and back. The skin over a joint faces midway between its two bones."""
    bones = unit(np.diff(chain, axis=-2, prepend=wrist[..., None, :]))
    before, after = bones, np.concatenate([bones[..., 1:, :], bones[..., -1:, :]], axis=-2)
    forward = unit(np.where(np.isnan(before), after, before) + np.where(np.isnan(after), before, after))
    sideways = across(hinge[..., None, :], forward)
    return np.stack([sideways, forward, np.cross(sideways, forward)], axis=-2)
