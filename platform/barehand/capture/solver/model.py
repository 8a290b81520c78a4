"""A hand as a tree of hinges that carries markers and joints, with the derivatives that a fit needs.

A pose is a shift and then the hinges' angles. Each point is the shift plus a sum of fixed vectors, each
turned by one hinge's frame. Those vectors are linear in the shape: the fingers' bases, the bones' lengths,
the markers' offsets, and last the resting angles, which only the pose's prior uses.
"""

import numpy as np
from jaxtyping import Float

from barehand.capture.marker_set import NAIL, PALM
from barehand.capture.solver import anatomy
from barehand.capture.solver.anatomy import BONE_HINGES, HINGES, PALM_HINGE, WRIST_SKIN_HINGE
from barehand.capture.solver.hand import MarkedHand
from barehand_models.geometry.skeleton import JOINT_COUNT

HINGE_COUNT = len(HINGES)
POSE_SIZE = 3 + HINGE_COUNT
BASES, LENGTHS = np.arange(15).reshape(5, 3), 15 + np.arange(15).reshape(5, 3)
RESTS = slice(-HINGE_COUNT, None)


def _subtrees() -> np.ndarray:
    """[a, b] is 1 if turning hinge a turns hinge b's frame."""
    turns = np.eye(HINGE_COUNT)
    for index, hinge in enumerate(HINGES[1:], 1):
        turns[:, index] += turns[:, hinge.parent]
    return turns


_SUBTREES = _subtrees()
_AXES, _SIGNS = np.array([(hinge.axis, hinge.sign) for hinge in HINGES]).T


def hinge_frames(pose: Float[np.ndarray, "frames pose"]) -> Float[np.ndarray, "hinges 3 3 frames"]:
    """Each hinge's three axes. Frames come last, so that every operation runs over long rows."""
    angles = (pose[:, 3:] * _SIGNS).T
    cos, sin = np.cos(angles), np.sin(angles)
    frames = np.empty((HINGE_COUNT, 3, 3, len(pose)))
    for index, hinge in enumerate(HINGES):
        parent = frames[hinge.parent] if index else np.eye(3)[..., None]
        first, second = (hinge.axis + 1) % 3, (hinge.axis + 2) % 3
        frames[index, hinge.axis] = parent[hinge.axis]
        frames[index, first] = cos[index] * parent[first] + sin[index] * parent[second]
        frames[index, second] = cos[index] * parent[second] - sin[index] * parent[first]
    return frames


def turned(vectors: Float[np.ndarray, "n hinges 3"], frames: np.ndarray) -> Float[np.ndarray, "n 3 frames"]:
    flat = vectors.reshape(len(vectors), -1) @ frames.reshape(3 * HINGE_COUNT, -1)
    return flat.reshape(len(vectors), 3, -1)


def placed(vectors: Float[np.ndarray, "n hinges 3"], pose: np.ndarray) -> Float[np.ndarray, "frames n 3"]:
    return turned(vectors, hinge_frames(pose)).transpose(2, 0, 1) + pose[:, None, :3]


class HandModel:
    def __init__(self, hand: MarkedHand) -> None:
        markers = len(hand.places)
        self.offsets = 30 + np.arange(3 * markers).reshape(markers, 3)
        self.shape_size = 30 + 3 * markers + HINGE_COUNT
        self.joint_basis = np.zeros((JOINT_COUNT, HINGE_COUNT, 3, self.shape_size))
        for joint in range(1, JOINT_COUNT):
            self._reach(self.joint_basis[joint], *divmod(joint - 1, 4))
        self.marker_basis = np.zeros((markers, HINGE_COUNT, 3, self.shape_size))
        for basis, offset, place in zip(self.marker_basis, self.offsets, hand.places, strict=True):
            if place.finger == PALM:
                carriers = [WRIST_SKIN_HINGE if place.name in ("wrist_radial", "wrist_ulnar") else PALM_HINGE]
            else:
                self._reach(basis, place.finger, place.along)
                bones, bone = [PALM_HINGE, *BONE_HINGES[place.finger]], int(np.ceil(place.along))
                on_joint = place.along == bone < NAIL
                carriers = bones[bone : bone + 1 + on_joint]
                if place.name == "thumb_cmc":
                    carriers = bones[1:2]  # the palm's frame is not rolled as the thumb is
            for carrier in carriers:
                basis[carrier, [0, 1, 2], offset] = 1 / len(carriers)
        moves = _SUBTREES @ self.marker_basis.any(axis=(2, 3)).T
        self._hinge, self._marker = np.nonzero(moves)

    @staticmethod
    def _reach(basis: np.ndarray, finger: int, along: float) -> None:
        basis[PALM_HINGE, [0, 1, 2], BASES[finger]] = 1
        basis[BONE_HINGES[finger], anatomy.Y, LENGTHS[finger]] = np.clip(along - np.arange(3), 0, 1)

    def pose_jacobian(
        self, vectors: Float[np.ndarray, "markers hinges 3"], frames: np.ndarray, weights: np.ndarray
    ) -> Float[np.ndarray, "frames pose coordinates"]:
        """How the markers move with the pose, each scaled by its weight (frames x markers)."""
        levers = turned(vectors[self._marker] * _SUBTREES[self._hinge, :, None], frames)
        levers *= weights.T[self._marker, None]
        axes = (frames[np.arange(HINGE_COUNT), _AXES] * _SIGNS[:, None, None])[self._hinge]
        jacobian = np.zeros((len(weights), POSE_SIZE, len(vectors), 3))
        for axis, (first, second) in enumerate([(1, 2), (2, 0), (0, 1)]):
            speed = axes[:, first] * levers[:, second] - axes[:, second] * levers[:, first]
            jacobian[:, 3 + self._hinge, self._marker, axis] = speed.T
            jacobian[:, axis, :, axis] = weights
        return jacobian.reshape(len(weights), POSE_SIZE, -1)

    def shape_jacobian(
        self, frames: np.ndarray, weights: np.ndarray
    ) -> Float[np.ndarray, "frames coordinates shape"]:
        basis = self.marker_basis.reshape(len(self.offsets), 3 * HINGE_COUNT, -1)
        jacobian = np.tensordot(frames.reshape(3 * HINGE_COUNT, 3, -1), basis, (0, 1)).transpose(1, 2, 0, 3)
        return (jacobian * weights[..., None, None]).reshape(len(weights), -1, self.shape_size)
