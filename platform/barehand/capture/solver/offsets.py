"""The paper's solver: each joint lies under its marker, by half the flat hand's thickness there."""

import numpy as np
from jaxtyping import Float

from barehand.capture.marker_set import NAIL, PLACES
from barehand.capture.solver.hand import FlatHand, MarkedHand, SolvedHand
from barehand_models.geometry.angles import THUMB_ROLL, across, unit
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

ROUNDS = 2  # the bones give the offsets' directions, and the offsets give the bones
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
    wrist = markers[:, triangle[:2]].mean(axis=1)
    lying_wrist = flat.positions_mm[triangle[:2]].mean(axis=0, keepdims=True)
    wrist = np.where(np.isnan(wrist), motion.apply(lying_wrist)[:, 0], wrist)
    wrist_depth = depth_mm(flat.heights_mm[triangle[:2]].mean(), hand.radius_mm)
    joints[:, WRIST] = wrist - wrist_depth * motion.rotation @ flat.up
    for finger, chain in enumerate(chains):
        forward = across(flat.positions_mm[chain[-1]] - flat.positions_mm[chain[0]], flat.up)
        roll = 0 if finger else THUMB_ROLL
        hinge = motion.rotation @ (np.cos(roll) * np.cross(forward, flat.up) + np.sin(roll) * flat.up)
        depths = depth_mm(flat.heights_mm[chain], hand.radius_mm, roll)[:, None]
        on_skin = inside = markers[:, chain]
        for _ in range(ROUNDS):
            inside = on_skin - depths * _backs(joints[:, WRIST], inside, hinge)
        joints[:, FINGER_JOINTS[finger]] = inside

    measured = hand.state == MEASURED
    own_measured = np.column_stack([measured[:, triangle[:2]].all(axis=1), measured[:, chains.ravel()]])
    state = np.where(np.isnan(joints[..., 0]), MISSING, np.where(own_measured, MEASURED, FILLED))
    lengths = bone_lengths(joints)
    residual = np.full(hand.state.shape, np.nan)
    residual[:, chains.ravel()] = np.abs(lengths - np.nanmedian(lengths, axis=0))
    return SolvedHand(joints, state.astype(np.uint8), residual)


def _backs(
    wrist: Float[np.ndarray, "frames 3"],
    chain: Float[np.ndarray, "frames 4 3"],
    hinge: Float[np.ndarray, "frames 3"],
) -> Float[np.ndarray, "frames 4 3"]:
    """Where the skin over each joint faces: midway between its two bones, or square to the only known one."""
    before = unit(np.diff(chain, axis=1, prepend=wrist[:, None]))
    after = np.concatenate([before[:, 1:], before[:, -1:]], axis=1)
    forward = np.where(np.isnan(before), after, before) + np.where(np.isnan(after), before, after)
    return unit(np.cross(hinge[:, None], forward))
